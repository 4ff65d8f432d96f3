apiVersion: v1
kind: Secret
metadata:
  name: states
stringData:
  conn_str: "postgres://terraform:change-me@db.example.com/states"
---
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: release
spec:
  forProvider:
    source:
      inline: |
        resource "random_pet" "release" {}
        output "name" { value = random_pet.release.id }
    engine: {name: Terraform}
    backend:
      type: pg
      config: {schema_name: release}
      configFrom:
        - secretRef: {name: states}
