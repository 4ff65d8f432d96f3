# First: kubectl create secret generic hcp --from-file=token=FILE
apiVersion: terraplane.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: hcp
spec:
  execution: HCP
  hcp:
    # For Terraform Enterprise. Leave it out for HCP Terraform.
    address: https://tfe.example.com
    organization: acme
    tokenSecretRef: {name: hcp, key: token}
