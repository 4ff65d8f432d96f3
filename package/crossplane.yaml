apiVersion: meta.pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-terraplane
  annotations:
    meta.crossplane.io/source: github.com/terraplane/provider-terraplane
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Runs Terraform and OpenTofu modules and resources from Kubernetes.
spec:
  capabilities:
    - safe-start
  crossplane:
    # Every managed resource is namespaced.
    version: ">=v2.0.0-0"
