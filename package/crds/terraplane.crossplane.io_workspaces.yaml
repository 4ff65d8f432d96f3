---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.terraplane.crossplane.io
spec:
  group: terraplane.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - terraplane
    kind: Workspace
    listKind: WorkspaceList
    plural: workspaces
    singular: workspace
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.run.phase
      name: PHASE
      type: string
    - jsonPath: .status.atProvider.run.changes.add
      name: ADD
      type: integer
    - jsonPath: .status.atProvider.run.changes.change
      name: CHANGE
      type: integer
    - jsonPath: .status.atProvider.run.changes.destroy
      name: DESTROY
      type: integer
    - jsonPath: .status.atProvider.run.planID
      name: PLAN
      type: string
    - jsonPath: .status.conditions[?(@.type=='Drifted')].status
      name: DRIFTED
      type: string
    - jsonPath: .status.atProvider.sourceRevision
      name: REVISION
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A Workspace runs a whole Terraform or OpenTofu module, and destroys what the
          module made when it is deleted.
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
            description: WorkspaceSpec is the desired state of a Workspace.
            properties:
              forProvider:
                description: ForProvider says what to run, and how.
                properties:
                  approval:
                    description: |-
                      Approval says which plans wait for the approve annotation: none (Auto, the
                      default), those that delete or replace something (Destructive), or all
                      that change anything (Manual).
                    enum:
                    - Auto
                    - Destructive
                    - Manual
                    type: string
                  backend:
                    description: |-
                      Backend says where the state lives. The default is the module's own
                      backend, or else the provider's store.
                    nullable: true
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
                          description: An ObjectSource is all the keys of either a
                            Secret or a ConfigMap.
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
                      type:
                        description: |-
                          Type of the backend, such as pg or s3. It takes the place of the module's
                          backend block. Without it, the settings complete that block.
                        pattern: ^[a-z][a-z0-9_]{0,62}$
                        type: string
                      workspace:
                        description: |-
                          Workspace is the named workspace of the backend that holds the state. It
                          must exist. The default is the one named default.
                        pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$
                        type: string
                    type: object
                  dependsOn:
                    description: |-
                      DependsOn names Workspaces of this namespace that are applied before this
                      one, and destroyed after it.
                    items:
                      description: A LocalRef names an object in the Workspace's namespace.
                      properties:
                        name:
                          description: Name of the object.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                  destroyApproval:
                    description: |-
                      DestroyApproval says whether the destroy that follows the Workspace's
                      deletion waits for approval (Manual) or not (Auto, the default).
                    enum:
                    - Auto
                    - Manual
                    type: string
                  drift:
                    description: Drift says what to do about changes made outside
                      the Workspace.
                    nullable: true
                    properties:
                      interval:
                        description: |-
                          Interval between checks. The default is 10m, and 24h with HCP execution. One
                          under 3s is raised to that.
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                        type: string
                      policy:
                        description: Policy is Correct (the default), Detect or Off.
                        enum:
                        - Correct
                        - Detect
                        - "Off"
                        type: string
                    type: object
                  engine:
                    description: Engine overrides the ProviderConfig's.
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
                    description: Env is added to the ProviderConfig's environment.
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
                          description: ValueFrom reads the value from a Secret or
                            a ConfigMap.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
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
                      - message: at most one of the fields in [value valueFrom] may
                          be set
                        rule: '[has(self.value),has(self.valueFrom)].filter(x,x==true).size()
                          <= 1'
                    maxItems: 256
                    type: array
                  hcp:
                    description: HCP holds the settings of the remote workspace. Other
                      executions ignore it.
                    nullable: true
                    properties:
                      adopt:
                        description: |-
                          Adopt names a remote workspace that exists, to manage as if this Workspace
                          had created it. Deleting the Workspace then destroys and deletes it too.
                        properties:
                          id:
                            description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                            pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                            type: string
                          name:
                            description: Name that it has there.
                            maxLength: 255
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of the fields in [name id] must be
                            set
                          rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                            == 1'
                      agentPool:
                        description: AgentPool runs the plans and applies when executionMode
                          is agent.
                        properties:
                          id:
                            description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                            pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                            type: string
                          name:
                            description: Name that it has there.
                            maxLength: 255
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of the fields in [name id] must be
                            set
                          rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                            == 1'
                      allowDestroyPlan:
                        description: AllowDestroyPlan, when false, forbids every destroy,
                          also that of a deletion.
                        type: boolean
                      autoApply:
                        description: |-
                          AutoApply has HCP Terraform apply the runs that pushes and people start. It needs
                          source.vcs and approval Auto, and is kept off while a Policy covers the Workspace.
                          Leaving it out turns it off.
                        type: boolean
                      autoApplyRunTrigger:
                        description: |-
                          AutoApplyRunTrigger is autoApply for the runs that run triggers start. It works
                          with any source.
                        type: boolean
                      description:
                        description: Description of the remote workspace.
                        maxLength: 4096
                        type: string
                      executionMode:
                        description: ExecutionMode is remote or agent.
                        enum:
                        - remote
                        - agent
                        type: string
                      fileTriggers:
                        description: FileTriggers, when false, has every push start
                          a run, whichever files it changes.
                        type: boolean
                      hclVars:
                        additionalProperties:
                          type: string
                        description: |-
                          HCLVars are input variables whose values are HCL expressions, which the
                          remote engine evaluates. They win over vars and varsFrom.
                        maxProperties: 256
                        type: object
                      hclVarsFrom:
                        description: |-
                          HCLVarsFrom reads more such expressions from Secrets and ConfigMaps. They win
                          over hclVars.
                        items:
                          description: An HCLVarSource gives one input variable whose
                            value is an HCL expression.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef reads it from a key of
                                a ConfigMap.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            name:
                              description: Name of the variable.
                              maxLength: 253
                              minLength: 1
                              type: string
                            secretKeyRef:
                              description: SecretKeyRef reads it from a key of a Secret,
                                and makes the variable sensitive.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: exactly one of the fields in [secretKeyRef configMapKeyRef]
                              must be set
                            rule: '[has(self.secretKeyRef),has(self.configMapKeyRef)].filter(x,x==true).size()
                              == 1'
                        maxItems: 256
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      name:
                        description: |-
                          Name of the remote workspace. The default is made of the Workspace's
                          namespace and external name. Changing it renames the remote workspace.
                        pattern: ^[A-Za-z0-9_-]{1,90}$
                        type: string
                      notifications:
                        description: Notifications that HCP Terraform sends. Those
                          that others add are left alone.
                        items:
                          description: An HCPNotification has HCP Terraform tell a
                            destination of the remote workspace's runs.
                          properties:
                            emailAddresses:
                              description: EmailAddresses are any others. Only Terraform
                                Enterprise takes them.
                              items:
                                maxLength: 254
                                minLength: 1
                                type: string
                              maxItems: 100
                              type: array
                              x-kubernetes-list-type: set
                            emailUsers:
                              description: EmailUsers are the email addresses of members
                                of the organization.
                              items:
                                maxLength: 254
                                minLength: 1
                                type: string
                              maxItems: 100
                              type: array
                              x-kubernetes-list-type: set
                            enabled:
                              description: Enabled is true by default.
                              type: boolean
                            name:
                              description: Name of the notification. One that already
                                has this name and type is taken over.
                              maxLength: 255
                              minLength: 1
                              type: string
                            tokenSecretRef:
                              description: TokenSecretRef selects the key with which
                                a generic notification is signed.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            triggers:
                              description: Triggers are the events to tell of.
                              items:
                                enum:
                                - run:created
                                - run:planning
                                - run:needs_attention
                                - run:applying
                                - run:completed
                                - run:errored
                                - assessment:drifted
                                - assessment:check_failure
                                - assessment:failed
                                type: string
                              maxItems: 9
                              type: array
                              x-kubernetes-list-type: set
                            type:
                              description: Type of the destination.
                              enum:
                              - generic
                              - slack
                              - microsoft-teams
                              - email
                              type: string
                            urlSecretRef:
                              description: URLSecretRef selects the destination's
                                URL.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - name
                          - type
                          type: object
                          x-kubernetes-validations:
                          - message: urlSecretRef is needed with every type but email,
                              and not with that
                            rule: has(self.urlSecretRef) == (self.type != 'email')
                          - message: tokenSecretRef needs the type generic
                            rule: '!has(self.tokenSecretRef) || self.type == ''generic'''
                          - message: emailUsers and emailAddresses need the type email
                            rule: self.type == 'email' || !has(self.emailUsers) &&
                              !has(self.emailAddresses)
                        maxItems: 20
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        - type
                        x-kubernetes-list-type: map
                      project:
                        description: Project that holds the remote workspace.
                        properties:
                          id:
                            description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                            pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                            type: string
                          name:
                            description: Name that it has there.
                            maxLength: 255
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of the fields in [name id] must be
                            set
                          rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                            == 1'
                      remoteStateSharing:
                        description: RemoteStateSharing says which remote workspaces
                          may read the state.
                        nullable: true
                        properties:
                          allWorkspaces:
                            description: AllWorkspaces lets every one read it.
                            type: boolean
                          workspaces:
                            description: Workspaces that may read it. Those that others
                              add are left alone.
                            items:
                              description: An HCPRef names something in the organization.
                              properties:
                                id:
                                  description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                                  pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                                  type: string
                                name:
                                  description: Name that it has there.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: exactly one of the fields in [name id] must
                                  be set
                                rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                                  == 1'
                            maxItems: 256
                            type: array
                        type: object
                        x-kubernetes-validations:
                        - message: 'allWorkspaces already includes every workspace:
                            remove it, or remove workspaces'
                          rule: '!(has(self.allWorkspaces) && self.allWorkspaces &&
                            has(self.workspaces) && size(self.workspaces) > 0)'
                      runTasks:
                        description: RunTasks are attached before each run. Those
                          that others attach are left alone.
                        items:
                          description: An HCPRunTask has each run call one of the
                            organization's run tasks.
                          properties:
                            enforcementLevel:
                              description: EnforcementLevel is advisory (the default),
                                or mandatory if a failure stops the run.
                              enum:
                              - advisory
                              - mandatory
                              type: string
                            stages:
                              description: Stages in which it is called. The default
                                is post_plan.
                              items:
                                enum:
                                - pre_plan
                                - post_plan
                                - pre_apply
                                - post_apply
                                type: string
                              maxItems: 4
                              type: array
                              x-kubernetes-list-type: set
                            task:
                              description: Task to call.
                              properties:
                                id:
                                  description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                                  pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                                  type: string
                                name:
                                  description: Name that it has there.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: exactly one of the fields in [name id] must
                                  be set
                                rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                                  == 1'
                          required:
                          - task
                          type: object
                        maxItems: 64
                        type: array
                      runTriggers:
                        description: |-
                          RunTriggers are remote workspaces whose applies start a run in this one. Those
                          that others add are left alone.
                        items:
                          description: An HCPRef names something in the organization.
                          properties:
                            id:
                              description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                              pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                              type: string
                            name:
                              description: Name that it has there.
                              maxLength: 255
                              minLength: 1
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: exactly one of the fields in [name id] must be
                              set
                            rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                              == 1'
                        maxItems: 20
                        type: array
                      sensitiveVars:
                        description: |-
                          SensitiveVars names input variables to make sensitive, beside those that
                          come from Secrets or that the module declares so.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                        x-kubernetes-list-type: set
                      speculativePlans:
                        description: SpeculativePlans says whether HCP Terraform plans
                          the pull requests of source.vcs.
                        type: boolean
                      sshKey:
                        description: SSHKey is the organization's key with which runs
                          clone private modules.
                        properties:
                          id:
                            description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                            pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                            type: string
                          name:
                            description: Name that it has there.
                            maxLength: 255
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: exactly one of the fields in [name id] must be
                            set
                          rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                            == 1'
                      tags:
                        description: Tags of the remote workspace. Those that others
                          add are left alone.
                        items:
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9:_-]{0,253}[A-Za-z0-9])?$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      teamAccess:
                        description: TeamAccess says what teams may do. The access
                          of other teams is left alone.
                        items:
                          description: HCPTeamAccess is what one team may do in the
                            remote workspace.
                          properties:
                            access:
                              description: Access is one of the fixed sets of permissions,
                                or custom.
                              enum:
                              - read
                              - plan
                              - write
                              - admin
                              - custom
                              type: string
                            custom:
                              description: Custom holds the permissions when access
                                is custom.
                              nullable: true
                              properties:
                                runTasks:
                                  description: RunTasks lets the team manage the remote
                                    workspace's run tasks.
                                  type: boolean
                                runs:
                                  description: Runs is read, plan or apply.
                                  enum:
                                  - read
                                  - plan
                                  - apply
                                  type: string
                                sentinelMocks:
                                  description: SentinelMocks is none or read.
                                  enum:
                                  - none
                                  - read
                                  type: string
                                stateVersions:
                                  description: StateVersions is none, read-outputs,
                                    read or write.
                                  enum:
                                  - none
                                  - read-outputs
                                  - read
                                  - write
                                  type: string
                                variables:
                                  description: Variables is none, read or write.
                                  enum:
                                  - none
                                  - read
                                  - write
                                  type: string
                                workspaceLocking:
                                  description: WorkspaceLocking lets the team lock
                                    and unlock the remote workspace.
                                  type: boolean
                              type: object
                            team:
                              description: Team that gets the access.
                              properties:
                                id:
                                  description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                                  pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                                  type: string
                                name:
                                  description: Name that it has there.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: exactly one of the fields in [name id] must
                                  be set
                                rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                                  == 1'
                          required:
                          - access
                          - team
                          type: object
                          x-kubernetes-validations:
                          - message: 'custom needs access: custom'
                            rule: '!has(self.custom) || self.access == ''custom'''
                        maxItems: 128
                        type: array
                      triggerPatterns:
                        description: |-
                          TriggerPatterns are globs from the repository's root. Only a push that changes a
                          matching file starts a run.
                        items:
                          maxLength: 1024
                          minLength: 1
                          type: string
                        maxItems: 256
                        minItems: 1
                        type: array
                      triggerPrefixes:
                        description: |-
                          TriggerPrefixes are directories. Only a push that changes one of them, or the
                          working directory, starts a run.
                        items:
                          maxLength: 1024
                          minLength: 1
                          type: string
                        maxItems: 256
                        minItems: 1
                        type: array
                      variableDescriptions:
                        additionalProperties:
                          type: string
                        description: |-
                          VariableDescriptions are shown beside the input and environment variables of
                          these names. Each has up to 450 characters.
                        maxProperties: 512
                        type: object
                      variableSets:
                        description: |-
                          VariableSets are attached before each run, and a change to this list starts one.
                          Those that others attach are left alone.
                        items:
                          description: An HCPRef names something in the organization.
                          properties:
                            id:
                              description: ID that it has there, such as ws-SihZTyXKfNXUWuUa.
                              pattern: ^[a-z]+-[A-Za-z0-9]{1,64}$
                              type: string
                            name:
                              description: Name that it has there.
                              maxLength: 255
                              minLength: 1
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: exactly one of the fields in [name id] must be
                              set
                            rule: '[has(self.name),has(self.id)].filter(x,x==true).size()
                              == 1'
                        maxItems: 64
                        type: array
                      workingDirectory:
                        description: |-
                          WorkingDirectory is the root module's directory in what is uploaded, or in
                          the repository. The default is source.path.
                        maxLength: 1024
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: agentPool is needed with executionMode agent, and with
                        nothing else
                      rule: has(self.agentPool) == (has(self.executionMode) && self.executionMode
                        == 'agent')
                    - message: a workspace has triggerPatterns or triggerPrefixes,
                        and not both
                      rule: '!has(self.triggerPatterns) || !has(self.triggerPrefixes)'
                    - message: 'with fileTriggers false every push starts a run: remove
                        it, or remove triggerPatterns and triggerPrefixes'
                      rule: '!has(self.fileTriggers) || self.fileTriggers || !has(self.triggerPatterns)
                        && !has(self.triggerPrefixes)'
                  historyLimit:
                    description: |-
                      HistoryLimit is how many ended runs are kept, with their plans and logs. The
                      default is 10.
                    format: int32
                    maximum: 50
                    minimum: 1
                    type: integer
                  moduleCredentials:
                    description: |-
                      ModuleCredentials are for the hosts of private child modules and Terraform
                      providers. The source's own secretRef already serves the source's host.
                    items:
                      description: A ModuleCredential lets init fetch from one private
                        host.
                      properties:
                        host:
                          description: |-
                            Host is the name of a git server or a registry, with its port if that is
                            not the usual one.
                          maxLength: 260
                          minLength: 1
                          type: string
                        secretRef:
                          description: SecretRef names a Secret with the same keys
                            as that of a source.
                          properties:
                            name:
                              description: Name of the object.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - host
                      - secretRef
                      type: object
                    maxItems: 32
                    type: array
                  pullRequests:
                    description: |-
                      PullRequests has each pull request that changes the module planned, and the plan
                      shown in it. It needs a git source.
                    nullable: true
                    properties:
                      allowForks:
                        description: |-
                          AllowForks has pull requests from forks planned too. Whoever can open one can then
                          run code with that configuration, and read the state.
                        type: boolean
                      forge:
                        description: Forge is the kind of host that has the repository
                          of source.git.url.
                        enum:
                        - GitHub
                        - GitLab
                        - Gitea
                        type: string
                      interval:
                        description: Interval between two looks at the forge. The
                          default is 1m, and the least is 1s.
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                        type: string
                      providerConfigRef:
                        description: |-
                          ProviderConfigRef names the configuration for plans of code that is not merged. Such
                          a plan runs its author's code, so give it credentials that can only read.
                        properties:
                          kind:
                            description: Kind of the referenced object.
                            type: string
                          name:
                            description: Name of the referenced object.
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      secretRef:
                        description: |-
                          SecretRef names a Secret with a token, or with appID, installationID and privateKey
                          of a GitHub App; and ca.crt if needed.
                        properties:
                          name:
                            description: Name of the object.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      url:
                        description: |-
                          URL of the forge, such as https://git.example.com. The default is taken from
                          source.git.url.
                        maxLength: 2048
                        type: string
                    required:
                    - forge
                    - providerConfigRef
                    - secretRef
                    type: object
                  retry:
                    description: Retry says how failed runs are repeated.
                    nullable: true
                    properties:
                      attempts:
                        description: |-
                          Attempts is how many runs, the first included, the same inputs get. The
                          default is no limit. A destroy never has one.
                        format: int32
                        minimum: 1
                        type: integer
                      backoffMax:
                        description: BackoffMax is where the pause stops doubling.
                          The default is 10m.
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                        type: string
                      backoffMin:
                        description: BackoffMin is the pause after the first failure.
                          The default is 10s.
                        pattern: ^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                        type: string
                    type: object
                  shareOutputs:
                    description: |-
                      ShareOutputs says which other namespaces may read the outputs. The default
                      is none.
                    nullable: true
                    properties:
                      namespaces:
                        description: |-
                          Namespaces whose objects may read the outputs, sensitive ones included.
                          Each is a whole name, and no pattern.
                        items:
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                  source:
                    description: Source of the root module.
                    properties:
                      archive:
                        description: Archive is a zip or tar file on an HTTP server.
                        properties:
                          secretRef:
                            description: |-
                              SecretRef names a Secret with username and password, or token; and ca.crt
                              if needed.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          sha256:
                            description: SHA256 pins the file's checksum.
                            maxLength: 128
                            type: string
                          url:
                            description: URL of the file.
                            maxLength: 4096
                            minLength: 1
                            type: string
                        required:
                        - url
                        type: object
                      configMap:
                        description: ConfigMap holds the module, a file for each key.
                        properties:
                          name:
                            description: Name of the object.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      flux:
                        description: Flux is a source object of Flux, whose artifact
                          holds the module.
                        properties:
                          kind:
                            description: Kind of the object.
                            enum:
                            - GitRepository
                            - OCIRepository
                            - Bucket
                            type: string
                          name:
                            description: Name of the object.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            description: Namespace of the object. The default is the
                              Workspace's own.
                            maxLength: 63
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      git:
                        description: Git is a repository.
                        properties:
                          ref:
                            description: Ref is a branch, a tag or a commit. The default
                              is the default branch.
                            maxLength: 1024
                            type: string
                          secretRef:
                            description: |-
                              SecretRef names a Secret with username and password, or token, or
                              identity and known_hosts; and ca.crt if needed.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          url:
                            description: URL is https://, http://, ssh:// or user@host:path.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        required:
                        - url
                        type: object
                      inline:
                        description: Inline is the module itself, in HCL or JSON.
                        minLength: 1
                        type: string
                      oci:
                        description: OCI is an artifact in a container registry.
                        properties:
                          insecure:
                            description: Insecure uses plain HTTP.
                            type: boolean
                          reference:
                            description: Reference is host/repository, with :tag or
                              @digest.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          secretRef:
                            description: |-
                              SecretRef names a Secret with .dockerconfigjson, or username and password,
                              or token; and ca.crt if needed.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - reference
                        type: object
                      path:
                        description: Path is the root module's directory in the source.
                        maxLength: 1024
                        type: string
                      registry:
                        description: Registry is a module in a module registry.
                        properties:
                          module:
                            description: Module is [host/]namespace/name/system[//subdirectory].
                            maxLength: 2048
                            minLength: 1
                            type: string
                          secretRef:
                            description: SecretRef names a Secret with a token, and
                              ca.crt if needed.
                            properties:
                              name:
                                description: Name of the object.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          version:
                            description: Version is a constraint, such as "~> 1.4".
                              The default is the newest.
                            maxLength: 256
                            type: string
                        required:
                        - module
                        type: object
                      vcs:
                        description: VCS is a repository that HCP Terraform fetches.
                          It needs HCP execution.
                        properties:
                          branch:
                            description: Branch to follow. The default is the repository's
                              default branch.
                            maxLength: 1024
                            type: string
                          githubAppInstallationID:
                            description: GitHubAppInstallationID names an installation
                              of the GitHub App instead.
                            maxLength: 128
                            minLength: 1
                            type: string
                          oauthTokenID:
                            description: OAuthTokenID names the organization's connection
                              to the VCS provider.
                            maxLength: 128
                            minLength: 1
                            type: string
                          repository:
                            description: Repository as the VCS provider names it,
                              such as acme/infra.
                            maxLength: 1024
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: repository needs oauthTokenID or githubAppInstallationID,
                            and they need it
                          rule: has(self.repository) == (has(self.oauthTokenID) ||
                            has(self.githubAppInstallationID))
                        - message: branch needs repository
                          rule: has(self.repository) || !has(self.branch)
                        - message: at most one of the fields in [oauthTokenID githubAppInstallationID]
                            may be set
                          rule: '[has(self.oauthTokenID),has(self.githubAppInstallationID)].filter(x,x==true).size()
                            <= 1'
                    type: object
                    x-kubernetes-validations:
                    - message: exactly one of the fields in [inline git registry archive
                        oci configMap flux vcs] must be set
                      rule: '[has(self.inline),has(self.git),has(self.registry),has(self.archive),has(self.oci),has(self.configMap),has(self.flux),has(self.vcs)].filter(x,x==true).size()
                        == 1'
                  timeout:
                    description: Timeout interrupts a plan or an apply that takes
                      longer. The default is 1h.
                    pattern: ^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$
                    type: string
                  vars:
                    description: Vars are input variables of any type. They win over
                      varsFrom.
                    nullable: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  varsFrom:
                    description: VarsFrom reads input variables from elsewhere. Later
                      entries win.
                    items:
                      description: |-
                        A VarSource gives variables. A whole Secret or ConfigMap gives one for each
                        key that the module declares. A single key or an output needs a name.
                      properties:
                        configMapKeyRef:
                          description: ConfigMapKeyRef reads the variable from a key
                            of a ConfigMap.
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
                        configMapRef:
                          description: ConfigMapRef reads each key of a ConfigMap
                            as a variable.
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
                              description: Optional lets the object, or its key, be
                                missing.
                              type: boolean
                          required:
                          - name
                          type: object
                        file:
                          description: File reads a variables file, in HCL or JSON.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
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
                                  description: Optional lets the object, or its key,
                                    be missing.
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
                        name:
                          description: Name of the one variable to set.
                          maxLength: 253
                          minLength: 1
                          type: string
                        outputRef:
                          description: |-
                            OutputRef reads the variable from another Workspace's output, and makes
                            this Workspace depend on that one.
                          properties:
                            namespace:
                              description: |-
                                Namespace of the Workspace, which must allow that with shareOutputs. The
                                default is this object's own.
                              maxLength: 63
                              type: string
                            output:
                              description: Output to read.
                              maxLength: 253
                              minLength: 1
                              type: string
                            workspace:
                              description: Workspace that has the output.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - output
                          - workspace
                          type: object
                        secretKeyRef:
                          description: SecretKeyRef reads the variable from a key
                            of a Secret.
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
                        secretRef:
                          description: SecretRef reads each key of a Secret as a variable.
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
                              description: Optional lets the object, or its key, be
                                missing.
                              type: boolean
                          required:
                          - name
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: name is needed with secretKeyRef, configMapKeyRef
                          and outputRef, and with nothing else
                        rule: has(self.name) == (has(self.secretKeyRef) || has(self.configMapKeyRef)
                          || has(self.outputRef))
                      - message: exactly one of the fields in [secretRef configMapRef
                          file secretKeyRef configMapKeyRef outputRef] must be set
                        rule: '[has(self.secretRef),has(self.configMapRef),has(self.file),has(self.secretKeyRef),has(self.configMapKeyRef),has(self.outputRef)].filter(x,x==true).size()
                          == 1'
                    maxItems: 256
                    type: array
                  waitForRun:
                    description: |-
                      WaitForRun, when false, makes the Workspace Ready as soon as a run has
                      started, rather than when one has succeeded.
                    type: boolean
                required:
                - source
                type: object
                x-kubernetes-validations:
                - message: pullRequests needs source.git, which names the repository
                  rule: '!has(self.pullRequests) || has(self.source.git)'
                - message: 'hcp.autoApply needs source.vcs: with any other source,
                    approval says which plans are applied'
                  rule: '!has(self.hcp) || !has(self.hcp.autoApply) || !self.hcp.autoApply
                    || has(self.source.vcs)'
                - message: 'with hcp.autoApply or hcp.autoApplyRunTrigger, HCP Terraform
                    applies plans that nobody has approved: remove them, or set approval
                    to Auto'
                  rule: '!has(self.hcp) || !has(self.approval) || self.approval ==
                    ''Auto'' || !(has(self.hcp.autoApply) && self.hcp.autoApply ||
                    has(self.hcp.autoApplyRunTrigger) && self.hcp.autoApplyRunTrigger)'
              managementPolicies:
                default:
                - '*'
                description: |-
                  THIS IS A BETA FIELD. It is on by default but can be opted out
                  through a Crossplane feature flag.
                  ManagementPolicies specify the array of actions Crossplane is allowed to
                  take on the managed and external resources.
                  See the design doc for more information: https://github.com/crossplane/crossplane/blob/499895a25d1a1a0ba1604944ef98ac7a1a71f197/design/design-doc-observe-only-resources.md?plain=1#L223
                  and this one: https://github.com/crossplane/crossplane/blob/444267e84783136daa93568b364a5f01228cacbe/design/one-pager-ignore-changes.md
                items:
                  description: |-
                    A ManagementAction represents an action that the Crossplane controllers
                    can take on an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - '*'
                  type: string
                type: array
              providerConfigRef:
                default:
                  kind: ClusterProviderConfig
                  name: default
                description: |-
                  ProviderConfigReference specifies how the provider that will be used to
                  create, observe, update, and delete this managed resource should be
                  configured.
                properties:
                  kind:
                    description: Kind of the referenced object.
                    type: string
                  name:
                    description: Name of the referenced object.
                    type: string
                required:
                - kind
                - name
                type: object
              writeConnectionSecretToRef:
                description: |-
                  WriteConnectionSecretToReference specifies the namespace and name of a
                  Secret to which any connection details for this managed resource should
                  be written. Connection details frequently include the endpoint, username,
                  and password required to connect to the managed resource.
                properties:
                  name:
                    description: Name of the secret.
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            type: object
          status:
            default:
              observedGeneration: -1
            description: WorkspaceStatus is the observed state of a Workspace.
            properties:
              atProvider:
                description: AtProvider shows the Workspace's outputs and runs.
                properties:
                  configurationVersionID:
                    description: |-
                      ConfigurationVersionID is the upload to HCP Terraform that waits for its
                      run. It is cleared once that run exists.
                    type: string
                  drift:
                    description: |-
                      Drift is the last drift check, if it found drift that was not corrected. Its
                      plan shows what differs.
                    properties:
                      approvals:
                        description: Approvals say when each of them did.
                        items:
                          description: A GivenApproval is the record of one Approval,
                            which outlasts that object.
                          properties:
                            approver:
                              description: Approver is the user's name.
                              type: string
                            at:
                              description: At is when the Approval was created.
                              format: date-time
                              type: string
                            comment:
                              description: Comment is the Approval's.
                              type: string
                            overrodeWindow:
                              description: |-
                                OverrodeWindow is true if the plan was applied outside a change window on the
                                strength of this Approval.
                              type: boolean
                          required:
                          - approver
                          - at
                          type: object
                        type: array
                      approvedBy:
                        description: |-
                          ApprovedBy has the user names of those who have approved it. It leaves out
                          approvals whose name could not be verified.
                        items:
                          type: string
                        type: array
                      changes:
                        description: Changes counts what the plan does. A replacement
                          is an add and a destroy.
                        properties:
                          add:
                            description: Add is the number of resources to create.
                            format: int32
                            type: integer
                          change:
                            description: Change is the number to update in place.
                            format: int32
                            type: integer
                          destroy:
                            description: Destroy is the number to delete.
                            format: int32
                            type: integer
                          forget:
                            description: Forget is the number that leave the state
                              and are not deleted.
                            format: int32
                            type: integer
                          import:
                            description: Import is the number that import blocks bring
                              into the state.
                            format: int32
                            type: integer
                          move:
                            description: Move is the number that get another address
                              in the state.
                            format: int32
                            type: integer
                        required:
                        - add
                        - change
                        - destroy
                        type: object
                      checks:
                        description: Checks are the results of the Policies' rules.
                        items:
                          description: A Check is the result of one rule for one plan.
                          properties:
                            enforcement:
                              description: Enforcement is Deny, Approve or Warn.
                              type: string
                            error:
                              description: |-
                                Error is true if the rule could not be evaluated, which holds the change
                                whatever the enforcement.
                              type: boolean
                            message:
                              description: Message says why it does not.
                              type: string
                            passed:
                              description: Passed is true if the plan satisfies the
                                rule.
                              type: boolean
                            policy:
                              description: Policy is the name of the rule's Policy.
                              type: string
                            rule:
                              description: Rule is the name of the rule.
                              type: string
                          required:
                          - enforcement
                          - passed
                          - policy
                          - rule
                          type: object
                        type: array
                      createdAt:
                        description: CreatedAt is when the run was queued.
                        format: date-time
                        type: string
                      engineVersion:
                        description: EngineVersion is the version that made the plan.
                        type: string
                      finishedAt:
                        description: FinishedAt is when it ended.
                        format: date-time
                        type: string
                      hasChanges:
                        description: HasChanges is true if the plan changes anything,
                          if only an output.
                        type: boolean
                      id:
                        description: ID names the run to the cancel annotation.
                        type: string
                      job:
                        description: Job is the namespace and name of the Job that
                          is at work on the run.
                        type: string
                      message:
                        description: Message says why the run waits, or why it did
                          not succeed.
                        type: string
                      nextWindow:
                        description: NextWindow is when the change window that holds
                          the plan next lets it be applied.
                        format: date-time
                        type: string
                      phase:
                        description: |-
                          Phase is Queued, Planning, AwaitingApproval, Held, Applying, Succeeded, Failed,
                          Cancelled or Superseded. A plan is Held by a Policy's rule or change window.
                        type: string
                      planID:
                        description: PlanID names the saved plan to the approve and
                          discard annotations.
                        type: string
                      pullRequest:
                        description: PullRequest is the number of the pull request
                          that a speculative plan is for.
                        format: int64
                        type: integer
                      ref:
                        description: Ref is the branch, tag or commit that a speculative
                          plan was asked for.
                        type: string
                      remote:
                        description: Remote is the run's counterpart on HCP Terraform.
                        properties:
                          configurationVersionID:
                            description: ConfigurationVersionID names the code that
                              it ran.
                            type: string
                          id:
                            description: ID that it has there.
                            type: string
                          status:
                            description: Status that it was last seen in, in HCP Terraform's
                              own words.
                            type: string
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - id
                        type: object
                      replace:
                        description: Replace lists the resources that the run was
                          asked to replace.
                        items:
                          type: string
                        type: array
                      request:
                        description: Request is the run-new token that asked for the
                          run.
                        type: string
                      requiredApprovals:
                        description: RequiredApprovals is how many different people
                          Policies ask to approve the plan.
                        format: int32
                        type: integer
                      retries:
                        description: |-
                          Retries counts the earlier runs that failed at the same work, and that this
                          entry of the history stands for.
                        format: int32
                        type: integer
                      reviewed:
                        description: Reviewed says whether the changes are those that
                          a merged pull request showed.
                        properties:
                          changes:
                            description: Changes is Same, Different, or Unknown if
                              the two plans cannot be compared.
                            type: string
                          message:
                            description: Message names the first resources that differ,
                              or says why that is unknown.
                            type: string
                          otherPullRequests:
                            description: OtherPullRequests were merged for the same
                              run.
                            items:
                              format: int64
                              type: integer
                            type: array
                          pullRequest:
                            description: PullRequest is its number.
                            format: int64
                            type: integer
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - changes
                        - pullRequest
                        type: object
                      secretName:
                        description: |-
                          SecretName is the Secret, in the Workspace's namespace, whose keys plan
                          and log hold the run's plan and log as text.
                        type: string
                      sourceRevision:
                        description: SourceRevision is the revision that was planned.
                        type: string
                      speculative:
                        description: Speculative is true for a plan of code that is
                          not merged.
                        type: boolean
                      startedAt:
                        description: StartedAt is when its plan began.
                        format: date-time
                        type: string
                      targets:
                        description: Targets lists the resources that the run was
                          limited to.
                        items:
                          type: string
                        type: array
                      trigger:
                        description: Trigger is Change, Request, Drift, Retry, Delete,
                          External or PullRequest.
                        type: string
                      type:
                        description: |-
                          Type is plan, apply, refresh or destroy. That of an edit is state-import,
                          state-rm, state-mv, state-rollback or state-push.
                        type: string
                      upgrade:
                        description: Upgrade is true if the run chose the versions
                          of Terraform providers again.
                        type: boolean
                    required:
                    - id
                    - phase
                    - trigger
                    - type
                    type: object
                  history:
                    description: |-
                      History holds the last runs that have ended, newest first, as many as
                      spec.forProvider.historyLimit says.
                    items:
                      description: A Run is one plan and the apply of that plan, or
                        one edit of the state.
                      properties:
                        approvals:
                          description: Approvals say when each of them did.
                          items:
                            description: A GivenApproval is the record of one Approval,
                              which outlasts that object.
                            properties:
                              approver:
                                description: Approver is the user's name.
                                type: string
                              at:
                                description: At is when the Approval was created.
                                format: date-time
                                type: string
                              comment:
                                description: Comment is the Approval's.
                                type: string
                              overrodeWindow:
                                description: |-
                                  OverrodeWindow is true if the plan was applied outside a change window on the
                                  strength of this Approval.
                                type: boolean
                            required:
                            - approver
                            - at
                            type: object
                          type: array
                        approvedBy:
                          description: |-
                            ApprovedBy has the user names of those who have approved it. It leaves out
                            approvals whose name could not be verified.
                          items:
                            type: string
                          type: array
                        changes:
                          description: Changes counts what the plan does. A replacement
                            is an add and a destroy.
                          properties:
                            add:
                              description: Add is the number of resources to create.
                              format: int32
                              type: integer
                            change:
                              description: Change is the number to update in place.
                              format: int32
                              type: integer
                            destroy:
                              description: Destroy is the number to delete.
                              format: int32
                              type: integer
                            forget:
                              description: Forget is the number that leave the state
                                and are not deleted.
                              format: int32
                              type: integer
                            import:
                              description: Import is the number that import blocks
                                bring into the state.
                              format: int32
                              type: integer
                            move:
                              description: Move is the number that get another address
                                in the state.
                              format: int32
                              type: integer
                          required:
                          - add
                          - change
                          - destroy
                          type: object
                        checks:
                          description: Checks are the results of the Policies' rules.
                          items:
                            description: A Check is the result of one rule for one
                              plan.
                            properties:
                              enforcement:
                                description: Enforcement is Deny, Approve or Warn.
                                type: string
                              error:
                                description: |-
                                  Error is true if the rule could not be evaluated, which holds the change
                                  whatever the enforcement.
                                type: boolean
                              message:
                                description: Message says why it does not.
                                type: string
                              passed:
                                description: Passed is true if the plan satisfies
                                  the rule.
                                type: boolean
                              policy:
                                description: Policy is the name of the rule's Policy.
                                type: string
                              rule:
                                description: Rule is the name of the rule.
                                type: string
                            required:
                            - enforcement
                            - passed
                            - policy
                            - rule
                            type: object
                          type: array
                        createdAt:
                          description: CreatedAt is when the run was queued.
                          format: date-time
                          type: string
                        engineVersion:
                          description: EngineVersion is the version that made the
                            plan.
                          type: string
                        finishedAt:
                          description: FinishedAt is when it ended.
                          format: date-time
                          type: string
                        hasChanges:
                          description: HasChanges is true if the plan changes anything,
                            if only an output.
                          type: boolean
                        id:
                          description: ID names the run to the cancel annotation.
                          type: string
                        job:
                          description: Job is the namespace and name of the Job that
                            is at work on the run.
                          type: string
                        message:
                          description: Message says why the run waits, or why it did
                            not succeed.
                          type: string
                        nextWindow:
                          description: NextWindow is when the change window that holds
                            the plan next lets it be applied.
                          format: date-time
                          type: string
                        phase:
                          description: |-
                            Phase is Queued, Planning, AwaitingApproval, Held, Applying, Succeeded, Failed,
                            Cancelled or Superseded. A plan is Held by a Policy's rule or change window.
                          type: string
                        planID:
                          description: PlanID names the saved plan to the approve
                            and discard annotations.
                          type: string
                        pullRequest:
                          description: PullRequest is the number of the pull request
                            that a speculative plan is for.
                          format: int64
                          type: integer
                        ref:
                          description: Ref is the branch, tag or commit that a speculative
                            plan was asked for.
                          type: string
                        remote:
                          description: Remote is the run's counterpart on HCP Terraform.
                          properties:
                            configurationVersionID:
                              description: ConfigurationVersionID names the code that
                                it ran.
                              type: string
                            id:
                              description: ID that it has there.
                              type: string
                            status:
                              description: Status that it was last seen in, in HCP
                                Terraform's own words.
                              type: string
                            url:
                              description: URL of its page.
                              type: string
                          required:
                          - id
                          type: object
                        replace:
                          description: Replace lists the resources that the run was
                            asked to replace.
                          items:
                            type: string
                          type: array
                        request:
                          description: Request is the run-new token that asked for
                            the run.
                          type: string
                        requiredApprovals:
                          description: RequiredApprovals is how many different people
                            Policies ask to approve the plan.
                          format: int32
                          type: integer
                        retries:
                          description: |-
                            Retries counts the earlier runs that failed at the same work, and that this
                            entry of the history stands for.
                          format: int32
                          type: integer
                        reviewed:
                          description: Reviewed says whether the changes are those
                            that a merged pull request showed.
                          properties:
                            changes:
                              description: Changes is Same, Different, or Unknown
                                if the two plans cannot be compared.
                              type: string
                            message:
                              description: Message names the first resources that
                                differ, or says why that is unknown.
                              type: string
                            otherPullRequests:
                              description: OtherPullRequests were merged for the same
                                run.
                              items:
                                format: int64
                                type: integer
                              type: array
                            pullRequest:
                              description: PullRequest is its number.
                              format: int64
                              type: integer
                            url:
                              description: URL of its page.
                              type: string
                          required:
                          - changes
                          - pullRequest
                          type: object
                        secretName:
                          description: |-
                            SecretName is the Secret, in the Workspace's namespace, whose keys plan
                            and log hold the run's plan and log as text.
                          type: string
                        sourceRevision:
                          description: SourceRevision is the revision that was planned.
                          type: string
                        speculative:
                          description: Speculative is true for a plan of code that
                            is not merged.
                          type: boolean
                        startedAt:
                          description: StartedAt is when its plan began.
                          format: date-time
                          type: string
                        targets:
                          description: Targets lists the resources that the run was
                            limited to.
                          items:
                            type: string
                          type: array
                        trigger:
                          description: Trigger is Change, Request, Drift, Retry, Delete,
                            External or PullRequest.
                          type: string
                        type:
                          description: |-
                            Type is plan, apply, refresh or destroy. That of an edit is state-import,
                            state-rm, state-mv, state-rollback or state-push.
                          type: string
                        upgrade:
                          description: Upgrade is true if the run chose the versions
                            of Terraform providers again.
                          type: boolean
                      required:
                      - id
                      - phase
                      - trigger
                      - type
                      type: object
                    type: array
                  lastDriftCheck:
                    description: LastDriftCheck is when the Workspace was last compared
                      with the world.
                    format: date-time
                    type: string
                  lastRequest:
                    description: LastRequest is the last token that was taken from
                      the run-new annotation.
                    type: string
                  lock:
                    description: Lock is someone else's lock on the state, which stopped
                      the last run.
                    properties:
                      holder:
                        description: Holder is the user and host that took it.
                        type: string
                      id:
                        description: ID names the lock to the force-unlock annotation.
                        type: string
                      since:
                        description: Since is when they took it.
                        format: date-time
                        type: string
                    required:
                    - id
                    type: object
                  outputs:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Outputs are those that are not sensitive, with their
                      types.
                    type: object
                  plan:
                    description: Plan is the current or last plan-only run.
                    properties:
                      approvals:
                        description: Approvals say when each of them did.
                        items:
                          description: A GivenApproval is the record of one Approval,
                            which outlasts that object.
                          properties:
                            approver:
                              description: Approver is the user's name.
                              type: string
                            at:
                              description: At is when the Approval was created.
                              format: date-time
                              type: string
                            comment:
                              description: Comment is the Approval's.
                              type: string
                            overrodeWindow:
                              description: |-
                                OverrodeWindow is true if the plan was applied outside a change window on the
                                strength of this Approval.
                              type: boolean
                          required:
                          - approver
                          - at
                          type: object
                        type: array
                      approvedBy:
                        description: |-
                          ApprovedBy has the user names of those who have approved it. It leaves out
                          approvals whose name could not be verified.
                        items:
                          type: string
                        type: array
                      changes:
                        description: Changes counts what the plan does. A replacement
                          is an add and a destroy.
                        properties:
                          add:
                            description: Add is the number of resources to create.
                            format: int32
                            type: integer
                          change:
                            description: Change is the number to update in place.
                            format: int32
                            type: integer
                          destroy:
                            description: Destroy is the number to delete.
                            format: int32
                            type: integer
                          forget:
                            description: Forget is the number that leave the state
                              and are not deleted.
                            format: int32
                            type: integer
                          import:
                            description: Import is the number that import blocks bring
                              into the state.
                            format: int32
                            type: integer
                          move:
                            description: Move is the number that get another address
                              in the state.
                            format: int32
                            type: integer
                        required:
                        - add
                        - change
                        - destroy
                        type: object
                      checks:
                        description: Checks are the results of the Policies' rules.
                        items:
                          description: A Check is the result of one rule for one plan.
                          properties:
                            enforcement:
                              description: Enforcement is Deny, Approve or Warn.
                              type: string
                            error:
                              description: |-
                                Error is true if the rule could not be evaluated, which holds the change
                                whatever the enforcement.
                              type: boolean
                            message:
                              description: Message says why it does not.
                              type: string
                            passed:
                              description: Passed is true if the plan satisfies the
                                rule.
                              type: boolean
                            policy:
                              description: Policy is the name of the rule's Policy.
                              type: string
                            rule:
                              description: Rule is the name of the rule.
                              type: string
                          required:
                          - enforcement
                          - passed
                          - policy
                          - rule
                          type: object
                        type: array
                      createdAt:
                        description: CreatedAt is when the run was queued.
                        format: date-time
                        type: string
                      engineVersion:
                        description: EngineVersion is the version that made the plan.
                        type: string
                      finishedAt:
                        description: FinishedAt is when it ended.
                        format: date-time
                        type: string
                      hasChanges:
                        description: HasChanges is true if the plan changes anything,
                          if only an output.
                        type: boolean
                      id:
                        description: ID names the run to the cancel annotation.
                        type: string
                      job:
                        description: Job is the namespace and name of the Job that
                          is at work on the run.
                        type: string
                      message:
                        description: Message says why the run waits, or why it did
                          not succeed.
                        type: string
                      nextWindow:
                        description: NextWindow is when the change window that holds
                          the plan next lets it be applied.
                        format: date-time
                        type: string
                      phase:
                        description: |-
                          Phase is Queued, Planning, AwaitingApproval, Held, Applying, Succeeded, Failed,
                          Cancelled or Superseded. A plan is Held by a Policy's rule or change window.
                        type: string
                      planID:
                        description: PlanID names the saved plan to the approve and
                          discard annotations.
                        type: string
                      pullRequest:
                        description: PullRequest is the number of the pull request
                          that a speculative plan is for.
                        format: int64
                        type: integer
                      ref:
                        description: Ref is the branch, tag or commit that a speculative
                          plan was asked for.
                        type: string
                      remote:
                        description: Remote is the run's counterpart on HCP Terraform.
                        properties:
                          configurationVersionID:
                            description: ConfigurationVersionID names the code that
                              it ran.
                            type: string
                          id:
                            description: ID that it has there.
                            type: string
                          status:
                            description: Status that it was last seen in, in HCP Terraform's
                              own words.
                            type: string
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - id
                        type: object
                      replace:
                        description: Replace lists the resources that the run was
                          asked to replace.
                        items:
                          type: string
                        type: array
                      request:
                        description: Request is the run-new token that asked for the
                          run.
                        type: string
                      requiredApprovals:
                        description: RequiredApprovals is how many different people
                          Policies ask to approve the plan.
                        format: int32
                        type: integer
                      retries:
                        description: |-
                          Retries counts the earlier runs that failed at the same work, and that this
                          entry of the history stands for.
                        format: int32
                        type: integer
                      reviewed:
                        description: Reviewed says whether the changes are those that
                          a merged pull request showed.
                        properties:
                          changes:
                            description: Changes is Same, Different, or Unknown if
                              the two plans cannot be compared.
                            type: string
                          message:
                            description: Message names the first resources that differ,
                              or says why that is unknown.
                            type: string
                          otherPullRequests:
                            description: OtherPullRequests were merged for the same
                              run.
                            items:
                              format: int64
                              type: integer
                            type: array
                          pullRequest:
                            description: PullRequest is its number.
                            format: int64
                            type: integer
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - changes
                        - pullRequest
                        type: object
                      secretName:
                        description: |-
                          SecretName is the Secret, in the Workspace's namespace, whose keys plan
                          and log hold the run's plan and log as text.
                        type: string
                      sourceRevision:
                        description: SourceRevision is the revision that was planned.
                        type: string
                      speculative:
                        description: Speculative is true for a plan of code that is
                          not merged.
                        type: boolean
                      startedAt:
                        description: StartedAt is when its plan began.
                        format: date-time
                        type: string
                      targets:
                        description: Targets lists the resources that the run was
                          limited to.
                        items:
                          type: string
                        type: array
                      trigger:
                        description: Trigger is Change, Request, Drift, Retry, Delete,
                          External or PullRequest.
                        type: string
                      type:
                        description: |-
                          Type is plan, apply, refresh or destroy. That of an edit is state-import,
                          state-rm, state-mv, state-rollback or state-push.
                        type: string
                      upgrade:
                        description: Upgrade is true if the run chose the versions
                          of Terraform providers again.
                        type: boolean
                    required:
                    - id
                    - phase
                    - trigger
                    - type
                    type: object
                  pullRequests:
                    description: PullRequests are those that change the module, and
                      are open or have just been merged.
                    items:
                      description: A PullRequest is one that changes a Workspace's
                        module.
                      properties:
                        author:
                          description: Author is a user name of the forge.
                          type: string
                        fork:
                          description: Fork is true if its branch is in another repository.
                          type: boolean
                        mergeRevision:
                          description: MergeRevision is the commit that merged it.
                          type: string
                        mergedAt:
                          description: MergedAt is when Terraplane learnt of the merge.
                          format: date-time
                          type: string
                        message:
                          description: Message says why it is skipped.
                          type: string
                        number:
                          description: Number of the pull request, or of GitLab's
                            merge request, in its repository.
                          format: int64
                          type: integer
                        ref:
                          description: Ref is where the repository keeps its head,
                            such as refs/pull/7/head.
                          type: string
                        revision:
                          description: |-
                            Revision is its newest commit. The entry of speculativePlans that has this pull
                            request's number holds the plan.
                          type: string
                        state:
                          description: State is Open, Skipped or Merged.
                          type: string
                        title:
                          description: Title is its author's text.
                          type: string
                        url:
                          description: URL of its page.
                          type: string
                      required:
                      - number
                      - state
                      type: object
                    type: array
                  record:
                    description: Record says where in the store the Workspace's state
                      and snapshot are.
                    properties:
                      name:
                        description: Name is the external name under which the record
                          is kept.
                        type: string
                      namespace:
                        description: Namespace is the provider's.
                        type: string
                      secretName:
                        description: SecretName is the record's head Secret.
                        type: string
                    required:
                    - name
                    - namespace
                    - secretName
                    type: object
                  remoteWorkspace:
                    description: RemoteWorkspace is the Workspace's counterpart on
                      HCP Terraform.
                    properties:
                      id:
                        description: ID that it has there.
                        type: string
                      url:
                        description: URL of its page.
                        type: string
                    required:
                    - id
                    type: object
                  run:
                    description: Run is the current or last apply, refresh or destroy.
                    properties:
                      approvals:
                        description: Approvals say when each of them did.
                        items:
                          description: A GivenApproval is the record of one Approval,
                            which outlasts that object.
                          properties:
                            approver:
                              description: Approver is the user's name.
                              type: string
                            at:
                              description: At is when the Approval was created.
                              format: date-time
                              type: string
                            comment:
                              description: Comment is the Approval's.
                              type: string
                            overrodeWindow:
                              description: |-
                                OverrodeWindow is true if the plan was applied outside a change window on the
                                strength of this Approval.
                              type: boolean
                          required:
                          - approver
                          - at
                          type: object
                        type: array
                      approvedBy:
                        description: |-
                          ApprovedBy has the user names of those who have approved it. It leaves out
                          approvals whose name could not be verified.
                        items:
                          type: string
                        type: array
                      changes:
                        description: Changes counts what the plan does. A replacement
                          is an add and a destroy.
                        properties:
                          add:
                            description: Add is the number of resources to create.
                            format: int32
                            type: integer
                          change:
                            description: Change is the number to update in place.
                            format: int32
                            type: integer
                          destroy:
                            description: Destroy is the number to delete.
                            format: int32
                            type: integer
                          forget:
                            description: Forget is the number that leave the state
                              and are not deleted.
                            format: int32
                            type: integer
                          import:
                            description: Import is the number that import blocks bring
                              into the state.
                            format: int32
                            type: integer
                          move:
                            description: Move is the number that get another address
                              in the state.
                            format: int32
                            type: integer
                        required:
                        - add
                        - change
                        - destroy
                        type: object
                      checks:
                        description: Checks are the results of the Policies' rules.
                        items:
                          description: A Check is the result of one rule for one plan.
                          properties:
                            enforcement:
                              description: Enforcement is Deny, Approve or Warn.
                              type: string
                            error:
                              description: |-
                                Error is true if the rule could not be evaluated, which holds the change
                                whatever the enforcement.
                              type: boolean
                            message:
                              description: Message says why it does not.
                              type: string
                            passed:
                              description: Passed is true if the plan satisfies the
                                rule.
                              type: boolean
                            policy:
                              description: Policy is the name of the rule's Policy.
                              type: string
                            rule:
                              description: Rule is the name of the rule.
                              type: string
                          required:
                          - enforcement
                          - passed
                          - policy
                          - rule
                          type: object
                        type: array
                      createdAt:
                        description: CreatedAt is when the run was queued.
                        format: date-time
                        type: string
                      engineVersion:
                        description: EngineVersion is the version that made the plan.
                        type: string
                      finishedAt:
                        description: FinishedAt is when it ended.
                        format: date-time
                        type: string
                      hasChanges:
                        description: HasChanges is true if the plan changes anything,
                          if only an output.
                        type: boolean
                      id:
                        description: ID names the run to the cancel annotation.
                        type: string
                      job:
                        description: Job is the namespace and name of the Job that
                          is at work on the run.
                        type: string
                      message:
                        description: Message says why the run waits, or why it did
                          not succeed.
                        type: string
                      nextWindow:
                        description: NextWindow is when the change window that holds
                          the plan next lets it be applied.
                        format: date-time
                        type: string
                      phase:
                        description: |-
                          Phase is Queued, Planning, AwaitingApproval, Held, Applying, Succeeded, Failed,
                          Cancelled or Superseded. A plan is Held by a Policy's rule or change window.
                        type: string
                      planID:
                        description: PlanID names the saved plan to the approve and
                          discard annotations.
                        type: string
                      pullRequest:
                        description: PullRequest is the number of the pull request
                          that a speculative plan is for.
                        format: int64
                        type: integer
                      ref:
                        description: Ref is the branch, tag or commit that a speculative
                          plan was asked for.
                        type: string
                      remote:
                        description: Remote is the run's counterpart on HCP Terraform.
                        properties:
                          configurationVersionID:
                            description: ConfigurationVersionID names the code that
                              it ran.
                            type: string
                          id:
                            description: ID that it has there.
                            type: string
                          status:
                            description: Status that it was last seen in, in HCP Terraform's
                              own words.
                            type: string
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - id
                        type: object
                      replace:
                        description: Replace lists the resources that the run was
                          asked to replace.
                        items:
                          type: string
                        type: array
                      request:
                        description: Request is the run-new token that asked for the
                          run.
                        type: string
                      requiredApprovals:
                        description: RequiredApprovals is how many different people
                          Policies ask to approve the plan.
                        format: int32
                        type: integer
                      retries:
                        description: |-
                          Retries counts the earlier runs that failed at the same work, and that this
                          entry of the history stands for.
                        format: int32
                        type: integer
                      reviewed:
                        description: Reviewed says whether the changes are those that
                          a merged pull request showed.
                        properties:
                          changes:
                            description: Changes is Same, Different, or Unknown if
                              the two plans cannot be compared.
                            type: string
                          message:
                            description: Message names the first resources that differ,
                              or says why that is unknown.
                            type: string
                          otherPullRequests:
                            description: OtherPullRequests were merged for the same
                              run.
                            items:
                              format: int64
                              type: integer
                            type: array
                          pullRequest:
                            description: PullRequest is its number.
                            format: int64
                            type: integer
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - changes
                        - pullRequest
                        type: object
                      secretName:
                        description: |-
                          SecretName is the Secret, in the Workspace's namespace, whose keys plan
                          and log hold the run's plan and log as text.
                        type: string
                      sourceRevision:
                        description: SourceRevision is the revision that was planned.
                        type: string
                      speculative:
                        description: Speculative is true for a plan of code that is
                          not merged.
                        type: boolean
                      startedAt:
                        description: StartedAt is when its plan began.
                        format: date-time
                        type: string
                      targets:
                        description: Targets lists the resources that the run was
                          limited to.
                        items:
                          type: string
                        type: array
                      trigger:
                        description: Trigger is Change, Request, Drift, Retry, Delete,
                          External or PullRequest.
                        type: string
                      type:
                        description: |-
                          Type is plan, apply, refresh or destroy. That of an edit is state-import,
                          state-rm, state-mv, state-rollback or state-push.
                        type: string
                      upgrade:
                        description: Upgrade is true if the run chose the versions
                          of Terraform providers again.
                        type: boolean
                    required:
                    - id
                    - phase
                    - trigger
                    - type
                    type: object
                  sourceRevision:
                    description: SourceRevision is the revision of the source that
                      was last fetched.
                    type: string
                  speculativePlans:
                    description: |-
                      SpeculativePlans are plans of code that is not merged, newest first. They can
                      never be applied, and are no part of the history.
                    items:
                      description: A Run is one plan and the apply of that plan, or
                        one edit of the state.
                      properties:
                        approvals:
                          description: Approvals say when each of them did.
                          items:
                            description: A GivenApproval is the record of one Approval,
                              which outlasts that object.
                            properties:
                              approver:
                                description: Approver is the user's name.
                                type: string
                              at:
                                description: At is when the Approval was created.
                                format: date-time
                                type: string
                              comment:
                                description: Comment is the Approval's.
                                type: string
                              overrodeWindow:
                                description: |-
                                  OverrodeWindow is true if the plan was applied outside a change window on the
                                  strength of this Approval.
                                type: boolean
                            required:
                            - approver
                            - at
                            type: object
                          type: array
                        approvedBy:
                          description: |-
                            ApprovedBy has the user names of those who have approved it. It leaves out
                            approvals whose name could not be verified.
                          items:
                            type: string
                          type: array
                        changes:
                          description: Changes counts what the plan does. A replacement
                            is an add and a destroy.
                          properties:
                            add:
                              description: Add is the number of resources to create.
                              format: int32
                              type: integer
                            change:
                              description: Change is the number to update in place.
                              format: int32
                              type: integer
                            destroy:
                              description: Destroy is the number to delete.
                              format: int32
                              type: integer
                            forget:
                              description: Forget is the number that leave the state
                                and are not deleted.
                              format: int32
                              type: integer
                            import:
                              description: Import is the number that import blocks
                                bring into the state.
                              format: int32
                              type: integer
                            move:
                              description: Move is the number that get another address
                                in the state.
                              format: int32
                              type: integer
                          required:
                          - add
                          - change
                          - destroy
                          type: object
                        checks:
                          description: Checks are the results of the Policies' rules.
                          items:
                            description: A Check is the result of one rule for one
                              plan.
                            properties:
                              enforcement:
                                description: Enforcement is Deny, Approve or Warn.
                                type: string
                              error:
                                description: |-
                                  Error is true if the rule could not be evaluated, which holds the change
                                  whatever the enforcement.
                                type: boolean
                              message:
                                description: Message says why it does not.
                                type: string
                              passed:
                                description: Passed is true if the plan satisfies
                                  the rule.
                                type: boolean
                              policy:
                                description: Policy is the name of the rule's Policy.
                                type: string
                              rule:
                                description: Rule is the name of the rule.
                                type: string
                            required:
                            - enforcement
                            - passed
                            - policy
                            - rule
                            type: object
                          type: array
                        createdAt:
                          description: CreatedAt is when the run was queued.
                          format: date-time
                          type: string
                        engineVersion:
                          description: EngineVersion is the version that made the
                            plan.
                          type: string
                        finishedAt:
                          description: FinishedAt is when it ended.
                          format: date-time
                          type: string
                        hasChanges:
                          description: HasChanges is true if the plan changes anything,
                            if only an output.
                          type: boolean
                        id:
                          description: ID names the run to the cancel annotation.
                          type: string
                        job:
                          description: Job is the namespace and name of the Job that
                            is at work on the run.
                          type: string
                        message:
                          description: Message says why the run waits, or why it did
                            not succeed.
                          type: string
                        nextWindow:
                          description: NextWindow is when the change window that holds
                            the plan next lets it be applied.
                          format: date-time
                          type: string
                        phase:
                          description: |-
                            Phase is Queued, Planning, AwaitingApproval, Held, Applying, Succeeded, Failed,
                            Cancelled or Superseded. A plan is Held by a Policy's rule or change window.
                          type: string
                        planID:
                          description: PlanID names the saved plan to the approve
                            and discard annotations.
                          type: string
                        pullRequest:
                          description: PullRequest is the number of the pull request
                            that a speculative plan is for.
                          format: int64
                          type: integer
                        ref:
                          description: Ref is the branch, tag or commit that a speculative
                            plan was asked for.
                          type: string
                        remote:
                          description: Remote is the run's counterpart on HCP Terraform.
                          properties:
                            configurationVersionID:
                              description: ConfigurationVersionID names the code that
                                it ran.
                              type: string
                            id:
                              description: ID that it has there.
                              type: string
                            status:
                              description: Status that it was last seen in, in HCP
                                Terraform's own words.
                              type: string
                            url:
                              description: URL of its page.
                              type: string
                          required:
                          - id
                          type: object
                        replace:
                          description: Replace lists the resources that the run was
                            asked to replace.
                          items:
                            type: string
                          type: array
                        request:
                          description: Request is the run-new token that asked for
                            the run.
                          type: string
                        requiredApprovals:
                          description: RequiredApprovals is how many different people
                            Policies ask to approve the plan.
                          format: int32
                          type: integer
                        retries:
                          description: |-
                            Retries counts the earlier runs that failed at the same work, and that this
                            entry of the history stands for.
                          format: int32
                          type: integer
                        reviewed:
                          description: Reviewed says whether the changes are those
                            that a merged pull request showed.
                          properties:
                            changes:
                              description: Changes is Same, Different, or Unknown
                                if the two plans cannot be compared.
                              type: string
                            message:
                              description: Message names the first resources that
                                differ, or says why that is unknown.
                              type: string
                            otherPullRequests:
                              description: OtherPullRequests were merged for the same
                                run.
                              items:
                                format: int64
                                type: integer
                              type: array
                            pullRequest:
                              description: PullRequest is its number.
                              format: int64
                              type: integer
                            url:
                              description: URL of its page.
                              type: string
                          required:
                          - changes
                          - pullRequest
                          type: object
                        secretName:
                          description: |-
                            SecretName is the Secret, in the Workspace's namespace, whose keys plan
                            and log hold the run's plan and log as text.
                          type: string
                        sourceRevision:
                          description: SourceRevision is the revision that was planned.
                          type: string
                        speculative:
                          description: Speculative is true for a plan of code that
                            is not merged.
                          type: boolean
                        startedAt:
                          description: StartedAt is when its plan began.
                          format: date-time
                          type: string
                        targets:
                          description: Targets lists the resources that the run was
                            limited to.
                          items:
                            type: string
                          type: array
                        trigger:
                          description: Trigger is Change, Request, Drift, Retry, Delete,
                            External or PullRequest.
                          type: string
                        type:
                          description: |-
                            Type is plan, apply, refresh or destroy. That of an edit is state-import,
                            state-rm, state-mv, state-rollback or state-push.
                          type: string
                        upgrade:
                          description: Upgrade is true if the run chose the versions
                            of Terraform providers again.
                          type: boolean
                      required:
                      - id
                      - phase
                      - trigger
                      - type
                      type: object
                    type: array
                  state:
                    description: State says where to read the state's resources, and
                      which versions are kept.
                    properties:
                      message:
                        description: Message says why the view could not be published.
                        type: string
                      secretName:
                        description: |-
                          SecretName is the Secret, in the Workspace's namespace, that holds the view of
                          the state: its resources, with sensitive values hidden.
                        type: string
                      versions:
                        description: Versions are those that the store keeps, newest
                          first.
                        items:
                          description: A StateVersion is the state as one apply or
                            edit left it.
                          properties:
                            createdAt:
                              description: CreatedAt is when it was kept.
                              format: date-time
                              type: string
                            current:
                              description: Current is true if the state has not changed
                                since.
                              type: boolean
                            resources:
                              description: Resources counts its managed resources.
                              format: int64
                              type: integer
                            run:
                              description: |-
                                Run is the ID of the run that left it. A state that was changed outside
                                Terraplane has none.
                              type: string
                            runType:
                              description: RunType is the type of that run.
                              type: string
                            serial:
                              description: Serial is the serial in the state file.
                              type: string
                            version:
                              description: Version names it to a rollback.
                              format: int64
                              type: integer
                          required:
                          - resources
                          - serial
                          - version
                          type: object
                        type: array
                      viewID:
                        description: ViewID is the ID that the view has once it is
                          up to date.
                        type: string
                    required:
                    - secretName
                    type: object
                  stateEdit:
                    description: StateEdit is the edit of the state that is under
                      way.
                    properties:
                      approvals:
                        description: Approvals say when each of them did.
                        items:
                          description: A GivenApproval is the record of one Approval,
                            which outlasts that object.
                          properties:
                            approver:
                              description: Approver is the user's name.
                              type: string
                            at:
                              description: At is when the Approval was created.
                              format: date-time
                              type: string
                            comment:
                              description: Comment is the Approval's.
                              type: string
                            overrodeWindow:
                              description: |-
                                OverrodeWindow is true if the plan was applied outside a change window on the
                                strength of this Approval.
                              type: boolean
                          required:
                          - approver
                          - at
                          type: object
                        type: array
                      approvedBy:
                        description: |-
                          ApprovedBy has the user names of those who have approved it. It leaves out
                          approvals whose name could not be verified.
                        items:
                          type: string
                        type: array
                      changes:
                        description: Changes counts what the plan does. A replacement
                          is an add and a destroy.
                        properties:
                          add:
                            description: Add is the number of resources to create.
                            format: int32
                            type: integer
                          change:
                            description: Change is the number to update in place.
                            format: int32
                            type: integer
                          destroy:
                            description: Destroy is the number to delete.
                            format: int32
                            type: integer
                          forget:
                            description: Forget is the number that leave the state
                              and are not deleted.
                            format: int32
                            type: integer
                          import:
                            description: Import is the number that import blocks bring
                              into the state.
                            format: int32
                            type: integer
                          move:
                            description: Move is the number that get another address
                              in the state.
                            format: int32
                            type: integer
                        required:
                        - add
                        - change
                        - destroy
                        type: object
                      checks:
                        description: Checks are the results of the Policies' rules.
                        items:
                          description: A Check is the result of one rule for one plan.
                          properties:
                            enforcement:
                              description: Enforcement is Deny, Approve or Warn.
                              type: string
                            error:
                              description: |-
                                Error is true if the rule could not be evaluated, which holds the change
                                whatever the enforcement.
                              type: boolean
                            message:
                              description: Message says why it does not.
                              type: string
                            passed:
                              description: Passed is true if the plan satisfies the
                                rule.
                              type: boolean
                            policy:
                              description: Policy is the name of the rule's Policy.
                              type: string
                            rule:
                              description: Rule is the name of the rule.
                              type: string
                          required:
                          - enforcement
                          - passed
                          - policy
                          - rule
                          type: object
                        type: array
                      createdAt:
                        description: CreatedAt is when the run was queued.
                        format: date-time
                        type: string
                      engineVersion:
                        description: EngineVersion is the version that made the plan.
                        type: string
                      finishedAt:
                        description: FinishedAt is when it ended.
                        format: date-time
                        type: string
                      hasChanges:
                        description: HasChanges is true if the plan changes anything,
                          if only an output.
                        type: boolean
                      id:
                        description: ID names the run to the cancel annotation.
                        type: string
                      job:
                        description: Job is the namespace and name of the Job that
                          is at work on the run.
                        type: string
                      message:
                        description: Message says why the run waits, or why it did
                          not succeed.
                        type: string
                      nextWindow:
                        description: NextWindow is when the change window that holds
                          the plan next lets it be applied.
                        format: date-time
                        type: string
                      phase:
                        description: |-
                          Phase is Queued, Planning, AwaitingApproval, Held, Applying, Succeeded, Failed,
                          Cancelled or Superseded. A plan is Held by a Policy's rule or change window.
                        type: string
                      planID:
                        description: PlanID names the saved plan to the approve and
                          discard annotations.
                        type: string
                      pullRequest:
                        description: PullRequest is the number of the pull request
                          that a speculative plan is for.
                        format: int64
                        type: integer
                      ref:
                        description: Ref is the branch, tag or commit that a speculative
                          plan was asked for.
                        type: string
                      remote:
                        description: Remote is the run's counterpart on HCP Terraform.
                        properties:
                          configurationVersionID:
                            description: ConfigurationVersionID names the code that
                              it ran.
                            type: string
                          id:
                            description: ID that it has there.
                            type: string
                          status:
                            description: Status that it was last seen in, in HCP Terraform's
                              own words.
                            type: string
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - id
                        type: object
                      replace:
                        description: Replace lists the resources that the run was
                          asked to replace.
                        items:
                          type: string
                        type: array
                      request:
                        description: Request is the run-new token that asked for the
                          run.
                        type: string
                      requiredApprovals:
                        description: RequiredApprovals is how many different people
                          Policies ask to approve the plan.
                        format: int32
                        type: integer
                      retries:
                        description: |-
                          Retries counts the earlier runs that failed at the same work, and that this
                          entry of the history stands for.
                        format: int32
                        type: integer
                      reviewed:
                        description: Reviewed says whether the changes are those that
                          a merged pull request showed.
                        properties:
                          changes:
                            description: Changes is Same, Different, or Unknown if
                              the two plans cannot be compared.
                            type: string
                          message:
                            description: Message names the first resources that differ,
                              or says why that is unknown.
                            type: string
                          otherPullRequests:
                            description: OtherPullRequests were merged for the same
                              run.
                            items:
                              format: int64
                              type: integer
                            type: array
                          pullRequest:
                            description: PullRequest is its number.
                            format: int64
                            type: integer
                          url:
                            description: URL of its page.
                            type: string
                        required:
                        - changes
                        - pullRequest
                        type: object
                      secretName:
                        description: |-
                          SecretName is the Secret, in the Workspace's namespace, whose keys plan
                          and log hold the run's plan and log as text.
                        type: string
                      sourceRevision:
                        description: SourceRevision is the revision that was planned.
                        type: string
                      speculative:
                        description: Speculative is true for a plan of code that is
                          not merged.
                        type: boolean
                      startedAt:
                        description: StartedAt is when its plan began.
                        format: date-time
                        type: string
                      targets:
                        description: Targets lists the resources that the run was
                          limited to.
                        items:
                          type: string
                        type: array
                      trigger:
                        description: Trigger is Change, Request, Drift, Retry, Delete,
                          External or PullRequest.
                        type: string
                      type:
                        description: |-
                          Type is plan, apply, refresh or destroy. That of an edit is state-import,
                          state-rm, state-mv, state-rollback or state-push.
                        type: string
                      upgrade:
                        description: Upgrade is true if the run chose the versions
                          of Terraform providers again.
                        type: boolean
                    required:
                    - id
                    - phase
                    - trigger
                    - type
                    type: object
                  stateEditPending:
                    description: StateEditPending is true while the annotation state-edit
                      waits for other work to end.
                    type: boolean
                  untrackedResources:
                    description: |-
                      UntrackedResources may have been made by an apply that was cut off, and are
                      not in the state. While there are any, no run starts by itself.
                    items:
                      description: An UntrackedResource is a create whose result Terraplane
                        does not know.
                      properties:
                        address:
                          description: Address of the resource in the module.
                          type: string
                        command:
                          description: |-
                            Command adds the resource to the state, if it exists. Replace ID with the
                            resource's import ID.
                          type: string
                        reason:
                          description: Reason says what is known of the create.
                          type: string
                      required:
                      - address
                      type: object
                    type: array
                  withheldOutputs:
                    description: |-
                      WithheldOutputs names those that only the connection Secret has, because
                      they are sensitive, hold a value from a Secret, or are too large.
                    items:
                      type: string
                    type: array
                type: object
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
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt holds the value of the most recent
                  reconcile-requested-at annotation token that the controller has
                  processed. Users can compare this to the annotation to determine
                  whether a reconcile request has been handled.
                type: string
              observedGeneration:
                description: |-
                  ObservedGeneration is the latest metadata.generation
                  which resulted in either a ready state, or stalled due to error
                  it can not recover from without human intervention.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
