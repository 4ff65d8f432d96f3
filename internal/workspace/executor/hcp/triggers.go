package hcp

import (
	"context"
	"slices"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// changeTriggers adds to update the settings that say which runs HCP Terraform starts and
// applies by itself.
func changeTriggers(settings snapshot.HCPSettings, ws *tfe.Workspace, update *tfe.WorkspaceUpdateOptions) {
	auto := settings.AutoApply
	update.AutoApply = ifSet(new(auto.Pushes && !auto.Suspended), ws.AutoApply)
	update.AutoApplyRunTrigger = ifSet(new(auto.RunTriggers && !auto.Suspended), ws.AutoApplyRunTrigger)
	update.SpeculativeEnabled = ifSet(settings.SpeculativePlans, ws.SpeculativeEnabled)
	update.FileTriggersEnabled = ifSet(settings.FileTriggers, ws.FileTriggersEnabled)

	patterns, prefixes := settings.TriggerPatterns, settings.TriggerPrefixes
	if len(patterns)+len(prefixes) == 0 {
		return
	}
	update.FileTriggersEnabled = ifSet(new(true), ws.FileTriggersEnabled)
	if !slices.Equal(patterns, ws.TriggerPatterns) || !slices.Equal(prefixes, ws.TriggerPrefixes) {
		// A workspace cannot have both, so the other list is emptied in the same request.
		update.TriggerPatterns, update.TriggerPrefixes = converted[string](patterns), converted[string](prefixes)
	}
}

// suspendAutoApply turns auto-apply off if it must be. It is the one setting that is written
// first, and even while the Workspace's inputs cannot be read, since HCP Terraform would
// otherwise go on applying plans that should be held.
func (s *session) suspendAutoApply(ctx context.Context, ws *tfe.Workspace) error {
	if !s.spec.Settings.AutoApply.Suspended || !s.Remote.Owned || s.otherOwner(ws) != "" || !ws.AutoApply && !ws.AutoApplyRunTrigger {
		return nil
	}
	if _, err := s.api.Workspaces.UpdateByID(ctx, ws.ID, tfe.WorkspaceUpdateOptions{AutoApply: new(false), AutoApplyRunTrigger: new(false)}); err != nil {
		return failed(err, "turn auto-apply off in workspace %s", ws.Name)
	}
	ws.AutoApply, ws.AutoApplyRunTrigger = false, false
	return nil
}

// ifSet returns want, unless it is nil or is there already.
func ifSet(want *bool, have bool) *bool {
	if want == nil || *want == have {
		return nil
	}
	return want
}
