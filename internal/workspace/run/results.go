package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraplane/provider-terraplane/internal/message"
	"github.com/terraplane/provider-terraplane/internal/policy/gate"
)

// Reasons of a Problem.
const (
	ReasonPlanFailure     = "PlanFailure"
	ReasonApplyFailure    = "ApplyFailure"
	ReasonDestroyFailure  = "DestroyFailure"
	ReasonDriftFailure    = "DriftCheckFailure"
	ReasonRecoveryFailure = "RecoveryFailure"
	ReasonTimeout         = "Timeout"
	ReasonStateLocked     = "StateLocked"
	ReasonInterrupted     = "RunInterrupted"
)

const (
	messageCancelled = "The run was cancelled."
	messageRequested = "Another run was requested."
	messageCutOff    = "The apply was cut off before it saved its state."
	maxListed        = 20
)

// Begin returns the Ledger to store before an executor starts on work.
func (l Ledger) Begin(w Work, d Desired, revision string, now time.Time) Ledger {
	l = l.copy()
	if l.Detached != nil {
		return l // The detached work began at an earlier step.
	}
	if l.Attempt != nil {
		l.Attempt.CutOff = !l.Attempt.Remote
		return l // Remote work is resumed. Any other attempt was cut off, and is recovered.
	}
	if d.Remote && l.RemoteWorkspace == nil {
		l.RemoteWorkspace = &RemoteWorkspace{}
	}
	switch r := l.Find(w.ID); w.Action {
	case DoPlan:
		if r.Phase == AwaitingApproval {
			r.OutOfDate = !d.rotatedSince(r.Credentials)
		}
		r.Review.WantsJSON, r.Review.HeldSince = d.wantsJSON(l, r), time.Time{}
		r.Phase, r.Inputs, r.Credentials, r.HostCredentials = Planning, d.Inputs, d.Credentials, d.HostCredentials
		if r.PlanID != "" {
			r.Replans++
			break
		}
		r.Revision, r.Started = revision, now
		// Even if this run fails or is discarded, going back to the old inputs starts a
		// new run.
		if r.Type == Apply && r.Inputs != l.Applied {
			l.Applied = ""
		}
	case DoApply:
		l.recordConsent(r, d)
		r.Phase = Applying
		l.MayHaveResources = true
		if r.isFullApply() && r.Options.Review { // Other requests have done this in takeRequests.
			l.Backoff, l.UntrackedResources = nil, nil
		}
		if r.isPlainApply() || r.Type == Destroy {
			l.Applied = ""
		}
	case DoEdit:
		l.beginEdit(now)
		return l
	default:
		return l // All other work is safe to repeat, so it needs no Attempt.
	}
	l.Attempt = &Attempt{Work: w, Started: now, Remote: d.Remote}
	return l
}

// A PlanResult is what a plan found.
type PlanResult struct {
	HasChanges bool     `json:"hasChanges,omitempty"`
	Changes    Changes  `json:"changes"`
	Resources  []string `json:"resources,omitempty"`

	// CountsUnknown is true if Changes could not be read, and so may lack a deletion.
	CountsUnknown bool `json:"countsUnknown,omitempty"`

	// Unread tells users, in whole sentences, which parts of the plan could not be read.
	Unread string `json:"unread,omitempty"`

	// Text is the plan as people read it, without secrets.
	Text string `json:"text,omitempty"`

	// JSON is the plan as package planjson has redacted it. It is set only if the work
	// asked for it. If it then cannot be had, JSONProblem says why, as a clause such as
	// "the token may not read it".
	JSON        []byte `json:"-"`
	JSONProblem string `json:"jsonProblem,omitempty"`

	// State identifies the version of the state that the plan was made from.
	State string `json:"state,omitempty"`

	// Content is the plan, or a digest of it.
	Content       string `json:"content,omitempty"`
	EngineVersion string `json:"engineVersion,omitempty"`

	// Confirmed is true if a person has already approved the plan in the remote
	// workspace.
	Confirmed bool `json:"-"`

	// PlanOnly is true if a remote workspace has made the plan in a run that cannot be
	// applied.
	PlanOnly bool `json:"-"`

	// Evaluation is what the Policies' rules say of the plan. The controller fills it in,
	// and never takes it from an executor.
	Evaluation gate.Evaluation `json:"-"`
}

