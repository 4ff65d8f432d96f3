package v1alpha1

// ExecutionHCP runs Workspaces on HCP Terraform or Terraform Enterprise.
const ExecutionHCP Execution = "HCP"

// MaxHCPVariableDescription is how many characters an entry of variableDescriptions may have.
// HCP Terraform takes 512, and Terraplane adds a sentence of its own.
const MaxHCPVariableDescription = 450

// HCPConfig says how to reach HCP Terraform or Terraform Enterprise.
type HCPConfig struct {
	// Address is https://host or https://host:port. The default is HCP
	// Terraform's, https://app.terraform.io.
	// +optional
	// +kubebuilder:validation:Pattern=`^https?://[^/?#@\s]+/?$`
	// +kubebuilder:validation:MaxLength=512
	Address string `json:"address,omitempty"`

	// Organization that holds the workspaces.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]{1,255}$`
	Organization string `json:"organization"`

	// TokenSecretRef selects a team's or a user's API token. An organization's
	// token cannot start runs.
	TokenSecretRef KeyRef `json:"tokenSecretRef"`

	// CABundle holds certificates to trust beside the system's, in PEM.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	CABundle string `json:"caBundle,omitempty"`

	// RequestsPerMinute limits what this provider sends with the token. The
	// default is 1200. HCP Terraform allows each user 1800, over all clusters.
	// +optional
	// +kubebuilder:validation:Minimum=6
	RequestsPerMinute int32 `json:"requestsPerMinute,omitempty"`

	// ConcurrentDriftChecks limits how many drift checks this provider runs at once
	// in the organization. The default is 2.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ConcurrentDriftChecks int32 `json:"concurrentDriftChecks,omitempty"`
}

// HCPWorkspace holds the settings of a Workspace's remote workspace. One that is
// left out is left as it is there.
// +kubebuilder:validation:XValidation:rule="has(self.agentPool) == (has(self.executionMode) && self.executionMode == 'agent')",message="agentPool is needed with executionMode agent, and with nothing else"
// +kubebuilder:validation:XValidation:rule="!has(self.triggerPatterns) || !has(self.triggerPrefixes)",message="a workspace has triggerPatterns or triggerPrefixes, and not both"
// +kubebuilder:validation:XValidation:rule="!has(self.fileTriggers) || self.fileTriggers || !has(self.triggerPatterns) && !has(self.triggerPrefixes)",message="with fileTriggers false every push starts a run: remove it, or remove triggerPatterns and triggerPrefixes"
type HCPWorkspace struct {
	// Name of the remote workspace. The default is made of the Workspace's
	// namespace and external name. Changing it renames the remote workspace.
	// +optional
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-]{1,90}$`
	Name string `json:"name,omitempty"`

	// Adopt names a remote workspace that exists, to manage as if this Workspace
	// had created it. Deleting the Workspace then destroys and deletes it too.
	// +optional
	Adopt *HCPRef `json:"adopt,omitempty"`

	// Project that holds the remote workspace.
	// +optional
	Project *HCPRef `json:"project,omitempty"`

	// WorkingDirectory is the root module's directory in what is uploaded, or in
	// the repository. The default is source.path.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	WorkingDirectory string `json:"workingDirectory,omitempty"`

	// ExecutionMode is remote or agent.
	// +optional
	// +kubebuilder:validation:Enum=remote;agent
	ExecutionMode string `json:"executionMode,omitempty"`

	// AgentPool runs the plans and applies when executionMode is agent.
	// +optional
	AgentPool *HCPRef `json:"agentPool,omitempty"`

	// Tags of the remote workspace. Those that others add are left alone.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([A-Za-z0-9:_-]{0,253}[A-Za-z0-9])?$`
	Tags []string `json:"tags,omitempty"`

	// Description of the remote workspace.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Description string `json:"description,omitempty"`

	// HCLVars are input variables whose values are HCL expressions, which the
	// remote engine evaluates. They win over vars and varsFrom.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	HCLVars map[string]string `json:"hclVars,omitempty"`

	// HCLVarsFrom reads more such expressions from Secrets and ConfigMaps. They win
	// over hclVars.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	HCLVarsFrom []HCLVarSource `json:"hclVarsFrom,omitempty"`

	// VariableDescriptions are shown beside the input and environment variables of
	// these names. Each has up to 450 characters.
	// +optional
	// +kubebuilder:validation:MaxProperties=512
	VariableDescriptions map[string]string `json:"variableDescriptions,omitempty"`

	// SensitiveVars names input variables to make sensitive, beside those that
	// come from Secrets or that the module declares so.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=256
	SensitiveVars []string `json:"sensitiveVars,omitempty"`

	// VariableSets are attached before each run, and a change to this list starts one.
	// Those that others attach are left alone.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	VariableSets []HCPRef `json:"variableSets,omitempty"`

	// SSHKey is the organization's key with which runs clone private modules.
	// +optional
	SSHKey *HCPRef `json:"sshKey,omitempty"`

	// TeamAccess says what teams may do. The access of other teams is left alone.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	TeamAccess []HCPTeamAccess `json:"teamAccess,omitempty"`

	// AutoApply has HCP Terraform apply the runs that pushes and people start. It needs
	// source.vcs and approval Auto, and is kept off while a Policy covers the Workspace.
	// Leaving it out turns it off.
	// +optional
	AutoApply bool `json:"autoApply,omitempty"`

	// AutoApplyRunTrigger is autoApply for the runs that run triggers start. It works
	// with any source.
	// +optional
	AutoApplyRunTrigger bool `json:"autoApplyRunTrigger,omitempty"`

	// AllowDestroyPlan, when false, forbids every destroy, also that of a deletion.
	// +optional
	AllowDestroyPlan *bool `json:"allowDestroyPlan,omitempty"`

	// SpeculativePlans says whether HCP Terraform plans the pull requests of source.vcs.
	// +optional
	SpeculativePlans *bool `json:"speculativePlans,omitempty"`

	// FileTriggers, when false, has every push start a run, whichever files it changes.
	// +optional
	FileTriggers *bool `json:"fileTriggers,omitempty"`

	// TriggerPatterns are globs from the repository's root. Only a push that changes a
	// matching file starts a run.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	TriggerPatterns []string `json:"triggerPatterns,omitempty"`

	// TriggerPrefixes are directories. Only a push that changes one of them, or the
	// working directory, starts a run.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	TriggerPrefixes []string `json:"triggerPrefixes,omitempty"`

	// RunTriggers are remote workspaces whose applies start a run in this one. Those
	// that others add are left alone.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	RunTriggers []HCPRef `json:"runTriggers,omitempty"`

	// RunTasks are attached before each run. Those that others attach are left alone.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	RunTasks []HCPRunTask `json:"runTasks,omitempty"`

	// RemoteStateSharing says which remote workspaces may read the state.
	// +optional
	// +nullable
	RemoteStateSharing *HCPStateSharing `json:"remoteStateSharing,omitempty"`

	// Notifications that HCP Terraform sends. Those that others add are left alone.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=20
	Notifications []HCPNotification `json:"notifications,omitempty"`
}

