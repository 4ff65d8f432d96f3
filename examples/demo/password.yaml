# A random password. It is sensitive, so it goes to a Secret and not to status.
apiVersion: random.terraplane.crossplane.io/v1alpha1
kind: Password
metadata:
  name: demo
spec:
  forProvider:
    length: 24
    special: false
  writeConnectionSecretToRef:
    name: demo-password