// RecordPlan copies into r what its plan has found.
func (r *Run) RecordPlan(result PlanResult) {
	r.recordReview(result)
	r.Changes, r.HasChanges, r.EngineVersion = new(result.Changes), result.HasChanges, result.EngineVersion
	r.Confirmed, r.Unread = result.Confirmed, result.Unread
	if result.CountsUnknown && result.HasChanges {
		r.Changes = nil
	}
}

func (r *Run) recordReview(result PlanResult) {
	r.Review.setEvaluation(result.Evaluation, maxChecks)
	r.Review.JSONProblem = result.JSONProblem
}

// planned records a plan that succeeded.
func (l *Ledger) planned(result PlanResult, d Desired, now time.Time) {
	r := l.endAttempt()
	if r.PlanID != "" && !result.Confirmed { // A plan that is confirmed remotely is already being applied, so it must be followed.
		r.recordReview(result)
		l.replanned(r, result, d, now)
		return
	}
	r.RecordPlan(result)
	if r.Type == Check {
		if becomesApply := l.checked(r, result, d, now); !becomesApply {
			return
		}
		r.Type, l.Run = Apply, r
	}
	if r.Trigger == ByDrift && l.Drift != nil {
		l.Drift.Failures = 0
	}
	switch {
	case r.Type == Plan:
		l.end(r, Succeeded, "", now)
	case !result.HasChanges:
		l.succeed(r, now)
	default:
		// The plan ID depends on the run's ID, so an approve annotation that is left in
		// place matches no later plan, not even one with the same changes.
		r.Phase, r.PlanID = AwaitingApproval, l.id("plan", r.ID, r.Inputs, result.Content)
		r.Fingerprint = l.fingerprint(r, result)
		if !d.Allows(*l, r) && (r.isFullApply() || r.Type == Destroy) {
			l.clearProblem()
		}
	}
}

// checked records a drift check that succeeded, and reports whether its own plan is to correct
// the drift. If that plan cannot be applied, another run is queued instead.
func (l *Ledger) checked(r *Run, result PlanResult, d Desired, now time.Time) bool {
	l.clearProblem()
	if r.Inputs == l.Applied {
		l.Backoff = nil // An apply that corrects the drift gets all its attempts.
	}
	earlier := cmp.Or(l.Drift, &Drift{})
	l.Check, l.Drift = nil, &Drift{
		At: now, Inputs: r.Inputs, Credentials: r.Credentials, Found: result.HasChanges,
		Resources: result.Resources[:min(len(result.Resources), maxListed)], Count: len(result.Resources),
	}
	if !result.HasChanges {
		return false
	}
	correct := (r.Confirmed || d.Drift == Correct && d.MayApply(*l)) && !l.Run.Active()
	switch {
	case correct && !result.PlanOnly:
		return true
	case correct:
		l.Drift.Failures = earlier.Failures // Otherwise a correction that cannot be planned would never back off.
		l.queue(Apply, ByDrift, now)
	case l.RemoteWorkspace != nil && !result.PlanOnly:
		l.RemoteWorkspace.HasAbandonedPlan = true
	}
	r.Type, r.Phase, r.Finished, l.Drift.Plan = Plan, Succeeded, now, r
	return false
}

// endAttempt removes the attempt, and returns its run.
func (l *Ledger) endAttempt() *Run {
	r := l.Find(l.Attempt.Work.ID)
	l.Attempt = nil
	return r
}

func (l *Ledger) succeed(r *Run, now time.Time) {
	l.end(r, Succeeded, "", now)
	switch {
	case r.Type == Destroy:
		l.Destroyed, l.MayHaveResources, l.Provisioned, l.Applied, l.Drift = true, false, false, "", nil
		l.UntrackedResources, l.StateEdited, l.Health = nil, false, nil
	case r.isFullApply():
		l.Applied, l.MayHaveResources, l.Provisioned, l.Imported = r.Inputs, true, true, false
		l.Drift, l.UntrackedResources, l.StateEdited = &Drift{At: now, Inputs: r.Inputs, Credentials: r.Credentials}, nil, false
	case l.Applied != r.Inputs:
		return // A targeted apply or a refresh does not resolve an earlier failure.
	}
	l.Backoff = nil
	l.clearProblem()
}

// clearProblem removes the problem. Untracked resources stay a problem until a user
// requests an apply.
func (l *Ledger) clearProblem() {
	switch {
	case len(l.UntrackedResources) == 0:
		l.Problem = nil
	case l.Problem == nil || l.Problem.Reason != ReasonInterrupted:
		l.Problem = l.untrackedProblem(messageCutOff)
	}
}

