package snapshot

// TeamAccess is what one team may do in the remote workspace.
type TeamAccess struct {
	Team   HCPRef `json:"team"`
	Access string `json:"access"`

	// Custom is zero unless Access is custom, and then has every permission.
	Custom Permissions `json:"custom,omitzero"`
}

// Permissions are a team's custom ones.
type Permissions struct {
	Runs             string `json:"runs"`
	Variables        string `json:"variables"`
	StateVersions    string `json:"stateVersions"`
	SentinelMocks    string `json:"sentinelMocks"`
	WorkspaceLocking bool   `json:"workspaceLocking,omitempty"`
	RunTasks         bool   `json:"runTasks,omitempty"`
}

// A RunTask is one of the organization's, as the remote workspace calls it.
type RunTask struct {
	Task             HCPRef   `json:"task"`
	EnforcementLevel string   `json:"enforcementLevel"`
	Stages           []string `json:"stages"`
}

// A Notification is one that HCP Terraform sends. Its URL and its Token are secrets.
type Notification struct {
	Name           string   `json:"name"`
	Type           string   `json:"type"`
	Enabled        bool     `json:"enabled,omitempty"`
	Triggers       []string `json:"triggers,omitempty"`
	URL            string   `json:"url,omitempty"`
	Token          string   `json:"token,omitempty"`
	EmailUsers     []string `json:"emailUsers,omitempty"`
	EmailAddresses []string `json:"emailAddresses,omitempty"`

	// Problem is why the URL or the token could not be read. The notification is then left as it is.
	Problem string `json:"problem,omitempty"`
}

// AutoApply says which runs HCP Terraform applies without asking Terraplane.
type AutoApply struct {
	Pushes      bool `json:"pushes,omitempty"`
	RunTriggers bool `json:"runTriggers,omitempty"`

	// Suspended is true while something must hold plans, and neither may be on.
	Suspended bool `json:"suspended,omitempty"`
}

// WantsAutoApply reports whether the Workspace asks HCP Terraform to apply some runs by itself.
func (s *Snapshot) WantsAutoApply() bool {
	return s.HCP != nil && (s.HCP.Settings.AutoApply.Pushes || s.HCP.Settings.AutoApply.RunTriggers)
}

// WithAutoApplySuspended returns a copy of s, which must have HCP, that turns auto-apply off.
func (s *Snapshot) WithAutoApplySuspended() *Snapshot {
	out, hcp := *s, *s.HCP
	out.HCP, hcp.Settings.AutoApply.Suspended = &hcp, true
	return &out
}
