apiVersion: v1
kind: ConfigMap
metadata:
  name: defaults
data:
  size: "20"
  tags: '{team = "a"}'
---
apiVersion: v1
kind: Secret
metadata:
  name: prod
stringData:
  prod.tfvars: |
    size = 100
  password: change-me-first
---
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: app-db
spec:
  forProvider:
    source:
      git: {url: "https://git.example.com/infra.git", ref: v1.4.0}
      path: modules/db
    varsFrom:
      - configMapRef: {name: defaults}
      - file:
          secretKeyRef: {name: prod, key: prod.tfvars}
      - name: password
        secretKeyRef: {name: prod, key: password}
    vars:
      zones: [a, b]
