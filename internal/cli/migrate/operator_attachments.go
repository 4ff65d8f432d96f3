package migrate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

const applyAuto = "auto"

// operatorAttachments are the fields of the operator's Workspace that name other things of
// the organization.
type operatorAttachments struct {
	VariableSets       []v1alpha1.HCPRef         `json:"variableSets"`
	SSHKey             *v1alpha1.HCPRef          `json:"sshKey"`
	RunTriggers        []v1alpha1.HCPRef         `json:"runTriggers"`
	RemoteStateSharing *v1alpha1.HCPStateSharing `json:"remoteStateSharing"`
	Notifications      []operatorNotification    `json:"notifications"`
	TeamAccess         []operatorTeamAccess      `json:"teamAccess"`
	RunTasks           []struct {
		v1alpha1.HCPRef
		EnforcementLevel string `json:"enforcementLevel"`
		Stage            string `json:"stage"`
	} `json:"runTasks"`
}

type operatorTeamAccess struct {
	Team   v1alpha1.HCPRef `json:"team"`
	Access string          `json:"access"`
	Custom struct {
		Runs             string `json:"runs"`
		Variables        string `json:"variables"`
		StateVersions    string `json:"stateVersions"`
		SentinelMocks    string `json:"sentinel"`
		WorkspaceLocking bool   `json:"workspaceLocking"`
		RunTasks         bool   `json:"runTasks"`
	} `json:"custom"`
}

type operatorNotification struct {
	Name           string   `json:"name"`
	Type           string   `json:"type"`
	Enabled        *bool    `json:"enabled"`
	Token          string   `json:"token"`
	URL            string   `json:"url"`
	Triggers       []string `json:"triggers"`
	EmailAddresses []string `json:"emailAddresses"`
	EmailUsers     []string `json:"emailUsers"`
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func (d *draft) convertOperatorAttachments(notes noteWriter, spec operatorAttachments) {
	hcp := d.spec.HCP
	hcp.VariableSets, hcp.SSHKey, hcp.RunTriggers, hcp.RemoteStateSharing = spec.VariableSets, spec.SSHKey, spec.RunTriggers, spec.RemoteStateSharing
	for i, a := range spec.TeamAccess {
		access, custom := v1alpha1.HCPTeamAccess{Team: a.Team, Access: a.Access}, v1alpha1.HCPPermissions(a.Custom)
		if a.Access == "custom" {
			access.Custom = &custom
		} else if grantsMoreThanDefaults(custom) {
			notes.notef(fmt.Sprintf("spec.teamAccess[%d].custom", i), "has no effect without access custom.")
		}
		hcp.TeamAccess = append(hcp.TeamAccess, access)
	}
	for _, t := range spec.RunTasks {
		task := v1alpha1.HCPRunTask{Task: t.HCPRef, EnforcementLevel: t.EnforcementLevel}
		if t.Stage != "" {
			task.Stages = []string{t.Stage}
		}
		hcp.RunTasks = append(hcp.RunTasks, task)
	}
	for i, n := range spec.Notifications {
		d.convertOperatorNotification(notes, i, n)
	}
}

// grantsMoreThanDefaults is false for the permissions that the operator's CRD fills in.
func grantsMoreThanDefaults(p v1alpha1.HCPPermissions) bool {
	grants := func(permission string) bool { return cmp.Or(permission, "none") != "none" }
	return cmp.Or(p.Runs, "read") != "read" || grants(p.Variables) || grants(p.StateVersions) || grants(p.SentinelMocks) || p.WorkspaceLocking || p.RunTasks
}

func (d *draft) convertOperatorNotification(notes noteWriter, i int, old operatorNotification) {
	field, hcp, email := fmt.Sprintf("spec.notifications[%d]", i), d.spec.HCP, old.Type == "email"
	switch {
	case email == (old.URL != ""), old.Token != "" && old.Type != "generic", !email && len(old.EmailUsers)+len(old.EmailAddresses) > 0:
		notes.notef(field, "its url, token or recipients do not suit its type, so it "+leftOnHCP)
		return
	case slices.ContainsFunc(hcp.Notifications, func(n v1alpha1.HCPNotification) bool { return n.Name == old.Name && n.Type == old.Type }):
		notes.notef(field, "has the name and type of an earlier one, so it is left out. Give it another name.")
		return
	}
	n := v1alpha1.HCPNotification{
		Name: old.Name, Type: old.Type, Enabled: old.Enabled, Triggers: sortedSet(old.Triggers),
		EmailUsers: sortedSet(old.EmailUsers), EmailAddresses: sortedSet(old.EmailAddresses),
	}
	// A notification's name may hold anything, and a Secret's key may not.
	if old.URL != "" {
		n.URLSecretRef = d.storeInSecret("notifications", fmt.Sprintf("url-%d", i), []byte(old.URL))
	}
	if old.Token != "" {
		n.TokenSecretRef = d.storeInSecret("notifications", fmt.Sprintf("token-%d", i), []byte(old.Token))
	}
	hcp.Notifications = append(hcp.Notifications, n)
}

// convertOperatorTriggers carries over which pushes start a run.
func (d *draft) convertOperatorTriggers(notes noteWriter, vcs *operatorVCS) {
	hcp := d.spec.HCP
	hcp.SpeculativePlans, hcp.FileTriggers = cmp.Or(vcs.SpeculativePlans, new(true)), new(vcs.EnableFileTriggers)
	for _, list := range []struct {
		field string
		from  []string
		to    *[]string
	}{{"triggerPatterns", vcs.TriggerPatterns, &hcp.TriggerPatterns}, {"triggerPrefixes", vcs.TriggerPrefixes, &hcp.TriggerPrefixes}} {
		switch {
		case len(list.from) == 0:
		case !vcs.EnableFileTriggers:
			notes.notef("spec.versionControl."+list.field, "has no effect without enableFileTriggers.")
		case len(hcp.TriggerPatterns) > 0:
			notes.notef("spec.versionControl."+list.field, "is left out, since a workspace cannot have both patterns and prefixes.")
		default:
			*list.to = list.from
		}
	}
}

// convertOperatorAutoApply needs approval Auto for either kind of auto-apply. The first plan with
// changes still waits, as it does in every Workspace that adopts with auto-apply.
func (d *draft) convertOperatorAutoApply(notes noteWriter, spec operatorWorkspaceSpec) {
	hcp, auto := d.spec.HCP, spec.ApplyMethod == applyAuto
	hcp.AutoApply = auto && d.spec.Source.VCS != nil && spec.VersionControl != nil
	hcp.AutoApplyRunTrigger = auto && spec.ApplyRunTrigger == applyAuto
	switch {
	case hcp.AutoApply || hcp.AutoApplyRunTrigger:
		d.spec.Approval = string(run.Auto)
		notes.notef("spec.applyMethod", "approval is Auto. The first plan still waits for approval if it has changes, and auto-apply is off until that run has succeeded.")
	case auto:
		notes.notef("spec.applyMethod", "approval starts as Manual. Set it to Auto once the plan is empty.")
	case spec.ApplyRunTrigger == applyAuto:
		notes.notef("spec.applyRunTrigger", "is turned off, since applyMethod manual becomes approval Manual, under which every plan waits for a person. To keep it, set approval to Auto and hcp.autoApplyRunTrigger to true.")
	}
}
