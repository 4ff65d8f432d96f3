package run

import (
	"cmp"
	"strings"
	"time"

	"github.com/terraplane/provider-terraplane/internal/async/pacing"
	"github.com/terraplane/provider-terraplane/internal/policy/gate"
)

// An Action is a kind of work for an executor.
type Action string

// The actions.
const (
	DoPlan    Action = "plan"
	DoApply   Action = "apply"
	DoRecover Action = "recover"
	DoUnlock  Action = "unlock"
	DoPush    Action = "push"
	DoEdit    Action = "edit"

	// DoEvaluate is for the controller itself: it evaluates the Policies' rules on the plan
	// that waits.
	DoEvaluate Action = "evaluate"

	// Only a remote executor is asked for these.
	DoSync   Action = "sync"
	DoRemove Action = "remove"
)

// Work is one thing for an executor to do. The zero value is nothing.
type Work struct {
	Action Action `json:"action"`

	// ID names the run, the lock or the pushed state.
	ID string `json:"id"`
}

// A Stop is why work was interrupted. It is an error, so that it can be the cause of a
// cancelled context.
type Stop string

// The reasons to stop.
const (
	StopCancelled Stop = "Cancelled"
	StopTimeout   Stop = "Timeout"

	// StopObsolete ends a plan that nobody wants any more.
	StopObsolete Stop = "Obsolete"

	// StopShutdown is no fault of the run, which is tried again at once.
	StopShutdown Stop = "Shutdown"
)

func (s Stop) Error() string { return "the run was stopped: " + strings.ToLower(string(s)) }

// A Decision is what happens next. The caller stores Ledger, if it differs, before
// it does anything else.
type Decision struct {
	Ledger Ledger
	Work   Work

	// Stop asks for the work that is under way to be interrupted.
	Stop Stop

	// WakeAt is when to ask again if nothing else happens first. It may be zero.
	WakeAt time.Time
}

// Next decides what happens next. Called again with the Ledger that it returned, it
// gives the same Decision, so a lost write or a repeated reconcile changes nothing.
func Next(d Desired, recorded Ledger, o Observed) Decision {
	s := &decider{d: d, now: o.Now, Decision: Decision{Ledger: recorded.copy()}}
	s.l = &s.Ledger
	if !o.Working {
		s.l.upgradeDigests(d)
		if s.l.LastUnlock != d.Unlock {
			s.l.LastUnlock = ""
		}
	}
	switch {
	case o.Working:
		s.interrupt()
	case s.l.Detached != nil:
		s.followDetached(o.Watched)
	case s.l.Attempt != nil && s.l.Attempt.Remote:
		s.resumeRemote()
	case s.unlock():
	case s.l.Attempt != nil:
		s.recover()
	default:
		s.endWaitingRuns()
		if s.edit() || s.push() {
			break
		}
		// A run can end as soon as it is queued, for example if it is already cancelled.
		// Repeat until no more are queued, so that a second call of Next finds nothing
		// new.
		for queued := -1; queued != s.l.RunCount; {
			queued, s.WakeAt = s.l.RunCount, time.Time{}
			s.takeRequests()
			s.resetBackoff()
			s.queueDueRun()
			s.endWaitingRuns()
		}
		s.reviewWaitingPlan()
		s.chooseWork()
	}
	if !o.Working {
		s.l.trimHistory(d)
	}
	return s.Decision
}

// A decider builds one Decision. l points to the Ledger in that Decision.
type decider struct {
	Decision
	d   Desired
	l   *Ledger
	now time.Time
}

// interrupt stops a plan, an apply or an edit that is running in the controller, if it should
// stop. Remote and detached work is stopped through the ledger instead.
func (s *decider) interrupt() {
	if a := s.l.Attempt; a != nil && !a.CutOff && !a.Remote && s.l.Detached == nil {
		s.Stop = s.stopFor(s.l.Find(a.Work.ID), a.Work.Action == DoPlan)
	}
	if edit := s.l.Edit; edit.Active() && edit.Phase == Applying && s.l.Detached == nil {
		s.Stop = s.stopFor(edit, false)
	}
}

