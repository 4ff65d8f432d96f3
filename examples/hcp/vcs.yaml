# HCP Terraform fetches the repository itself, and starts a run for each push.
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: network
spec:
  providerConfigRef: {kind: ProviderConfig, name: hcp}
  forProvider:
    source:
      vcs: {repository: acme/infra, branch: main, oauthTokenID: ot-example}
      path: network
    # Correct would also apply a commit whose run a person has discarded.
    drift: {policy: Detect, interval: 6h}
    hcp:
      project: {name: Platform}
      hclVars: {zones: '["a", "b"]'}
  writeConnectionSecretToRef: {name: network}
