# One more shard, beside an install from ../standalone or ../crossplane. Give it a name:
#
#   sed 's/my-shard/team-a/g' cluster/shard/deployment.yaml | kubectl apply -f -
#
# It uses that install's namespace, which holds the state, and its service
# account, whose role covers the Lease of the shard's leader election.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: provider-terraplane-my-shard
  namespace: crossplane-system
  labels:
    app.kubernetes.io/name: provider-terraplane-shard
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: provider-terraplane-shard
      terraplane.crossplane.io/shard: "my-shard"
  template:
    metadata:
      labels:
        # Another name than that of the first deployment, whose selector and
        # receiver's Service must not match these pods.
        app.kubernetes.io/name: provider-terraplane-shard
        terraplane.crossplane.io/shard: "my-shard"
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: provider-terraplane
      # An engine has two minutes to save its state, and the provider then
      # half a minute to store it.
      terminationGracePeriodSeconds: 180
      # So that the pause container reaps what a killed engine leaves.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 2000
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: tmp
          emptyDir: {}
      containers:
        - name: package-runtime
          image: ghcr.io/terraplane/provider-terraplane:v0.0.0-dev
          args:
            - --shard=my-shard
            - --leader-election
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: metrics, containerPort: 8080}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          resources:
            # No limit: memory depends on the modules, and an engine that is
            # killed for it cannot save its state.
            requests: {cpu: 250m, memory: 1Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            timeoutSeconds: 5
            failureThreshold: 6