func (l Ledger) untrackedProblem(message string) *Problem {
	return &Problem{Reason: ReasonInterrupted, Message: fmt.Sprintf(
		"%s These may exist and are not in the state: %s. Add each that exists with terraplane state import, as status.atProvider.untrackedResources shows. If the rest do not exist, request an apply: run terraplane apply, or set the annotations terraplane.crossplane.io/run-type to apply and terraplane.crossplane.io/run-new to \"true\".",
		message, List(l.UntrackedResources, len(l.UntrackedResources)))}
}

// A Failure is why work did not succeed.
type Failure struct {
	Message string
	Lock    *Lock

	// Stop is set if the work was interrupted.
	Stop Stop

	// CutOff is true if the state may lack some of what an apply did, or if an edit that
	// failed may have taken effect.
	CutOff bool

	// NotEmpty is true if a remote workspace was not removed because it has resources.
	NotEmpty bool
}

// attemptFailed records a plan or an apply that did not succeed.
func (l *Ledger) attemptFailed(f Failure, d Desired, now time.Time) {
	if f.CutOff {
		l.Attempt.Stop, l.Attempt.CutOff = f.Stop, true
		l.Find(l.Attempt.Work.ID).Message = f.Message
		return // Next asks for a recovery.
	}
	applying := l.Attempt.Work.Action == DoApply
	r := l.endAttempt()
	switch f.Stop {
	case StopCancelled:
		l.cancelByUser(r, messageCancelled, d.goalOf(r), now)
	case StopObsolete:
		message := "The inputs or the policies changed, or the Workspace was deleted."
		switch {
		case !d.Deleting && len(d.Changed) > 0:
			message = d.inputsChanged()
		case applying && !d.Allows(*l, r):
			message = withdrawnMessage(d.Verdict(*l, r))
		case !applying && !d.Deleting && r.Trigger == ByDrift && d.Pending(*l) != nil:
			message = messageRequested
		}
		if applying && l.RemoteWorkspace != nil {
			l.RemoteWorkspace.HasAbandonedPlan = true
		}
		l.end(r, Superseded, message, now)
	case StopShutdown:
		if applying {
			l.end(r, Cancelled, "The controller stopped, or lost touch with the API server, during the apply. What was done is in the state.", now)
		} else {
			r.Phase = Queued
		}
	default:
		l.fail(r, f, applying, d.goalOf(r), now)
	}
}

// cancelByUser ends a run that a user has cancelled or discarded, and keeps it from
// being retried.
func (l *Ledger) cancelByUser(r *Run, message, goal string, now time.Time) {
	l.end(r, Cancelled, message, now)
	if r.Type == Check {
		l.Drift = cmp.Or(l.Drift, &Drift{})
		l.Drift.At, l.Drift.Inputs, l.Drift.Credentials = now, r.Inputs, r.Credentials // Otherwise the next check would start at once.
	}
	if r.Type == Apply || r.Type == Destroy {
		l.Backoff = &Backoff{Goal: goal, At: now, ByUser: true}
	}
}

// fail ends a run as Failed, and records the problem and the backoff.
func (l *Ledger) fail(r *Run, f Failure, applying bool, goal string, now time.Time) {
	l.end(r, Failed, f.Message, now)
	problem := &Problem{Reason: ReasonPlanFailure, Message: f.Message, Lock: f.Lock}
	switch {
	case f.Lock != nil:
		problem.Reason = ReasonStateLocked
	case f.Stop == StopTimeout:
		problem.Reason = ReasonTimeout
	case r.Type == Check:
		problem.Reason = ReasonDriftFailure
	case r.Type == Destroy:
		problem.Reason = ReasonDestroyFailure
	case applying:
		problem.Reason = ReasonApplyFailure
	}
	if r.Type == Plan && f.Lock == nil || len(l.UntrackedResources) > 0 && r.Type != Destroy {
		return // A plan-only run does not affect Synced, and untracked resources are the worse problem.
	}
	l.Problem = problem
	switch {
	case r.Type == Apply || r.Type == Destroy:
		l.Backoff = l.Backoff.afterFailure(goal, r.Credentials, f.Lock == nil, now)
		l.Backoff.HostCredentials = r.HostCredentials
	case l.Drift == nil:
		l.Drift = &Drift{}
	}
	// Count this as a failed drift check too. If no retry is due, the check that follows
	// is what clears the problem.
	if l.Drift != nil {
		l.Drift.At, l.Drift.Inputs, l.Drift.Credentials = now, r.Inputs, r.Credentials
		l.Drift.Failures++
	}
}

