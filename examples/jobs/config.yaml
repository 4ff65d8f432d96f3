apiVersion: terraplane.crossplane.io/v1alpha1
kind: ProviderConfig
metadata: {name: jobs}
spec:
  execution: Job
  job:
    serviceAccountName: terraform
    podTemplate:
      spec:
        containers:
          - name: runner
            env: [{name: AWS_REGION, value: eu-west-1}]
            envFrom: [{secretRef: {name: cloud-keys}}]
            resources:
              limits: {memory: 2Gi}
