# What the provider needs for `execution: Job`, beyond what Crossplane grants it.
#
# To allow Jobs in some namespaces only, replace the ClusterRoleBinding with a
# RoleBinding in each of them, and in the namespace of job.fallback.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terraplane-jobs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, watch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: terraplane-jobs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: terraplane-jobs}
subjects:
  - {kind: ServiceAccount, name: provider-terraplane, namespace: crossplane-system}
---
# Each Job gets an account here that can reach a few Secrets by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: terraplane-job-accounts
  namespace: crossplane-system
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [create, update]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: terraplane-job-accounts
  namespace: crossplane-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: terraplane-job-accounts}
subjects:
  - {kind: ServiceAccount, name: provider-terraplane, namespace: crossplane-system}
