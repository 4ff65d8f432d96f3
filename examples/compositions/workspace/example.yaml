apiVersion: platform.example.org/v1alpha1
kind: DevCertificate
metadata:
  name: example
spec:
  dnsNames:
  - change-me
  writeConnectionSecretToRef:
    name: example-devcertificate-outputs
