apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: provider-terraplane
  namespace: crossplane-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: provider-terraplane
  podMetricsEndpoints:
    - port: metrics
