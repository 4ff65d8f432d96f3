package hcp

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

var errRunGone = errors.New("it no longer exists")

func (s *session) readRun(ctx context.Context, t *trackedRun) (*tfe.Run, error) {
	include := []tfe.RunIncludeOpt{tfe.RunPlan, tfe.RunApply}
	if s.spec.VCS != nil {
		include = append(include, tfe.RunConfigVerIngress)
	}
	r, err := s.api.Runs.ReadWithOptions(ctx, t.ID, &tfe.RunReadOptions{Include: include})
	if notFound(err) {
		return nil, cmp.Or(s.checkOrganization(ctx), errors.WithMessagef(errRunGone, "run %s, or its workspace, was deleted", t.ID))
	}
	if err != nil {
		return nil, failed(err, "read run %s", t.ID)
	}
	s.observe(t, r)
	return r, nil
}

func (s *session) observe(t *trackedRun, r *tfe.Run) {
	if t.Status != r.Status {
		t.Status, t.Changed = r.Status, time.Now()
	}
	if t.Local != s.req.Run.ID {
		return
	}
	last, seen := s.req.Report.Run, s.remote(r)
	if last.ID == seen.ID { // A workspace's current run comes without its commit.
		seen.Commit = cmp.Or(seen.Commit, last.Commit)
	}
	s.req.Report.Run = seen
}

func (s *session) remote(r *tfe.Run) run.RemoteRun {
	out := run.RemoteRun{ID: r.ID, Status: string(r.Status), URL: s.req.Report.WorkspaceURL + "/runs/" + url.PathEscape(r.ID)}
	if v := r.ConfigurationVersion; v != nil {
		out.ConfigurationVersion = v.ID
		if v.IngressAttributes != nil {
			out.Commit = v.IngressAttributes.CommitSHA
		}
	}
	return out
}

// await returns the waitError for a run that goes on, with a note of what it waits for.
func (s *session) await(ctx context.Context, t *trackedRun, r *tfe.Run) error {
	s.stopAutoApplyDuringRun(ctx)
	var note string
	var forPerson bool
	switch {
	case stageOf(r.Status) == stageOverride:
		note, forPerson = fmt.Sprintf("Run %s failed a policy or a task that can be overridden. Override it or discard the run, at its URL.", r.ID), true
	case stageOf(r.Status) == stageUnknown:
		note = fmt.Sprintf("Run %s is in the status %q, which this release does not know. Waiting for it to move on.", r.ID, r.Status)
	case r.Status == tfe.RunPlanQueued || r.Status == tfe.RunApplyQueued:
		// Other workspaces' runs decide how long this takes, so it must not use up the timeout.
		note, forPerson = "Queued until the organization, or its agent pool, has room for another run.", true
	case r.Status == tfe.RunPending && !t.PlanOnly:
		var err error
		if note, forPerson, err = s.queuedBehind(ctx, r); err != nil {
			return err
		}
	}
	wait := s.wait(pauseSince(t.Changed), note)
	wait.ForPerson = forPerson
	return wait
}

func (s *session) queuedBehind(ctx context.Context, r *tfe.Run) (note string, forPerson bool, err error) {
	ws, err := s.read(ctx)
	if err != nil {
		return "", false, err
	}
	external, err := s.followOthers(ctx, ws)
	if external != nil {
		s.req.Report.External = append(s.req.Report.External, *external)
	}
	switch ahead := ws.CurrentRun; {
	case err != nil || ahead != nil && ahead.ID == r.ID:
	case ahead != nil && needsPerson(ahead):
		return fmt.Sprintf("Queued behind run %s, which waits for a person to confirm or discard it.", ahead.ID), true, nil
	case ahead != nil && !ended(ahead.Status):
		return fmt.Sprintf("Queued behind run %s.", ahead.ID), false, nil
	case ws.Locked:
		return fmt.Sprintf("Queued until workspace %s is unlocked.", ws.Name), true, nil
	}
	return "", false, err
}

// stop asks a run to end. It never forces it to, which can lose the state.
func (s *session) stop(ctx context.Context, t *trackedRun, r *tfe.Run) error {
	if actions(r).IsForceCancelable {
		return s.wait(pauseSince(t.Changed), fmt.Sprintf("Run %s does not stop. An administrator can force-cancel it at its URL, which may lose state.", r.ID))
	}
	if time.Since(t.Stopped) > actionGrace {
		accepted, err := s.end(ctx, r)
		if err != nil {
			return err
		}
		if accepted {
			t.Stopped, t.Changed = time.Now(), time.Now()
		}
	}
	return s.wait(pauseSince(t.Changed), fmt.Sprintf("Stopping run %s.", r.ID))
}

// end discards or cancels a run. Between two stages a run allows neither.
func (s *session) end(ctx context.Context, r *tfe.Run) (accepted bool, err error) {
	comment := new("Ended by Terraplane")
	switch allowed := actions(r); {
	case allowed.IsDiscardable:
		err = s.api.Runs.Discard(ctx, r.ID, tfe.RunDiscardOptions{Comment: comment})
	case allowed.IsCancelable:
		err = s.api.Runs.Cancel(ctx, r.ID, tfe.RunCancelOptions{Comment: comment})
	default:
		return false, nil
	}
	switch {
	case conflict(err):
		return false, nil
	case notFound(err):
		return false, errors.Errorf("the token may not discard or cancel run %s: give it the permission to apply runs, or end the run there", r.ID)
	}
	return err == nil, failed(err, "end run %s", r.ID)
}

