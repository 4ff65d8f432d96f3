# A whole module. Its outputs show in status, and the sensitive one only in the Secret.
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: demo
spec:
  forProvider:
    source:
      inline: |
        variable "replicas" { type = number }
        resource "random_pet" "host" { count = var.replicas }
        resource "random_password" "token" { length = 32 }
        output "hosts" { value = random_pet.host[*].id }
        output "token" {
          value     = random_password.token.result
          sensitive = true
        }
    vars:
      replicas: 2
  writeConnectionSecretToRef:
    name: demo-workspace
