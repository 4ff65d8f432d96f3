---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: providerconfigs.terraplane.crossplane.io
spec:
  group: terraplane.crossplane.io
  names:
    categories:
    - crossplane
    - provider
    - terraplane
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    singular: providerconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.users
      name: USERS
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A ProviderConfig configures the resources of its own namespace
          that name it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ProviderConfigSpec says how to run Terraform, and with which
              credentials.
            properties:
              allowPullRequests:
                description: |-
                  AllowPullRequests lets a configuration whose execution is Local be named in a
                  Workspace's pullRequests. Whoever can open a pull request then runs code as the
                  controller. Other executions need no consent.
                type: boolean
              allowedNamespaces:
                description: |-
                  AllowedNamespaces lists the namespaces whose resources may use this
                  configuration. Empty means all.
                items:
                  type: string
                type: array
              engine:
                description: Engine to run.
                nullable: true
                properties:
                  name:
                    description: Name of the engine. The default is OpenTofu.
                    enum:
                    - OpenTofu
                    - Terraform
                    type: string
                  version:
                    description: |-
                      Version of the engine, such as 1.11.5. The default is whichever is first
                      on the provider's PATH.
                    maxLength: 63
                    pattern: ^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$
                    type: string
                type: object
              env:
                description: Env is the environment of the engine.
                items:
                  description: An EnvVar is an environment variable of the engine
                    and its providers.
                  properties:
                    name:
                      description: Name of the variable.
                      maxLength: 253
                      pattern: ^[^=\x00]+$
                      type: string
                    value:
                      description: Value of the variable, taken literally.
                      type: string
                    valueFrom:
                      description: ValueFrom reads the value from a Secret or a ConfigMap.
                      properties:
                        configMapKeyRef:
                          description: ConfigMapKeyRef selects a key of a ConfigMap.
                          properties:
                            key:
                              description: Key to read.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: Name of the object.
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              description: |-
                                Namespace of the object. Only a ClusterProviderConfig may choose one, and
                                its default is the provider's. Everything else reads its own namespace.
                              maxLength: 63
                              type: string
                            optional:
                              description: Optional lets the object, or its key, be
                                missing.
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                        path:
                          description: |-
                            Path selects a file of the Workspace's source, relative to the root
                            module, as -var-file does. Only varsFrom takes it.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        secretKeyRef:
                          description: SecretKeyRef selects a key of a Secret.
                          properties:
                            key:
                              description: Key to read.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: Name of the object.
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              description: |-
                                Namespace of the object. Only a ClusterProviderConfig may choose one, and
                                its default is the provider's. Everything else reads its own namespace.
                              maxLength: 63
                              type: string
                            optional:
                              description: Optional lets the object, or its key, be
                                missing.
                              type: boolean
                          required:
                          - key
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: exactly one of the fields in [secretKeyRef configMapKeyRef
                          path] must be set
                        rule: '[has(self.secretKeyRef),has(self.configMapKeyRef),has(self.path)].filter(x,x==true).size()
                          == 1'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'env cannot read a file of the source: use secretKeyRef
                      or configMapKeyRef'
                    rule: '!has(self.valueFrom) || !has(self.valueFrom.path)'
                  - message: at most one of the fields in [value valueFrom] may be
                      set
                    rule: '[has(self.value),has(self.valueFrom)].filter(x,x==true).size()
                      <= 1'
                maxItems: 256
                type: array
              execution:
                description: |-
                  Execution says where Workspaces run. Local, the default, runs a module as
                  the provider itself, so only a ClusterProviderConfig can offer it.
                enum:
                - Local
                - Job
                - HCP
                type: string
              files:
                description: Files are put on disk while the engine runs.
                items:
                  description: A File is a credential on disk.
                  properties:
                    path:
                      description: |-
                        Path is relative to the engine's working directory, or to its home
                        directory when it starts with ~/.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    secretKeyRef:
                      description: SecretKeyRef selects the file's content.
                      properties:
                        key:
                          description: Key to read.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: Name of the object.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: |-
                            Namespace of the object. Only a ClusterProviderConfig may choose one, and
                            its default is the provider's. Everything else reads its own namespace.
                          maxLength: 63
                          type: string
                        optional:
                          description: Optional lets the object, or its key, be missing.
                          type: boolean
                      required:
                      - key
                      - name
                      type: object
                  required:
                  - path
                  - secretKeyRef
                  type: object
                maxItems: 64
                type: array
              hcp:
                description: HCP says how to reach HCP Terraform, when execution is
                  HCP.
                properties:
                  address:
                    description: |-
                      Address is https://host or https://host:port. The default is HCP
                      Terraform's, https://app.terraform.io.
                    maxLength: 512
                    pattern: ^https?://[^/?#@\s]+/?$
                    type: string
                  caBundle:
                    description: CABundle holds certificates to trust beside the system's,
                      in PEM.
                    maxLength: 262144
                    type: string
                  concurrentDriftChecks:
                    description: |-
                      ConcurrentDriftChecks limits how many drift checks this provider runs at once
                      in the organization. The default is 2.
                    format: int32
                    minimum: 1
                    type: integer
                  organization:
                    description: Organization that holds the workspaces.
                    pattern: ^[A-Za-z0-9_-]{1,255}$
                    type: string
                  requestsPerMinute:
                    description: |-
                      RequestsPerMinute limits what this provider sends with the token. The
                      default is 1200. HCP Terraform allows each user 1800, over all clusters.
                    format: int32
                    minimum: 6
                    type: integer
                  tokenSecretRef:
                    description: |-
                      TokenSecretRef selects a team's or a user's API token. An organization's
                      token cannot start runs.
                    properties:
                      key:
                        description: Key to read.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: Name of the object.
                        maxLength: 253
                        minLength: 1
                        type: string
                      namespace:
                        description: |-
                          Namespace of the object. Only a ClusterProviderConfig may choose one, and
                          its default is the provider's. Everything else reads its own namespace.
                        maxLength: 63
                        type: string
                      optional:
                        description: Optional lets the object, or its key, be missing.
                        type: boolean
                    required:
                    - key
                    - name
                    type: object
                required:
                - organization
                - tokenSecretRef
                type: object
              inheritEnv:
                description: |-
                  InheritEnv names the variables of the controller's pod that engines and
                  Terraform providers get, such as AWS_*. Only a ClusterProviderConfig may
                  inherit them. PATH, and the variables for proxies and certificates, are
                  always passed on. A Job gets all the variables of its own pod instead.
                items:
                  maxLength: 253
                  pattern: ^[-.*_A-Za-z0-9]+$
                  type: string
                maxItems: 64
                type: array
              job:
                description: Job describes the Jobs, when execution is Job.
                nullable: true
                properties:
                  fallback:
                    description: |-
                      Fallback says where Jobs run once a Workspace's namespace is being
                      deleted, and so takes no more. Only a ClusterProviderConfig may set it.
                    properties:
                      namespace:
                        description: |-
                          Namespace to run them in. The default is the provider's
                          --job-fallback-namespace, or else its own.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      podTemplate:
                        description: |-
                          PodTemplate has a pod's metadata and spec. It is merged into Terraplane's
                          own, whose container is named runner.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      serviceAccountName:
                        description: ServiceAccountName is the pod's service account.
                          It needs no RBAC rules.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    type: object
                  podTemplate:
                    description: |-
                      PodTemplate has a pod's metadata and spec. It is merged into Terraplane's
                      own, whose container is named runner.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: ServiceAccountName is the pod's service account.
                      It needs no RBAC rules.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                type: object
              providers:
                additionalProperties:
                  description: |-
                    Settings configure a Terraform provider or backend, under Terraform's own
                    names.
                  properties:
                    config:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      description: Config holds settings of any type. It wins over
                        configFrom.
                      nullable: true
                      type: object
                    configFrom:
                      description: |-
                        ConfigFrom reads each key of a Secret or ConfigMap as a setting. Later
                        entries win.
                      items:
                        description: An ObjectSource is all the keys of either a Secret
                          or a ConfigMap.
                        properties:
                          configMapRef:
                            description: ConfigMapRef selects a ConfigMap.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the object. Only a ClusterProviderConfig may choose one, and
                                  its default is the provider's. Everything else reads its own namespace.
                                maxLength: 63
                                type: string
                              optional:
                                description: Optional lets the object, or its key,
                                  be missing.
                                type: boolean
                            required:
                            - name
                            type: object
                          secretRef:
                            description: SecretRef selects a Secret.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the object. Only a ClusterProviderConfig may choose one, and
                                  its default is the provider's. Everything else reads its own namespace.
                                maxLength: 63
                                type: string
                              optional:
                                description: Optional lets the object, or its key,
                                  be missing.
                                type: boolean
                            required:
                            - name
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of the fields in [secretRef configMapRef]
                            must be set
                          rule: '[has(self.secretRef),has(self.configMapRef)].filter(x,x==true).size()
                            == 1'
                      maxItems: 32
                      type: array
                  type: object
                description: |-
                  Providers holds the settings of each Terraform provider that has
                  generated kinds, by name: postgresql, tls.
                maxProperties: 128
                nullable: true
                type: object
            type: object
            x-kubernetes-validations:
            - message: execution HCP needs hcp
              rule: has(self.hcp) || !has(self.execution) || self.execution != 'HCP'
          status:
            description: A ProviderConfigStatus defines the observed status of a ProviderConfig.
            properties:
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              users:
                description: Users of this provider configuration.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