// discardRuns ends all of Terraplane's runs but keep, so that none blocks the workspace's queue.
func (s *session) discardRuns(ctx context.Context, keep string) error {
	for _, t := range slices.Clone(s.Runs) {
		if t.Local == keep {
			continue
		}
		if err := s.discardRun(ctx, t); err != nil && !errors.Is(err, errRunGone) {
			return err
		}
		s.Runs = slices.DeleteFunc(s.Runs, func(other *trackedRun) bool { return other == t })
	}
	return nil
}

func (s *session) discardRun(ctx context.Context, t *trackedRun) error {
	if t.ID == "" || t.PlanOnly {
		return nil
	}
	if !ended(t.Status) {
		r, err := s.readRun(ctx, t)
		switch {
		case err != nil:
			return err
		case confirmed(r):
			return nil // A person has confirmed it, so it is followed as an external run.
		case !ended(r.Status):
			if accepted, err := s.end(ctx, r); !accepted {
				return cmp.Or[error](err, s.wait(pauseSince(t.Changed), fmt.Sprintf("Waiting to discard run %s.", r.ID)))
			}
		}
	}
	s.markSeen(t.ID)
	return nil
}

// followOthers returns the current run if someone else started it and there may
// be news of it. The end of an earlier one goes to the Report.
func (s *session) followOthers(ctx context.Context, ws *tfe.Workspace) (*run.Run, error) {
	current := ws.CurrentRun
	if s.Following != "" && (current == nil || current.ID != s.Following) {
		earlier, err := s.readExternal(ctx, s.Following)
		if err != nil && !notFound(err) {
			return nil, err
		}
		s.Following = ""
		if earlier != nil {
			s.req.Report.External = append(s.req.Report.External, *earlier)
		}
	}
	switch {
	case current == nil || slices.Contains(s.Seen, current.ID) || slices.ContainsFunc(s.Runs, func(t *trackedRun) bool { return t.ID == current.ID }):
		return nil, nil
	case current.PlanOnly:
		return nil, nil // HCP Terraform never makes a speculative plan current, but another server might.
	case strings.HasSuffix(current.Message, s.messageSuffix()) && !confirmed(current) && s.Following != current.ID:
		// Terraplane created this run, but gave up searching for it after a lost reply.
		_, err := s.end(ctx, current)
		return nil, err
	}
	return s.readExternal(ctx, current.ID)
}

// externalChanges returns the API's counts for someone else's run, or nil. Nothing
// is decided on them, so its log and JSON plan are not read.
func (s *session) externalChanges(ctx context.Context, r *tfe.Run) (*run.Changes, error) {
	switch {
	case r.Plan == nil || !r.HasChanges && r.Status != tfe.RunPlannedAndFinished:
		return nil, nil
	case !r.HasChanges:
		return &run.Changes{}, nil
	}
	counts, err := s.readCounts(ctx, r.Plan.ID)
	switch {
	case err == nil:
		return &counts, nil
	case s.worthRetrying(err):
		return nil, err
	}
	return nil, nil
}

func (s *session) readExternal(ctx context.Context, id string) (*run.Run, error) {
	r, err := s.api.Runs.ReadWithOptions(ctx, id, &tfe.RunReadOptions{Include: []tfe.RunIncludeOpt{tfe.RunConfigVerIngress}})
	if err != nil {
		return nil, failed(err, "read run %s", id)
	}
	out := &run.Run{
		ID: r.ID, Type: run.Apply, Phase: run.Planning, Created: r.CreatedAt.UTC(), Remote: s.remote(r),
		HasChanges: r.HasChanges, EngineVersion: r.TerraformVersion,
	}
	switch {
	case r.IsDestroy:
		out.Type = run.Destroy
	case r.RefreshOnly:
		out.Type = run.Refresh
	}
	if out.Changes, err = s.externalChanges(ctx, r); err != nil {
		return nil, err
	}
	out.Revision = out.Remote.Commit
	switch stage := stageOf(r.Status); {
	case stage == stageSucceeded:
		out.Phase = run.Succeeded
	case stage == stageFailed:
		out.Phase, out.Message = run.Failed, "The run failed. Its URL says why."
	case stage == stageStopped:
		out.Phase, out.Message = run.Cancelled, "The run was "+string(r.Status)+"."
	case confirmed(r):
		out.Phase = run.Applying
	case needsPerson(r):
		out.Phase, out.Message = run.AwaitingApproval, "Someone else started this run. Confirm or discard it at its URL."
	case r.Status == tfe.RunPending:
		out.Phase = run.Queued
	}
	s.Following = r.ID
	if ended(r.Status) {
		s.Following, out.Finished = "", time.Now().UTC()
		s.markSeen(r.ID)
	}
	return out, nil
}
