package v1alpha1

// HCPTeamAccess is what one team may do in the remote workspace.
// +kubebuilder:validation:XValidation:rule="!has(self.custom) || self.access == 'custom'",message="custom needs access: custom"
type HCPTeamAccess struct {
	// Team that gets the access.
	Team HCPRef `json:"team"`

	// Access is one of the fixed sets of permissions, or custom.
	// +kubebuilder:validation:Enum=read;plan;write;admin;custom
	Access string `json:"access"`

	// Custom holds the permissions when access is custom.
	// +optional
	// +nullable
	Custom *HCPPermissions `json:"custom,omitempty"`
}

// HCPPermissions are a team's custom permissions. One that is left out is the least.
type HCPPermissions struct {
	// Runs is read, plan or apply.
	// +optional
	// +kubebuilder:validation:Enum=read;plan;apply
	Runs string `json:"runs,omitempty"`

	// Variables is none, read or write.
	// +optional
	// +kubebuilder:validation:Enum=none;read;write
	Variables string `json:"variables,omitempty"`

	// StateVersions is none, read-outputs, read or write.
	// +optional
	// +kubebuilder:validation:Enum=none;read-outputs;read;write
	StateVersions string `json:"stateVersions,omitempty"`

	// SentinelMocks is none or read.
	// +optional
	// +kubebuilder:validation:Enum=none;read
	SentinelMocks string `json:"sentinelMocks,omitempty"`

	// WorkspaceLocking lets the team lock and unlock the remote workspace.
	// +optional
	WorkspaceLocking bool `json:"workspaceLocking,omitempty"`

	// RunTasks lets the team manage the remote workspace's run tasks.
	// +optional
	RunTasks bool `json:"runTasks,omitempty"`
}

// An HCPRunTask has each run call one of the organization's run tasks.
type HCPRunTask struct {
	// Task to call.
	Task HCPRef `json:"task"`

	// EnforcementLevel is advisory (the default), or mandatory if a failure stops the run.
	// +optional
	// +kubebuilder:validation:Enum=advisory;mandatory
	EnforcementLevel string `json:"enforcementLevel,omitempty"`

	// Stages in which it is called. The default is post_plan.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:Enum=pre_plan;post_plan;pre_apply;post_apply
	Stages []string `json:"stages,omitempty"`
}

// HCPStateSharing says which of the organization's workspaces may read the state.
// +kubebuilder:validation:XValidation:rule="!(has(self.allWorkspaces) && self.allWorkspaces && has(self.workspaces) && size(self.workspaces) > 0)",message="allWorkspaces already includes every workspace: remove it, or remove workspaces"
type HCPStateSharing struct {
	// AllWorkspaces lets every one read it.
	// +optional
	AllWorkspaces bool `json:"allWorkspaces,omitempty"`

	// Workspaces that may read it. Those that others add are left alone.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	Workspaces []HCPRef `json:"workspaces,omitempty"`
}

// An HCPNotification has HCP Terraform tell a destination of the remote workspace's runs.
// +kubebuilder:validation:XValidation:rule="has(self.urlSecretRef) == (self.type != 'email')",message="urlSecretRef is needed with every type but email, and not with that"
// +kubebuilder:validation:XValidation:rule="!has(self.tokenSecretRef) || self.type == 'generic'",message="tokenSecretRef needs the type generic"
// +kubebuilder:validation:XValidation:rule="self.type == 'email' || !has(self.emailUsers) && !has(self.emailAddresses)",message="emailUsers and emailAddresses need the type email"
type HCPNotification struct {
	// Name of the notification. One that already has this name and type is taken over.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Name string `json:"name"`

	// Type of the destination.
	// +kubebuilder:validation:Enum=generic;slack;microsoft-teams;email
	Type string `json:"type"`

	// Enabled is true by default.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Triggers are the events to tell of.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=9
	// +kubebuilder:validation:items:Enum="run:created";"run:planning";"run:needs_attention";"run:applying";"run:completed";"run:errored";"assessment:drifted";"assessment:check_failure";"assessment:failed"
	Triggers []string `json:"triggers,omitempty"`

	// URLSecretRef selects the destination's URL.
	// +optional
	URLSecretRef *KeyRef `json:"urlSecretRef,omitempty"`

	// TokenSecretRef selects the key with which a generic notification is signed.
	// +optional
	TokenSecretRef *KeyRef `json:"tokenSecretRef,omitempty"`

	// EmailUsers are the email addresses of members of the organization.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=254
	EmailUsers []string `json:"emailUsers,omitempty"`

	// EmailAddresses are any others. Only Terraform Enterprise takes them.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=254
	EmailAddresses []string `json:"emailAddresses,omitempty"`
}