func (s *decider) stopFor(r *Run, planning bool) Stop {
	switch {
	case s.d.Cancel == r.ID:
		return StopCancelled
	case planning && s.d.Deleting && r.Type != Destroy && r.Type != Plan:
		return StopObsolete
	}
	return ""
}

// unlock chooses a force-unlock if the annotation names the lock that the last run
// failed on, and reports whether it has.
func (s *decider) unlock() bool {
	p := s.l.Problem
	if p == nil || p.Lock == nil || s.d.Unlock == "" || s.d.Unlock != p.Lock.ID || s.d.Unlock == s.l.LastUnlock {
		return false
	}
	s.Work = Work{Action: DoUnlock, ID: p.Lock.ID}
	return true
}

// recover chooses the recovery of an attempt that nobody is working on any more.
func (s *decider) recover() {
	backoff := s.l.Attempt.Backoff
	if backoff == nil || backoff.Goal != s.d.goal() || s.d.rotatedSince(backoff.Credentials) || s.due(s.retryAt(backoff)) {
		s.Work = Work{Action: DoRecover, ID: s.l.Attempt.Work.ID}
	}
}

// push chooses the push of a state that a user has stored, and reports whether it has.
func (s *decider) push() bool {
	if s.d.Push == "" || s.l.Pushed != nil && s.l.Pushed.ID == s.d.Push {
		return false
	}
	s.Work = Work{Action: DoPush, ID: s.d.Push}
	return true
}

// due reports whether a time has come. If it has not, due moves WakeAt forward to it.
func (s *decider) due(at time.Time) bool {
	if at.After(s.now) && (s.WakeAt.IsZero() || at.Before(s.WakeAt)) {
		s.WakeAt = at
	}
	return !at.After(s.now)
}

func (s *decider) retryAt(b *Backoff) time.Time {
	return b.At.Add(pacing.Backoff(b.Failures, s.d.BackoffMin, s.d.BackoffMax))
}

// endWaitingRuns ends the runs that are queued or await approval, and are no longer
// wanted.
func (s *decider) endWaitingRuns() {
	d, l := s.d, s.l
	if l.Plan.waiting() && d.Cancel == l.Plan.ID {
		l.end(l.Plan, Cancelled, messageCancelled, s.now)
	}
	if l.Plan.waiting() && d.Deleting && l.Destroyed {
		l.end(l.Plan, Superseded, "The Workspace was deleted.", s.now)
	}
	if l.Check.waiting() && (d.Deleting || l.Run.Active() || d.MayApply(*l) && d.Inputs != l.Applied) {
		l.Check = nil
	}
	r := l.Run
	if !r.waiting() {
		return
	}
	planned := r.PlanID != ""
	request := d.Pending(*l)
	goal := cmp.Or(d.goal(), r.Inputs)
	outcome := d.Verdict(*l, r).Outcome
	switch {
	case d.Deleting != (r.Type == Destroy):
		l.end(r, Superseded, "The Workspace was deleted.", s.now)
	case planned && r.Type != Destroy && d.Inputs != "" && d.Inputs != r.Inputs:
		l.end(r, Superseded, d.inputsChanged(), s.now)
	case d.Cancel == r.ID:
		l.cancelByUser(r, messageCancelled, goal, s.now)
	case planned && d.Discard == r.PlanID:
		l.cancelByUser(r, "The plan was discarded.", goal, s.now)
	case r.Type != Destroy && !d.MayApply(*l):
		l.end(r, Superseded, "The management policies no longer allow it.", s.now)
	case r.Trigger == ByDrift && d.Drift != Correct:
		l.end(r, Superseded, "The drift policy is no longer Correct.", s.now)
	case planned && request != nil && request.Type != Plan && s.canTake(request) && outcome != gate.Allowed && outcome != gate.Unevaluated:
		l.end(r, Superseded, messageRequested, s.now)
	case r.Phase == AwaitingApproval && outcome == gate.Unevaluated && !r.Review.WantsJSON:
		l.end(r, Superseded, "A Policy's rules now apply, and this plan was not saved in the form that rules read.", s.now)
	}
}

