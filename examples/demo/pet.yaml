# A random name. It is chosen once, and shows in status.atProvider.id.
apiVersion: random.terraplane.crossplane.io/v1alpha1
kind: Pet
metadata:
  name: demo
spec:
  forProvider:
    length: 3
    prefix: demo
