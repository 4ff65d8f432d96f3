apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: greeting
spec:
  providerConfigRef: {kind: ProviderConfig, name: hcp}
  forProvider:
    source:
      inline: |
        variable "name" { type = string }
        resource "terraform_data" "greeting" { input = "Hello, ${var.name}" }
        output "greeting" { value = terraform_data.greeting.output }
    vars: {name: world}
    hcp:
      name: greeting
      tags: [example]
  writeConnectionSecretToRef: {name: greeting}