// canTake reports whether the inputs and the policies allow the run that a request asks
// for.
func (s *decider) canTake(r *Request) bool {
	switch {
	case r.Type == Plan:
		return s.d.Inputs != "" && (!s.d.Deleting || !s.l.Destroyed)
	case s.d.Deleting:
		return r.Type == Apply && s.l.MayHaveResources && !s.l.Destroyed
	}
	return s.d.Inputs != "" && s.d.MayApply(*s.l)
}

// takeRequests queues a run for each new request. On a deleted Workspace, a request to
// apply retries the destroy.
func (s *decider) takeRequests() {
	d, l := s.d, s.l
	if !d.Triggered || !d.NeedsTriggerReset(*l) {
		l.PendingTriggerReset = ""
	}
	s.expireManifestRequest()
	for request := d.Pending(*l); request != nil && s.canTake(request); request = d.Pending(*l) {
		t, slot := request.Type, l.Run
		if t == Plan {
			slot = l.Plan
		} else if d.Deleting {
			t = Destroy
		}
		if slot.Active() {
			return
		}
		// A requested apply or destroy overrides a backoff and untracked resources. With
		// Options.Review that waits until the plan is approved: see Begin.
		if r := l.queueRequested(request, t, d, s.now); r.isFullApply() && !r.Options.Review || t == Destroy {
			l.Backoff, l.UntrackedResources = nil, nil
		}
	}
}

// queueRequested queues the run of a request, and marks the request as handled.
func (l *Ledger) queueRequested(request *Request, t Type, d Desired, now time.Time) *Run {
	early := t == Destroy && (l.Run == nil || l.Run.Type != Destroy)
	r := l.queue(t, ByRequest, now)
	r.Token, r.Options, r.Early = request.Token, request.Options, early
	if t == Destroy {
		r.Options = Options{Review: request.Options.Review}
	}
	if request.Token != "" {
		l.rememberToken(request.Token, d)
		l.LastToken = request.Token
		return r
	}
	l.PendingTriggerReset = r.ID
	if d.TriggeredBy != "" {
		l.Manifest = &ManifestRequest{Manager: d.TriggeredBy, Expires: now.Add(reapplyWindow)}
	}
	return r
}

// resetBackoff drops a backoff that no longer applies to what the user wants.
func (s *decider) resetBackoff() {
	d, b := s.d, clone(s.l.Backoff)
	if b == nil {
		return
	}
	if b.Goal == "" && !d.Deleting { // The run was cancelled before it had inputs, so the cancel applies to the first that come.
		b.Goal = d.Inputs
	}
	switch ofDestroy := strings.HasPrefix(b.Goal, destroyGoal); {
	case ofDestroy && !d.Deleting: // A new Workspace has adopted the record.
		b = nil
		s.l.clearProblem()
	case ofDestroy && b.ByUser:
		// A cancelled destroy stays cancelled, even while its inputs are being deleted.
	case d.goal() != "" && d.goal() != b.Goal:
		b = nil
	case !b.ByUser && (d.rotatedSince(b.Credentials) || d.hostCredentialsRotatedSince(b.HostCredentials)): // Retry at once, and with all attempts.
		b = &Backoff{Goal: b.Goal, Credentials: d.Credentials}
	}
	s.l.Backoff = b
}

