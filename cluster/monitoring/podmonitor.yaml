apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: provider-terraplane
  namespace: crossplane-system
spec:
  selector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [provider-terraplane, provider-terraplane-shard]
  podMetricsEndpoints:
    - port: metrics
