package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// ExecutionJob runs Workspaces in Kubernetes Jobs.
const ExecutionJob Execution = "Job"

// JobConfig describes the Jobs that run in a Workspace's namespace.
type JobConfig struct {
	JobPod `json:",inline"`

	// Fallback says where Jobs run once a Workspace's namespace is being
	// deleted, and so takes no more. Only a ClusterProviderConfig may set it.
	// +optional
	Fallback *JobFallback `json:"fallback,omitempty"`
}

// JobPod describes a Job's pod.
type JobPod struct {
	// ServiceAccountName is the pod's service account. It needs no RBAC rules.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// PodTemplate has a pod's metadata and spec. It is merged into Terraplane's
	// own, whose container is named runner.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
}

// JobFallback describes the Jobs of a Workspace whose namespace is being deleted.
type JobFallback struct {
	// Namespace to run them in. The default is the provider's
	// --job-fallback-namespace, or else its own.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	JobPod `json:",inline"`
}
