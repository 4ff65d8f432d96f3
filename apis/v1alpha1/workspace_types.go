package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Duration is a length of time such as 90s or 1h30m.
// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$`
type Duration string

// Objects are nullable because server-side apply turns {} into null when it
// removes an object's last field.

// WorkspaceParameters say what to run, and how.
// +kubebuilder:validation:XValidation:rule="!has(self.pullRequests) || has(self.source.git)",message="pullRequests needs source.git, which names the repository"
// +kubebuilder:validation:XValidation:rule="!has(self.hcp) || !has(self.hcp.autoApply) || !self.hcp.autoApply || has(self.source.vcs)",message="hcp.autoApply needs source.vcs: with any other source, approval says which plans are applied"
// +kubebuilder:validation:XValidation:rule="!has(self.hcp) || !has(self.approval) || self.approval == 'Auto' || !(has(self.hcp.autoApply) && self.hcp.autoApply || has(self.hcp.autoApplyRunTrigger) && self.hcp.autoApplyRunTrigger)",message="with hcp.autoApply or hcp.autoApplyRunTrigger, HCP Terraform applies plans that nobody has approved: remove them, or set approval to Auto"
type WorkspaceParameters struct {
	// Source of the root module.
	Source Source `json:"source"`

	// ModuleCredentials are for the hosts of private child modules and Terraform
	// providers. The source's own secretRef already serves the source's host.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	ModuleCredentials []ModuleCredential `json:"moduleCredentials,omitempty"`

	// Vars are input variables of any type. They win over varsFrom.
	// +optional
	// +nullable
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Vars map[string]extv1.JSON `json:"vars,omitempty"`

	// VarsFrom reads input variables from elsewhere. Later entries win.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	VarsFrom []VarSource `json:"varsFrom,omitempty"`

	// Env is added to the ProviderConfig's environment.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	Env []EnvVar `json:"env,omitempty"`

	// Backend says where the state lives. The default is the module's own
	// backend, or else the provider's store.
	// +optional
	// +nullable
	Backend *Backend `json:"backend,omitempty"`

	// Engine overrides the ProviderConfig's.
	// +optional
	// +nullable
	Engine *Engine `json:"engine,omitempty"`

	// Approval says which plans wait for the approve annotation: none (Auto, the
	// default), those that delete or replace something (Destructive), or all
	// that change anything (Manual).
	// +optional
	// +kubebuilder:validation:Enum=Auto;Destructive;Manual
	Approval string `json:"approval,omitempty"`

	// DestroyApproval says whether the destroy that follows the Workspace's
	// deletion waits for approval (Manual) or not (Auto, the default).
	// +optional
	// +kubebuilder:validation:Enum=Auto;Manual
	DestroyApproval string `json:"destroyApproval,omitempty"`

	// Drift says what to do about changes made outside the Workspace.
	// +optional
	// +nullable
	Drift *Drift `json:"drift,omitempty"`

	// Retry says how failed runs are repeated.
	// +optional
	// +nullable
	Retry *Retry `json:"retry,omitempty"`

	// HistoryLimit is how many ended runs are kept, with their plans and logs. The
	// default is 10.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	HistoryLimit int32 `json:"historyLimit,omitempty"`

	// Timeout interrupts a plan or an apply that takes longer. The default is 1h.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`

	// WaitForRun, when false, makes the Workspace Ready as soon as a run has
	// started, rather than when one has succeeded.
	// +optional
	WaitForRun *bool `json:"waitForRun,omitempty"`

	// DependsOn names Workspaces of this namespace that are applied before this
	// one, and destroyed after it.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	DependsOn []LocalRef `json:"dependsOn,omitempty"`

	// ShareOutputs says which other namespaces may read the outputs. The default
	// is none.
	// +optional
	// +nullable
	ShareOutputs *ShareOutputs `json:"shareOutputs,omitempty"`

	// PullRequests has each pull request that changes the module planned, and the plan
	// shown in it. It needs a git source.
	// +optional
	// +nullable
	PullRequests *PullRequests `json:"pullRequests,omitempty"`

	// HCP holds the settings of the remote workspace. Other executions ignore it.
	// +optional
	// +nullable
	HCP *HCPWorkspace `json:"hcp,omitempty"`
}

