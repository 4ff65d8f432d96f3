apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-terraplane
spec:
  package: ghcr.io/terraplane/provider-terraplane:v0.0.0-dev
  runtimeConfigRef:
    name: provider-terraplane
