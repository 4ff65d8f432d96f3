apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: appdatabases.platform.example.org
spec:
  compositeTypeRef: {apiVersion: platform.example.org/v1alpha1, kind: AppDatabase}
  mode: Pipeline
  pipeline:
    - step: database
      functionRef: {name: function-go-templating}
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          # Every value goes through toJson, so it stays one value.
          template: |
            {{- /* The server of providerconfig.yaml, as applications reach it. */}}
            {{- $host := "db.example.com" }}
            {{- $port := "5432" }}

            {{- $xr := .observed.composite.resource }}
            {{- $name := printf "%s-database" $xr.metadata.name }}
            {{- $passwordSecret := printf "%s-database-password" $xr.metadata.name }}

            {{- /* No Kubernetes name has an underscore, so teams cannot clash.
                   PostgreSQL would cut a name at 63 bytes. */}}
            {{- $sql := printf "%s_%s" $xr.metadata.namespace $xr.metadata.name }}
            {{- if gt (len $sql) 63 }}
              {{- $sql = printf "%s__%s" (trunc 29 $sql) (sha256sum $sql | trunc 32) }}
            {{- end }}

            {{- $observed := dig "observed" "resources" dict . }}
            {{- $ready := dict }}
            {{- range $key, $_ := $observed }}
              {{- range dig $key "resource" "status" "conditions" list $observed }}
                {{- if and (eq .type "Ready") (eq .status "True") }}{{ $_ := set $ready $key "True" }}{{ end }}
              {{- end }}
            {{- end }}
            {{- $password := dig "password" "connectionDetails" "attribute.result" "" $observed }}
            apiVersion: random.terraplane.crossplane.io/v1alpha1
            kind: Password
            metadata:
              name: {{ toJson $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: password
                gotemplating.fn.crossplane.io/ready: {{ $ready.password | default "False" | toJson }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: postgresql}
              forProvider: {length: 32, special: false}
              writeConnectionSecretToRef: {name: {{ toJson $passwordSecret }}}
            ---
            apiVersion: postgresql.terraplane.crossplane.io/v1alpha1
            kind: Role
            metadata:
              name: {{ toJson $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: role
                gotemplating.fn.crossplane.io/ready: {{ $ready.role | default "False" | toJson }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: postgresql}
              forProvider:
                name: {{ toJson $sql }}
                login: true
                connectionLimit: {{ dig "spec" "connectionLimit" 20 $xr | toJson }}
                passwordSecretRef: {name: {{ toJson $passwordSecret }}, key: attribute.result}
            ---
            apiVersion: postgresql.terraplane.crossplane.io/v1alpha1
            kind: Database
            metadata:
              name: {{ toJson $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: database
                gotemplating.fn.crossplane.io/ready: {{ $ready.database | default "False" | toJson }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: postgresql}
              forProvider:
                name: {{ toJson $sql }}
                ownerRef: {name: {{ toJson $name }}}
            ---
            # The owner has every privilege. This takes away the one that lets
            # every other role connect.
            apiVersion: postgresql.terraplane.crossplane.io/v1alpha1
            kind: Grant
            metadata:
              name: {{ toJson $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: grant
                gotemplating.fn.crossplane.io/ready: {{ $ready.grant | default "False" | toJson }}
            spec:
              providerConfigRef: {kind: ClusterProviderConfig, name: postgresql}
              forProvider:
                databaseRef: {name: {{ toJson $name }}}
                role: public
                objectType: database
                privileges: []
            ---
            apiVersion: v1
            kind: Secret
            metadata:
              name: {{ toJson $name }}
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: secret
                gotemplating.fn.crossplane.io/ready: {{ empty $password | ternary "False" "True" | toJson }}
            data:
              host: {{ b64enc $host | toJson }}
              port: {{ b64enc $port | toJson }}
              database: {{ b64enc $sql | toJson }}
              username: {{ b64enc $sql | toJson }}
              {{- with $password }}
              password: {{ toJson . }}
              {{- end }}
            ---
            apiVersion: {{ toJson $xr.apiVersion }}
            kind: {{ toJson $xr.kind }}
            status:
              database: {{ toJson $sql }}
              secretName: {{ toJson $name }}
