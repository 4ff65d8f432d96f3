package workspace

import (
	"cmp"
	"fmt"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// progress says how far the Workspace is from its spec. Drift checks, checks of the
// source and plan-only runs change nothing, so they count only if they fail.
func (s *scope) progress() progress.Progress {
	ledger, d := s.record.ledger, s.desired
	problem := s.problem()
	switch {
	case s.cached.store.err != nil:
		return progress.FromError(s.cached.store.err)
	case s.inputError() != nil && len(ledger.UntrackedResources) == 0:
		return progress.FromError(s.inputError())
	case problem != nil && !s.problemIsOutdated():
		return progress.FromError(problem)
	case ledger.Run.Active():
		return s.runProgress(ledger.Run)
	case s.changeIsDue() || s.changeIsRequested():
		return s.progressBeforeRun()
	case s.credentialsAreUntried():
		return progress.Reconciling(v1alpha1.ReasonPlanning, "The credentials from another Secret are being tried.")
	case s.autoApplyRefusal != nil:
		return progress.FromError(s.autoApplyRefusal)
	case d.MayApply(ledger) || s.currentInputs() == ledger.Applied:
		return progress.Applied()
	}
	return progress.Observed()
}

// inputError is why the inputs cannot be read. It is nil during a deletion, which does
// not need them, and while they only wait for another Workspace's output.
func (s *scope) inputError() error {
	if s.desired.Deleting || s.inputs.awaitedOutput() != "" {
		return nil
	}
	return s.inputs.err
}

// currentInputs is the digest of the inputs, or empty while it is not known. Unlike
// Desired.Inputs, it trusts the stored module until the source has been checked again,
// so that a restart does not make every Workspace seem to be changing.
func (s *scope) currentInputs() string {
	if s.inputs.stale && s.inputs.err == nil && s.inputs.source != nil && s.inputs.source.specDigest == s.record.source.Spec {
		return s.inputs.snapshot.Digest()
	}
	return s.desired.Inputs
}

// changeIsDue reports whether the object asks for something that no run has done.
func (s *scope) changeIsDue() bool {
	ledger, inputs := s.record.ledger, s.currentInputs()
	switch {
	case s.desired.Deleting || inputs == "":
		return true
	case s.desired.MayApply(ledger):
		return inputs != ledger.Applied
	}
	return ledger.Drift == nil || ledger.Drift.Inputs != inputs
}

// credentialsAreUntried reports whether the spec names other Secrets than the last
// apply had, and no drift check has used them yet. New content of the same Secrets
// is no change to the spec.
func (s *scope) credentialsAreUntried() bool {
	drift, applied := s.record.ledger.Drift, s.record.snapshots.Applied
	return s.desired.Inputs != "" && drift != nil && drift.Credentials != s.desired.Credentials &&
		applied != nil && snapshot.Sum(applied.SecretRefs) != snapshot.Sum(s.inputs.snapshot.SecretRefs)
}

// changeIsRequested reports whether a user has asked for a run, or for a change to the state.
func (s *scope) changeIsRequested() bool {
	request := s.desired.Pending(s.record.ledger)
	return request != nil && request.Type != run.Plan || s.desired.Push != "" ||
		s.desired.PendingEdit(s.record.ledger) != nil || s.record.ledger.Edit.Active()
}

// problemIsOutdated reports whether the ledger's problem comes from other work than what
// is due now. The problem stays in the ledger until a run succeeds, but a user who has
// just corrected the spec must not be told that the correction has failed.
func (s *scope) problemIsOutdated() bool {
	ledger, inputs := s.record.ledger, s.currentInputs()
	switch r := ledger.Run; {
	case ledger.Problem == nil, ledger.Detached != nil && ledger.Detached.Blocked, ledger.Attempt != nil && ledger.Attempt.Backoff != nil:
		return false // Blocked work or a failing recovery also blocks whatever is due.
	case r.Active() && r.Trigger != run.ByRetry, s.awaitsApproval(), s.changeIsRequested():
		return true
	case r.Active():
		return !s.desired.Deleting && r.Inputs != "" && r.Inputs != inputs
	case len(ledger.UntrackedResources) > 0 && !s.desired.Deleting:
		return false
	}
	return s.changeIsDue() && !s.changeIsInBackoff()
}

// changeIsInBackoff reports whether the change that is due is the one that failed or was
// cancelled. It compares the goals, because run.Next drops an outdated backoff only when
// no work is under way.
func (s *scope) changeIsInBackoff() bool {
	ledger := s.record.ledger
	switch {
	case ledger.Backoff == nil:
		return false
	case s.desired.Deleting:
		return ledger.Run != nil && ledger.Run.Type == run.Destroy
	}
	return ledger.Backoff.Goal == s.currentInputs() || ledger.Backoff.Goal == ""
}

// runProgress describes a run that has not ended.
func (s *scope) runProgress(r *run.Run) progress.Progress {
	ledger := s.record.ledger
	if s.awaitsApproval() {
		return progress.Held(s.verdict().Outcome, s.approvalMessage())
	}
	if wait, waits := s.runWait(r); waits {
		return wait
	}
	reason, doing := v1alpha1.ReasonApplying, "is applying its plan"
	switch {
	case ledger.Attempt != nil && ledger.Attempt.CutOff:
		reason, doing = v1alpha1.ReasonRecovering, "was cut off, and its state is being recovered"
	case r.Phase == run.Queued:
		reason, doing = v1alpha1.ReasonQueued, "is about to start"
	case r.Phase == run.Planning:
		reason, doing = v1alpha1.ReasonPlanning, "is making its plan"
	}
	return progress.Reconciling(reason, cmp.Or(s.executorNote(), fmt.Sprintf("The %s %s %s.", r.Type, r.ID, doing)))
}

// runWait says what keeps a run from starting its plan, its approved apply or its
// recovery. It returns false if nothing does.
func (s *scope) runWait(r *run.Run) (progress.Progress, bool) {
	ledger := s.record.ledger
	betweenSteps := r.Phase == run.Queued || r.Phase == run.AwaitingApproval && !r.Confirmed
	if betweenSteps {
		switch {
		case r.Phase == run.Queued && r.Type != run.Plan && s.waitingFor != "":
			return progress.Reconciling(v1alpha1.ReasonWaitingForWorkspace, s.waitingFor), true
		case ledger.Attempt != nil && ledger.Attempt.Work.ID != r.ID:
			return progress.Reconciling(v1alpha1.ReasonQueued, "Waiting for other work on this Workspace to end."), true
		case s.cached.store.err != nil:
			return progress.Reconciling(v1alpha1.ReasonQueued, "Waiting for the store: "+truncate(s.cached.store.err.Error())), true
		case r.Type == run.Destroy: // It does not wait for the live inputs.
		case s.inputs.awaitedOutput() != "":
			return progress.Reconciling(v1alpha1.ReasonWaitingForWorkspace, s.inputs.awaitedOutput()), true
		case s.inputs.err != nil:
			return progress.Reconciling(v1alpha1.ReasonWaitingForInput, "Waiting for an input: "+truncate(s.inputs.err.Error())), true
		}
	}
	// Detached and remote work waits briefly for a slot at every step. Showing that
	// would cost a status write each time.
	if !betweenSteps && (ledger.Detached != nil || ledger.Attempt == nil || ledger.Attempt.Remote || ledger.Attempt.Work.ID != r.ID) {
		return progress.Progress{}, false
	}
	return s.slotWait()
}

func (s *scope) slotWait() (progress.Progress, bool) {
	wait := s.scheduler.SlotWait()
	if wait == nil {
		return progress.Progress{}, false
	}
	return progress.Reconciling(v1alpha1.ReasonQueued, wait.Message), true
}

// progressBeforeRun describes a change that has no run yet.
func (s *scope) progressBeforeRun() progress.Progress {
	ledger, d := s.record.ledger, s.desired
	switch {
	case !d.Deleting && s.inputs.awaitedOutput() != "":
		return progress.Reconciling(v1alpha1.ReasonWaitingForWorkspace, s.inputs.awaitedOutput())
	case s.changeIsInBackoff() && ledger.Backoff.ByUser && !s.changeIsRequested():
		return progress.Stalled(v1alpha1.ReasonRunCancelled, messageCancelledByUser)
	case s.waitingFor != "":
		return progress.Reconciling(v1alpha1.ReasonWaitingForWorkspace, s.waitingFor)
	}
	if wait, waits := s.slotWait(); waits {
		return wait
	}
	switch {
	case d.Deleting:
		return progress.Reconciling(xpv2.ReasonDeleting, s.executorNote())
	case s.inputs.stale:
		return progress.Reconciling(v1alpha1.ReasonFetchingSource, "The module is being fetched.")
	case !d.MayApply(ledger):
		return progress.Reconciling(v1alpha1.ReasonPlanning, cmp.Or(s.executorNote(), "The module is being compared with what exists."))
	}
	return progress.Reconciling(v1alpha1.ReasonQueued, cmp.Or(s.executorNote(), "Waiting for other work on this Workspace to end."))
}