// An HCLVarSource gives one input variable whose value is an HCL expression.
// +kubebuilder:validation:ExactlyOneOf=secretKeyRef;configMapKeyRef
type HCLVarSource struct {
	// Name of the variable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// SecretKeyRef reads it from a key of a Secret, and makes the variable sensitive.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`

	// ConfigMapKeyRef reads it from a key of a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`
}

// An HCPRef names something in the organization.
// +kubebuilder:validation:ExactlyOneOf=name;id
type HCPRef struct {
	// Name that it has there.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name,omitempty"`

	// ID that it has there, such as ws-SihZTyXKfNXUWuUa.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z]+-[A-Za-z0-9]{1,64}$`
	ID string `json:"id,omitempty"`
}

// A VCSSource is a repository that HCP Terraform fetches by itself. An empty one
// keeps the connection that an adopted workspace has.
// +kubebuilder:validation:AtMostOneOf=oauthTokenID;githubAppInstallationID
// +kubebuilder:validation:XValidation:rule="has(self.repository) == (has(self.oauthTokenID) || has(self.githubAppInstallationID))",message="repository needs oauthTokenID or githubAppInstallationID, and they need it"
// +kubebuilder:validation:XValidation:rule="has(self.repository) || !has(self.branch)",message="branch needs repository"
type VCSSource struct {
	// Repository as the VCS provider names it, such as acme/infra.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Repository string `json:"repository,omitempty"`

	// Branch to follow. The default is the repository's default branch.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Branch string `json:"branch,omitempty"`

	// OAuthTokenID names the organization's connection to the VCS provider.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	OAuthTokenID string `json:"oauthTokenID,omitempty"`

	// GitHubAppInstallationID names an installation of the GitHub App instead.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	GitHubAppInstallationID string `json:"githubAppInstallationID,omitempty"`
}

// A RemoteWorkspace is a Workspace's counterpart on HCP Terraform.
type RemoteWorkspace struct {
	// ID that it has there.
	ID string `json:"id"`

	// URL of its page.
	// +optional
	URL string `json:"url,omitempty"`
}

// A RemoteRun is a run's counterpart on HCP Terraform.
type RemoteRun struct {
	// ID that it has there.
	ID string `json:"id"`

	// Status that it was last seen in, in HCP Terraform's own words.
	// +optional
	Status string `json:"status,omitempty"`

	// ConfigurationVersionID names the code that it ran.
	// +optional
	ConfigurationVersionID string `json:"configurationVersionID,omitempty"`

	// URL of its page.
	// +optional
	URL string `json:"url,omitempty"`
}
