package hcp

import (
	"context"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// allowedAutoApply says which kinds of auto-apply may be on now. A destroy asks for none itself,
// since it has the stored settings if the token's Secret was deleted before the Workspace.
func (s *session) allowedAutoApply() snapshot.AutoApply {
	if s.spec.Settings.AutoApply.Suspended || s.destroying() {
		return snapshot.AutoApply{}
	}
	return s.spec.Settings.AutoApply
}

// mustStopAutoApply judges the workspace as it was last seen.
func (s *session) mustStopAutoApply() bool {
	on, allowed := s.Remote.AutoApply, s.allowedAutoApply()
	mayWrite := s.Remote.Owned && (s.writes() || s.spec.Settings.AutoApply.Suspended)
	return mayWrite && (on.Pushes && !allowed.Pushes || on.RunTriggers && !allowed.RunTriggers)
}

// stopAutoApply turns off the auto-apply that may not be on. It has a request of its own, and
// goes first, so that neither a missing input nor another setting that is refused lets
// HCP Terraform go on applying plans that should be held.
func (s *session) stopAutoApply(ctx context.Context, ws *tfe.Workspace) error {
	if !s.mustStopAutoApply() || s.otherOwner(ws) != "" {
		return nil
	}
	allowed := s.allowedAutoApply()
	updated, err := s.api.Workspaces.UpdateByID(ctx, ws.ID, tfe.WorkspaceUpdateOptions{
		AutoApply: new(ws.AutoApply && allowed.Pushes), AutoApplyRunTrigger: new(ws.AutoApplyRunTrigger && allowed.RunTriggers),
	})
	if err != nil {
		return failed(err, "turn auto-apply off in workspace %s", ws.Name)
	}
	s.found(updated)
	ws.AutoApply, ws.AutoApplyRunTrigger = updated.AutoApply, updated.AutoApplyRunTrigger
	return nil
}

// stopAutoApplyDuringRun does not wait for the next sync, since a run can be queued for days and
// other runs pass a drift check. A failure must not keep the run from being followed: the next
// step tries again, and the next sync reports it.
func (s *session) stopAutoApplyDuringRun(ctx context.Context) {
	if !s.mustStopAutoApply() {
		return
	}
	if ws, err := s.read(ctx); err == nil {
		_ = s.stopAutoApply(ctx, ws)
	}
}