// afterFailure returns the backoff after one more failure. b may be nil.
func (b *Backoff) afterFailure(goal, credentials string, countsAsAttempt bool, now time.Time) *Backoff {
	next := &Backoff{Goal: goal, Credentials: credentials, At: now, Failures: 1}
	if b != nil && b.Goal == goal {
		next.Failures, next.Attempts, next.ByUser = b.Failures+1, b.Attempts, b.ByUser
	}
	if countsAsAttempt {
		next.Attempts++
	}
	return next
}

// A Recovery is what was found of the resources that an apply was creating when it was
// cut off.
type Recovery struct {
	// Restored counts the results that were taken from the journal.
	Restored int `json:"restored,omitempty"`

	// Doubtful resources are in the state, and the next plan may destroy something of theirs. Each entry
	// is an address with the reason.
	Doubtful []string `json:"doubtful,omitempty"`

	// Imported resources were missing from the state, and have been imported into it.
	Imported []string `json:"imported,omitempty"`

	// Untracked resources may exist, and are not in the state. Each entry is an address
	// with the reason.
	Untracked []string `json:"unaccounted,omitempty"`
}

// recovered ends an attempt that was cut off, with what its recovery found.
func (l *Ledger) recovered(found Recovery, d Desired, now time.Time) {
	attempt := *l.Attempt
	if attempt.Backoff != nil {
		l.clearProblem() // Earlier recoveries have failed, and left their problem.
	}
	if attempt.Work.Action == DoPlan {
		l.attemptFailed(Failure{Stop: StopShutdown}, d, now) // A plan leaves nothing behind, and is queued again.
		return
	}
	r := l.Find(attempt.Work.ID)
	message := strings.TrimSpace(messageCutOff + " " + r.Message)
	if found.Restored > 0 {
		message += fmt.Sprintf(" Results restored from its journal: %d.", found.Restored)
	}
	if len(found.Doubtful) > 0 {
		message += " Check what the next plan does to these: " + List(found.Doubtful, len(found.Doubtful)) + "."
	}
	if len(found.Imported) > 0 {
		message += " Imported again: " + List(found.Imported, len(found.Imported)) + "."
	}
	if d.Cancel == r.ID {
		attempt.Stop = StopCancelled
	}
	l.attemptFailed(Failure{Message: message, Stop: attempt.Stop}, d, now)
	l.Imported = l.Imported || len(found.Imported)+len(found.Doubtful) > 0
	if len(found.Untracked) > 0 {
		l.UntrackedResources = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.UntrackedResources, found.Untracked))))
		l.Problem = l.untrackedProblem(message)
		// A request that is already pending was made before its user could see the
		// untracked resources, so it must not override them.
		if request := d.Pending(*l); request != nil && request.Type == Apply && !d.Deleting {
			l.end(l.queueRequested(request, Apply, d, now), Superseded, "It was requested before the last apply was cut off. Request it again.", now)
		}
	}
}

// recoveryFailed records a recovery that must be repeated.
func (l *Ledger) recoveryFailed(f Failure, d Desired, now time.Time) {
	l.Attempt.Backoff = l.Attempt.Backoff.afterFailure(d.goal(), d.Credentials, false, now)
	l.Problem = &Problem{Reason: ReasonRecoveryFailure, Message: "An apply was cut off, and its state cannot be recovered yet: " + f.Message, Lock: f.Lock}
	if f.Lock != nil {
		l.Problem.Reason = ReasonStateLocked
	}
}

// UnlockFailed starts the message of a force-unlock that did not work.
const UnlockFailed = "The lock cannot be released: "

// unlocked records a force-unlock that worked.
func (l *Ledger) unlocked(lockID string) {
	l.LastUnlock = lockID
	l.clearProblem()
	if l.Attempt != nil {
		l.Attempt.Backoff = nil
	}
	if l.Backoff != nil && !l.Backoff.ByUser {
		l.Backoff = nil
	}
}

// List joins the first few of count names.
func List(names []string, count int) string { return message.List(names, maxListed, count) }
