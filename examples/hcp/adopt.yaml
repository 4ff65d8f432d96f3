# Takes over a workspace and the repository that it is connected to. Without
# Delete, deleting the Workspace leaves both the workspace and its resources.
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: billing
spec:
  providerConfigRef: {kind: ProviderConfig, name: hcp}
  managementPolicies: [Observe, Create, Update]
  forProvider:
    source:
      vcs: {}
    approval: Manual
    hcp:
      adopt: {name: billing-prod}
