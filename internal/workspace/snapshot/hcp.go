package snapshot

import (
	"slices"
	"strings"
)

// ExecutionHCP is the Execution of a snapshot that has HCP.
const ExecutionHCP = "HCP"

// HCP is what a run on HCP Terraform needs beside the module and its inputs.
// The module's Dir is the remote working directory.
type HCP struct {
	Address      string `json:"address"`
	Organization string `json:"organization"`

	// VCS is nil when the module is uploaded.
	VCS *VCS `json:"vcs,omitempty"`

	// Expressions are the variables that are given as HCL.
	Expressions map[string]string `json:"expressions,omitempty"`

	// VariableSets are an input, since they can hold the credentials of another account.
	VariableSets []HCPRef `json:"variableSets,omitempty"`

	// A change to these two starts no run.
	Access   HCPAccess   `json:"access"`
	Settings HCPSettings `json:"settings"`
}

// HCPAccess is the means of reaching an address.
type HCPAccess struct {
	Token             string `json:"token"`
	CABundle          string `json:"caBundle,omitempty"`
	RequestsPerMinute int    `json:"requestsPerMinute,omitempty"`
	ConcurrentChecks  int    `json:"concurrentChecks,omitempty"`
}

// HCPSettings are those of the remote workspace. An empty one is left as it is.
type HCPSettings struct {
	// DefaultName is for a new workspace that has no Name.
	Name        string `json:"name,omitempty"`
	DefaultName string `json:"defaultName"`

	Adopt         HCPRef   `json:"adopt,omitzero"`
	Project       HCPRef   `json:"project,omitzero"`
	ExecutionMode string   `json:"executionMode,omitempty"`
	AgentPool     HCPRef   `json:"agentPool,omitzero"`
	Tags          []string `json:"tags,omitempty"`
	Description   string   `json:"description,omitempty"`

	// Sensitive names the variables that the spec makes so.
	Sensitive []string `json:"sensitive,omitempty"`

	VariableDescriptions map[string]string `json:"variableDescriptions,omitempty"`
	SSHKey               HCPRef            `json:"sshKey,omitzero"`
	AllowDestroyPlan     *bool             `json:"allowDestroyPlan,omitempty"`
	GlobalRemoteState    *bool             `json:"globalRemoteState,omitempty"`

	// These say which runs HCP Terraform starts and applies by itself. An empty AutoApply
	// turns that off.
	AutoApply        AutoApply `json:"autoApply,omitzero"`
	SpeculativePlans *bool     `json:"speculativePlans,omitempty"`
	FileTriggers     *bool     `json:"fileTriggers,omitempty"`
	TriggerPatterns  []string  `json:"triggerPatterns,omitempty"`
	TriggerPrefixes  []string  `json:"triggerPrefixes,omitempty"`

	// An entry that is dropped from one of these lists is removed there.
	TeamAccess     []TeamAccess   `json:"teamAccess,omitempty"`
	RunTriggers    []HCPRef       `json:"runTriggers,omitempty"`
	RunTasks       []RunTask      `json:"runTasks,omitempty"`
	StateConsumers []HCPRef       `json:"stateConsumers,omitempty"`
	Notifications  []Notification `json:"notifications,omitempty"`
}

// An HCPRef has a name or an ID, or is empty.
type HCPRef struct {
	Name string `json:"name,omitempty"`
	ID   string `json:"id,omitempty"`
}

// A VCS is a repository that HCP Terraform fetches. An empty one is whichever
// the workspace has.
type VCS struct {
	Repository              string `json:"repository,omitempty"`
	Branch                  string `json:"branch,omitempty"`
	OAuthTokenID            string `json:"oauthTokenID,omitempty"`
	GitHubAppInstallationID string `json:"githubAppInstallationID,omitempty"`
}

// FromVCS reports whether the module is one that only HCP Terraform sees.
func (s *Snapshot) FromVCS() bool { return s.HCP != nil && s.HCP.VCS != nil }

// Sensitive reports whether a variable's value must be hidden.
func (s *Snapshot) Sensitive(variable string) bool {
	return slices.Contains(s.SecretVariables, variable) || s.Module.Variables[variable].Sensitive ||
		s.HCP != nil && slices.Contains(s.HCP.Settings.Sensitive, variable)
}

// withExecutor adds to a digest's parts those of the Job or HCP executor.
func (s *Snapshot) withExecutor(parts []any) []any {
	if s.Execution != "" {
		parts = append(parts, s.Execution)
	}
	if s.Job != nil {
		parts = append(parts, s.Job.Identity)
	}
	if h := s.HCP; h != nil {
		parts = append(parts, h.Address, h.Organization, h.VCS, h.Expressions)
	}
	return parts
}

func (s *Snapshot) variableSets() []HCPRef {
	if s.HCP == nil {
		return nil
	}
	return s.HCP.VariableSets
}

// AccessDigest changes with the means of reaching the remote workspace, and when auto-apply
// is suspended: both count even while other inputs are missing. It is empty if the snapshot
// has no such means.
func (s *Snapshot) AccessDigest() string {
	if s.HCP == nil || s.HCP.Access.Token == "" {
		return ""
	}
	if s.HCP.Settings.AutoApply.Suspended {
		return Sum([]any{s.HCP.Access, s.HCP.Settings.AutoApply})
	}
	return Sum(s.HCP.Access)
}

// SettingsDigest changes with all that must be brought in line in the remote
// workspace but starts no run. It is empty if AccessDigest is.
func (s *Snapshot) SettingsDigest() string {
	if s.AccessDigest() == "" {
		return ""
	}
	return Sum([]any{s.HCP.Access, s.HCP.Settings, s.SecretVariables, s.Secrets})
}

// SamePlace reports whether two snapshots run in one organization of one server.
func (s *Snapshot) SamePlace(other *Snapshot) bool {
	return s.HCP != nil && other.HCP != nil && s.HCP.Address == other.HCP.Address && strings.EqualFold(s.HCP.Organization, other.HCP.Organization)
}

// WithAccess returns s with live's means of reaching a remote executor, if it
// has them, and with the settings that start no run, so that none is set back.
// A token that is meant for another place is never taken.
func (s *Snapshot) WithAccess(live *Snapshot) *Snapshot {
	if !s.SamePlace(live) || live.HCP.Access.Token == "" {
		return s
	}
	out, hcp := *s, *s.HCP
	out.HCP, hcp.Access, hcp.Settings = &hcp, live.HCP.Access, live.HCP.Settings
	hcp.Settings.Sensitive = s.HCP.Settings.Sensitive // They go with the values.
	if !slices.Contains(s.Secrets, hcp.Access.Token) {
		out.Secrets = slices.Concat(s.Secrets, []string{hcp.Access.Token})
	}
	return &out
}
