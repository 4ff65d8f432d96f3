# Serves every object that names no configuration. random, tls and time need no
# settings.
apiVersion: terraplane.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: default
spec: {}