// queueDueRun queues the destroy, apply or drift check that is due without a request.
func (s *decider) queueDueRun() {
	d, l := s.d, s.l
	l.Destroyed = l.Destroyed && d.Deleting // A new Workspace may have adopted the record.
	if l.Run.Active() || l.Check.Active() && !d.Deleting {
		return
	}
	switch {
	case d.Deleting && !l.MayHaveResources:
		l.Destroyed = true
	case d.Deleting:
		if !l.Destroyed && !d.Waiting && s.retryDue() {
			l.queue(Destroy, s.retryOr(ByDelete), s.now)
		}
	case d.Inputs == "" || len(l.UntrackedResources) > 0:
	case d.Inputs != l.Applied && d.MayApply(*l):
		if !d.Waiting && s.retryDue() {
			l.queue(Apply, s.retryOr(ByChange), s.now)
		}
	case s.checkDue():
		l.queue(Check, ByDrift, s.now)
	}
}

func (s *decider) retryOr(trigger Trigger) Trigger {
	if s.l.Backoff != nil {
		return ByRetry
	}
	return trigger
}

func (s *decider) retryDue() bool {
	return s.l.Backoff == nil || !s.d.GaveUp(*s.l) && s.due(s.retryAt(s.l.Backoff))
}

// GaveUp reports whether nothing more is tried until an input changes or a run
// is requested.
func (d Desired) GaveUp(l Ledger) bool {
	return l.Backoff != nil && (l.Backoff.ByUser || !d.Deleting && d.Attempts > 0 && l.Backoff.Attempts >= d.Attempts)
}

func (s *decider) checkDue() bool {
	last, interval := s.l.Drift, s.d.DriftInterval
	switch {
	case !s.d.MayApply(*s.l) && (last == nil || last.Inputs != s.d.Inputs):
		return true // A Workspace that only observes checks new inputs instead of applying them.
	case last == nil:
		return s.d.Drift != Off
	case s.d.rotatedSince(last.Credentials):
		return true // Even when drift is Off: the check stores the new credentials for a later destroy.
	case last.Failures > 0:
		return s.due(last.At.Add(min(interval, pacing.Backoff(last.Failures, s.d.BackoffMin, s.d.BackoffMax))))
	case s.d.Drift == Off:
		return false
	}
	// Skip half an interval, so that a check which has just run is not due again at
	// once.
	return s.due(pacing.NextPoll(s.l.id("drift"), interval, last.At.Add(interval/2)))
}

// chooseWork picks the most urgent work that the active runs have.
func (s *decider) chooseWork() {
	d, l := s.d, s.l
	r := l.Run
	// A destroy needs no live inputs, because it has those of the last apply.
	ready := r.Active() && (r.Type == Destroy || r.Confirmed || d.Inputs != "")
	planned := r.Active() && r.Phase == AwaitingApproval
	var verdict gate.Verdict
	if planned {
		verdict = d.Verdict(*l, r)
		s.due(verdict.NextWindow)
	}
	allowed := ready && verdict.Outcome == gate.Allowed
	switch {
	case d.needsReplan(r), allowed && s.outOfDate(r):
		s.Work = Work{Action: DoPlan, ID: r.ID}
	case allowed:
		s.Work = Work{Action: DoApply, ID: r.ID}
	case planned && verdict.Outcome == gate.Unevaluated:
		s.Work = Work{Action: DoEvaluate, ID: r.ID}
	case l.Plan.waiting() && d.Inputs != "":
		s.Work = Work{Action: DoPlan, ID: l.Plan.ID}
	case ready && r.Phase == Queued && !d.Waiting:
		s.Work = Work{Action: DoPlan, ID: r.ID}
	case l.Check.waiting() && d.CheckWaits:
		l.Check.Remote.Note = "Queued behind other drift checks of the organization. The ProviderConfig's hcp.concurrentDriftChecks says how many run at once."
		s.syncRemoteWorkspace()
	case l.Check.waiting() && d.Inputs != "":
		s.Work = Work{Action: DoPlan, ID: l.Check.ID}
	default:
		s.syncRemoteWorkspace()
	}
}
