apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: cluster
spec:
  forProvider:
    source:
      inline: |
        variable "size" { type = number }
        resource "random_pet" "node" { count = var.size }
        resource "random_password" "token" { length = 32 }
        output "nodes" { value = random_pet.node[*].id }
        output "token" {
          value     = random_password.token.result
          sensitive = true
        }
    vars:
      size: 2
  writeConnectionSecretToRef:
    name: cluster