// A LocalRef names an object in the Workspace's namespace.
type LocalRef struct {
	// Name of the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// A VarSource gives variables. A whole Secret or ConfigMap gives one for each
// key that the module declares. A single key or an output needs a name.
// +kubebuilder:validation:ExactlyOneOf=secretRef;configMapRef;file;secretKeyRef;configMapKeyRef;outputRef
// +kubebuilder:validation:XValidation:rule="has(self.name) == (has(self.secretKeyRef) || has(self.configMapKeyRef) || has(self.outputRef))",message="name is needed with secretKeyRef, configMapKeyRef and outputRef, and with nothing else"
type VarSource struct {
	// SecretRef reads each key of a Secret as a variable.
	// +optional
	SecretRef *ObjectRef `json:"secretRef,omitempty"`

	// ConfigMapRef reads each key of a ConfigMap as a variable.
	// +optional
	ConfigMapRef *ObjectRef `json:"configMapRef,omitempty"`

	// File reads a variables file, in HCL or JSON.
	// +optional
	File *KeySource `json:"file,omitempty"`

	// Name of the one variable to set.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// SecretKeyRef reads the variable from a key of a Secret.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`

	// ConfigMapKeyRef reads the variable from a key of a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`

	// OutputRef reads the variable from another Workspace's output, and makes
	// this Workspace depend on that one.
	// +optional
	OutputRef *OutputRef `json:"outputRef,omitempty"`
}

// ShareOutputs lets other namespaces read a Workspace's outputs.
type ShareOutputs struct {
	// Namespaces whose objects may read the outputs, sensitive ones included.
	// Each is a whole name, and no pattern.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespaces []string `json:"namespaces,omitempty"`
}

// An OutputRef names an output of a Workspace.
type OutputRef struct {
	// Namespace of the Workspace, which must allow that with shareOutputs. The
	// default is this object's own.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Workspace that has the output.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Workspace string `json:"workspace"`

	// Output to read.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Output string `json:"output"`
}

// A Backend holds a Workspace's state.
type Backend struct {
	// Type of the backend, such as pg or s3. It takes the place of the module's
	// backend block. Without it, the settings complete that block.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9_]{0,62}$`
	Type string `json:"type,omitempty"`

	// Workspace is the named workspace of the backend that holds the state. It
	// must exist. The default is the one named default.
	// +optional
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$`
	Workspace string `json:"workspace,omitempty"`

	Settings `json:",inline"`
}

// Drift says how a Workspace is compared with the real world.
type Drift struct {
	// Policy is Correct (the default), Detect or Off.
	// +optional
	// +kubebuilder:validation:Enum=Correct;Detect;Off
	Policy string `json:"policy,omitempty"`

	// Interval between checks. The default is 10m, and 24h with HCP execution. One
	// under 3s is raised to that.
	// +optional
	Interval Duration `json:"interval,omitempty"`
}

// Retry says how failed runs are repeated. A changed input runs at once.
type Retry struct {
	// Attempts is how many runs, the first included, the same inputs get. The
	// default is no limit. A destroy never has one.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Attempts int32 `json:"attempts,omitempty"`

	// BackoffMin is the pause after the first failure. The default is 10s.
	// +optional
	BackoffMin Duration `json:"backoffMin,omitempty"`

	// BackoffMax is where the pause stops doubling. The default is 10m.
	// +optional
	BackoffMax Duration `json:"backoffMax,omitempty"`
}

// WorkspaceSpec is the desired state of a Workspace.
type WorkspaceSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider says what to run, and how.
	ForProvider WorkspaceParameters `json:"forProvider"`
}

// A Workspace runs a whole Terraform or OpenTofu module, and destroys what the
// module made when it is deleted.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed,terraplane}
// +kubebuilder:printcolumn:name="SYNCED",type=string,JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="PHASE",type=string,JSONPath=".status.atProvider.run.phase"
// +kubebuilder:printcolumn:name="ADD",type=integer,JSONPath=".status.atProvider.run.changes.add"
// +kubebuilder:printcolumn:name="CHANGE",type=integer,JSONPath=".status.atProvider.run.changes.change"
// +kubebuilder:printcolumn:name="DESTROY",type=integer,JSONPath=".status.atProvider.run.changes.destroy"
// +kubebuilder:printcolumn:name="PLAN",type=string,JSONPath=".status.atProvider.run.planID"
// +kubebuilder:printcolumn:name="DRIFTED",type=string,JSONPath=".status.conditions[?(@.type=='Drifted')].status"
// +kubebuilder:printcolumn:name="REVISION",type=string,JSONPath=".status.atProvider.sourceRevision",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type Workspace struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorkspaceSpec `json:"spec"`

	// Without the default, kstatus would take a new object to be current.

	// +kubebuilder:default={observedGeneration:-1}
	Status WorkspaceStatus `json:"status,omitempty"`
}

// WorkspaceList is a list of Workspaces.
//
// +kubebuilder:object:root=true
type WorkspaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Workspace `json:"items"`
}
