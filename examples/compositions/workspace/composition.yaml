apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: devcertificates.platform.example.org
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1alpha1
    kind: DevCertificate
  mode: Pipeline
  pipeline:
  - functionRef:
      name: function-go-templating
    input:
      apiVersion: gotemplating.fn.crossplane.io/v1beta1
      inline:
        template: |
          {{- $module := mustFromJson `{
            "workspace": {
              "forProvider": {
                "source": {}
              }
            },
            "files": {
              "main.tf": "variable \"dns_names\" {\n  description = \"The names that the certificate is valid for.\"\n  type        = set(string)\n}\n\nvariable \"subject\" {\n  description = \"Whom the certificate names.\"\n  type = object({\n    common_name  = optional(string)\n    organization = optional(string, \"Development\")\n  })\n  default = {}\n}\n\nvariable \"valid_days\" {\n  description = \"How long the certificate lasts.\"\n  type        = number\n  default     = 90\n}\n\nresource \"tls_private_key\" \"this\" {\n  algorithm   = \"ECDSA\"\n  ecdsa_curve = \"P256\"\n}\n\nresource \"tls_self_signed_cert\" \"this\" {\n  private_key_pem       = tls_private_key.this.private_key_pem\n  dns_names             = var.dns_names\n  validity_period_hours = var.valid_days * 24\n  allowed_uses          = [\"digital_signature\", \"server_auth\"]\n\n  subject {\n    common_name  = var.subject.common_name\n    organization = var.subject.organization\n  }\n}\n",
              "outputs.tf": "output \"certificate\" {\n  description = \"The certificate, in PEM.\"\n  value       = tls_self_signed_cert.this.cert_pem\n}\n\noutput \"expires_at\" {\n  description = \"When the certificate expires.\"\n  value       = tls_self_signed_cert.this.validity_end_time\n}\n\noutput \"private_key\" {\n  value     = tls_private_key.this.private_key_pem\n  sensitive = true\n}\n"
            },
            "vars": {
              "dnsNames": "dns_names",
              "subject": "subject",
              "validDays": "valid_days"
            },
            "nested": {
              "subject": {
                "names": {
                  "commonName": "common_name"
                }
              }
            },
            "outputs": {
              "certificate": "certificate",
              "expiresAt": "expires_at"
            }
          }` }}
          {{- /* Objects are built as data and written as JSON, so no value is ever parsed. */}}

          {{- /* Gives the fields of .value their Terraform names, in place. */}}
          {{- define "rename" }}
            {{- if and .value .how }}
              {{- if .how.each }}
                {{- range .value }}{{ template "rename" dict "value" . "how" $.how.each }}{{ end }}
              {{- end }}
              {{- range $field, $how := .how.within }}
                {{- template "rename" dict "value" (index $.value $field) "how" $how }}
              {{- end }}
              {{- $moved := dict }}
              {{- range $field, $name := .how.names }}
                {{- if hasKey $.value $field }}
                  {{- $_ := set $moved $name (index $.value $field) }}
                  {{- $_ := unset $.value $field }}
                {{- end }}
              {{- end }}
              {{- range $name, $value := $moved }}{{ $_ := set $.value $name $value }}{{ end }}
            {{- end }}
          {{- end }}

          {{- $xr := .observed.composite.resource }}
          {{- $spec := dig "spec" dict $xr }}
          {{- $name := printf "%s-%s" $xr.metadata.name (lower $xr.kind) }}
          {{- $workspace := $module.workspace }}
          {{- $resourceName := "gotemplating.fn.crossplane.io/composition-resource-name" }}
          {{- $ready := "gotemplating.fn.crossplane.io/ready" }}

          {{- $vars := dict }}
          {{- template "rename" dict "value" $spec "how" (dict "within" $module.nested) }}
          {{- range $field, $variable := $module.vars }}
            {{- if hasKey $spec $field }}{{ $_ := set $vars $variable (index $spec $field) }}{{ end }}
          {{- end }}
          {{- $_ := set $workspace.forProvider "vars" $vars }}

          {{- $varsFrom := list }}
          {{- range $field, $variable := $module.secrets }}
            {{- with index $spec $field }}{{ $varsFrom = append $varsFrom (dict "name" $variable "secretKeyRef" .) }}{{ end }}
          {{- end }}
          {{- $_ := set $workspace.forProvider "varsFrom" $varsFrom }}
          {{- with $spec.writeConnectionSecretToRef }}{{ $_ := set $workspace "writeConnectionSecretToRef" . }}{{ end }}

          {{- with $module.files }}
            {{- $_ := set $workspace.forProvider.source "configMap" (dict "name" $name) }}
            {{- $metadata := dict "name" $name "annotations" (dict $resourceName "module" $ready "True") }}
          {{ dict "apiVersion" "v1" "kind" "ConfigMap" "metadata" $metadata "data" . | mustToJson }}
          {{- end }}

          {{- $status := dig "observed" "resources" "workspace" "resource" "status" dict . }}
          {{- $conditions := dict }}
          {{- range $status.conditions }}{{ $_ := set $conditions .type . }}{{ end }}
          {{- $isReady := dig "Ready" "status" "" $conditions | eq "True" | ternary "True" "False" }}
          {{- $metadata := dict "name" $name "annotations" (dict $resourceName "workspace" $ready $isReady) }}
          {{ dict "apiVersion" "terraplane.crossplane.io/v1alpha1" "kind" "Workspace" "metadata" $metadata "spec" $workspace | mustToJson }}

          {{- $outputs := dict }}
          {{- $shown := dig "atProvider" "outputs" dict $status }}
          {{- range $field, $output := $module.outputs }}
            {{- if hasKey $shown $output }}{{ $_ := set $outputs $field (index $shown $output) }}{{ end }}
          {{- end }}
          {{- $run := dig "atProvider" "run" dict $status }}
          {{- $message := coalesce (dig "Synced" "message" "" $conditions) $run.message (dig "Ready" "message" "" $conditions) }}
          {{- $summary := dict "name" $name }}
          {{- range $key, $value := dict "phase" $run.phase "planID" $run.planID "message" $message }}
            {{- if $value }}{{ $_ := set $summary $key $value }}{{ end }}
          {{- end }}
          {{ dict "apiVersion" $xr.apiVersion "kind" $xr.kind "status" (dict "outputs" $outputs "workspace" $summary) | mustToJson }}
      kind: GoTemplate
      source: Inline
    step: workspace
