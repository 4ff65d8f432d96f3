package workspace

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

const (
	defaultDriftInterval = 10 * time.Minute
	defaultBackoffMin    = 10 * time.Second
	defaultBackoffMax    = 10 * time.Minute
	defaultTimeout       = time.Hour

	// A remote drift check takes one of the few runs that an organization may have at once.
	defaultRemoteDriftInterval = 24 * time.Hour

	// Shorter durations are raised to these, so that no spec can make runs follow each
	// other without a pause.
	shortestDriftInterval = 3 * time.Second
	shortestDuration      = 100 * time.Millisecond
)

func duration(d v1alpha1.Duration, fallback time.Duration) time.Duration {
	parsed, err := time.ParseDuration(string(d))
	if err != nil || parsed == 0 {
		return fallback
	}
	return max(parsed, shortestDuration)
}

func driftInterval(ws *v1alpha1.Workspace, fallback time.Duration) time.Duration {
	drift := cmp.Or(ws.Spec.ForProvider.Drift, &v1alpha1.Drift{})
	return max(duration(drift.Interval, fallback), shortestDriftInterval)
}

func annotation(ws *v1alpha1.Workspace, name string) string {
	return strings.TrimSpace(ws.Annotations[name])
}

// desiredFromObject returns the part of run.Desired that the Workspace's spec and
// annotations determine.
func desiredFromObject(ws *v1alpha1.Workspace) run.Desired {
	spec, policies := ws.Spec.ForProvider, lifecycle.Policies(ws)
	drift, retry := *cmp.Or(spec.Drift, &v1alpha1.Drift{}), *cmp.Or(spec.Retry, &v1alpha1.Retry{})
	backoffMin := duration(retry.BackoffMin, defaultBackoffMin)
	return run.Desired{
		Deleting:        meta.WasDeleted(ws),
		MayCreate:       policies.ShouldCreate(),
		MayUpdate:       policies.ShouldUpdate(),
		Approval:        cmp.Or(run.Approval(spec.Approval), run.Auto),
		ApproveDestroy:  run.Approval(spec.DestroyApproval) == run.Manual,
		PullRequests:    spec.PullRequests != nil,
		HistoryLimit:    int(spec.HistoryLimit),
		Drift:           cmp.Or(run.DriftPolicy(drift.Policy), run.Correct),
		DriftInterval:   driftInterval(ws, defaultDriftInterval),
		Attempts:        int(retry.Attempts),
		BackoffMin:      backoffMin,
		BackoffMax:      duration(retry.BackoffMax, max(defaultBackoffMax, backoffMin)),
		Timeout:         duration(spec.Timeout, defaultTimeout),
		Triggered:       len(triggers(ws)) > 0,
		TriggerResetFor: annotation(ws, v1alpha1.AnnotationRunTaken),
		Approve:         annotation(ws, v1alpha1.AnnotationApprove),
		Discard:         annotation(ws, v1alpha1.AnnotationDiscard),
		Cancel:          annotation(ws, v1alpha1.AnnotationCancel),
		Unlock:          annotation(ws, v1alpha1.AnnotationForceUnlock),
		Edit:            editRequest(ws),
	}
}

// chooseExecutor refuses a move to or from a remote executor after the first apply. A
// remote executor keeps the state in its service, and all others keep it in the store.
func (rs resolver) chooseExecutor(_ context.Context, s *scope) error {
	name := s.inputs.snapshot.Execution
	if applied := s.record.snapshots.Applied; applied != nil && applied.Execution != name {
		switch was, is := rs.executors.Mode(applied.Execution), rs.executors.Mode(name); {
		case was == executor.Remote || is == executor.Remote:
			s.inputs.addError(errors.Errorf(
				"the state is held by %s execution, and the ProviderConfig now asks for %s: change it back, or pull the state and push it to a new Workspace",
				executor.Name(applied.Execution), executor.Name(name)))
			name = applied.Execution
		case was == executor.InProcess && is == executor.Detached:
			s.desired.MovedTo = name
		}
	}
	// Work that began before a move to a remote executor is finished first.
	l := s.record.ledger
	s.desired.Remote = rs.executors.Mode(name) == executor.Remote && l.Detached == nil && (l.Attempt == nil || l.Attempt.Remote)
	if s.desired.Remote {
		s.desired.DriftInterval = driftInterval(s.ws, defaultRemoteDriftInterval)
	}
	return nil
}

// digestInputs puts the digests of the live inputs in Desired. Unless the inputs are
// complete, Desired.Inputs stays empty, and no run starts from them.
func digestInputs(_ context.Context, s *scope) error {
	live, d := s.inputs.snapshot, &s.desired
	d.WasApplied = s.record.snapshots.Applied != nil
	switch {
	case s.inputs.err != nil:
		d.InputError = truncate(s.inputs.err.Error())
		d.Settings = live.AccessDigest() // A new API token still starts a sync, which stores it for the destroy.
	case !s.inputs.stale:
		d.Inputs, d.Credentials, d.FullDigest, d.Settings = live.Digest(), live.CredentialsDigest(), live.FullDigest(), live.SettingsDigest()
		d.HostCredentials = live.HostCredentialsDigest()
		if current := cmp.Or(s.record.snapshots.Planned, s.record.snapshots.Planning, s.record.snapshots.Detached); current != nil {
			d.Changed, d.Rotated = snapshot.Diff(current, live)
		}
	}
	return nil
}

// waitForModule delays a push or a destroy that needs a module which has not been
// fetched yet.
func waitForModule(_ context.Context, s *scope) error {
	d := &s.desired
	if d.Inputs == "" && s.record.snapshots.Applied == nil {
		d.Push, d.Waiting = "", d.Waiting || d.Deleting
	}
	if d.Deleting && s.inputs.stale && s.inputs.err == nil && s.wantsSource() {
		// Requests wait for the fetch, and so does the first destroy. If that destroy
		// went first, a request from before the deletion would look like a request to
		// retry it (see Run.Early).
		r := s.record.ledger.Run
		d.Requests, d.Waiting = nil, d.Waiting || r == nil || r.Type != run.Destroy
	}
	return nil
}
