apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: monitoring
spec:
  forProvider:
    source:
      inline: |
        variable "nodes" { type = list(string) }
        output "targets" { value = [for node in var.nodes : "${node}:9100"] }
    varsFrom:
      - name: nodes
        outputRef: {workspace: cluster, output: nodes}
