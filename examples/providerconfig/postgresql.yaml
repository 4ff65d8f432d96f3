# Leads the objects of one namespace to a PostgreSQL server. They name it with
#   providerConfigRef: {kind: ProviderConfig, name: db}
apiVersion: v1
kind: Secret
metadata:
  name: db-admin
stringData:
  username: postgres
  password: change-me
---
apiVersion: terraplane.crossplane.io/v1alpha1
kind: ProviderConfig
metadata:
  name: db
spec:
  providers:
    postgresql:
      config:
        host: db.example.com
        port: 5432
      configFrom:
        - secretRef: {name: db-admin}
