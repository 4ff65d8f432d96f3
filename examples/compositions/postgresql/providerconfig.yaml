# The server. The Secret postgresql-admin, in the provider's namespace, has the
# keys username and password. Whoever may create a Role or a Workspace can use
# this configuration, so let application teams create AppDatabases only.
apiVersion: terraplane.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata:
  name: postgresql
spec:
  providers:
    postgresql:
      config:
        host: db.example.com
        port: 5432
        sslmode: require
      configFrom:
        - secretRef: {name: postgresql-admin}
