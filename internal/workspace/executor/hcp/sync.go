package hcp

import (
	"context"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

// sync keeps the remote workspace in line. When nothing has changed it takes two
// requests: one for the workspace, and one for its variables. A workspace that
// names no state version takes a third, and now and then each list of attachments takes one.
func (s *session) sync(ctx context.Context, found *run.Sync) error {
	ws, err := s.workspace(ctx, false)
	if err != nil {
		return err
	}
	if err := s.stopAutoApply(ctx, ws); err != nil {
		return err
	}
	if err := s.unlock(ctx); err != nil {
		return err
	}
	if err := s.discardRuns(ctx, s.req.Run.ID); err != nil {
		return err
	}
	if err := s.followAwaiting(ctx, ws, found); err != nil {
		return err
	}
	if found.External, err = s.followOthers(ctx, ws); err != nil {
		return err
	}
	if found.External != nil && found.External.Phase.Final() {
		// It may have written its state since the workspace was read.
		if ws, err = s.read(ctx); err != nil {
			return err
		}
	}
	if err := s.copyState(ctx, ws); err != nil {
		return err
	}
	found.HasResources = s.Remote.Owned && !s.Remote.AdoptionPending && s.hasResources(ws)
	if !s.req.MayChange {
		return nil
	}
	if err := s.syncSettings(ctx, ws); err != nil {
		return err
	}
	if err := s.syncAttachments(ctx, ws); err != nil {
		return err
	}
	_, found.RetryAt = s.attachmentProblems()
	return s.syncSSHKey(ctx, ws)
}

// followAwaiting finds out what a person did to the plan that awaits approval.
func (s *session) followAwaiting(ctx context.Context, ws *tfe.Workspace, found *run.Sync) (err error) {
	if s.req.Run.Phase != run.AwaitingApproval {
		return nil
	}
	t, r := s.findRun(s.req.Run.ID), ws.CurrentRun
	switch {
	case t == nil:
		err = errRunGone
	case r != nil && r.ID == t.ID:
		s.observe(t, r)
	default:
		r, err = s.readRun(ctx, t)
	}
	if errors.Is(err, errRunGone) {
		found.Discarded = true
		return nil
	}
	if err != nil {
		return err
	}
	found.Confirmed = confirmed(r)
	found.Discarded = !found.Confirmed && ended(r.Status)
	return nil
}
