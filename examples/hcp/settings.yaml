# A VCS workspace that HCP Terraform applies by itself. Everything that it names
# must exist in the organization, and the Secret must have the key url.
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: shop
spec:
  providerConfigRef: {kind: ProviderConfig, name: hcp}
  forProvider:
    source:
      vcs: {repository: acme/infra, oauthTokenID: ot-example}
      path: shop
    drift: {policy: Detect}
    hcp:
      name: shop
      autoApply: true
      triggerPatterns: ["shop/**", "modules/**"]
      variableSets: [{name: aws-production}]
      sshKey: {name: private-modules}
      runTriggers: [{name: network}]
      runTasks:
        - {task: {name: scanner}, enforcementLevel: mandatory}
      remoteStateSharing:
        workspaces: [{name: dns}]
      teamAccess:
        - {team: {name: developers}, access: plan}
        - team: {name: on-call}
          access: custom
          custom: {runs: apply, stateVersions: read-outputs, workspaceLocking: true}
      notifications:
        - name: failures
          type: slack
          triggers: ["run:errored"]
          urlSecretRef: {name: slack, key: url}
