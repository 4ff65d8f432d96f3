package run

import (
	"slices"
	"time"

	"github.com/terraplane/provider-terraplane/internal/async/pacing"
)

// A remote workspace is one on a service, which holds the state and does the runs.
// Its executor only starts work there and polls it. The Attempt stays in the ledger
// from step to step, so any process can go on with it, and none is ever cut off.

// RemoteRun is what a remote executor reports of a run.
type RemoteRun struct {
	ID     string `json:"id,omitempty"`
	URL    string `json:"url,omitempty"`
	Status string `json:"status,omitempty"`

	// ConfigurationVersion is the ID of the code that the run has. Commit is that code's, if
	// the service has fetched it from a repository.
	ConfigurationVersion string `json:"configurationVersion,omitempty"`
	Commit               string `json:"commit,omitempty"`

	// Note tells users what the run waits for.
	Note string `json:"note,omitempty"`

	// Configuration is the ID of an uploaded module whose remote run has not been
	// created yet.
	Configuration string `json:"configuration,omitempty"`
}

// A RemoteWorkspace is what the ledger keeps about a remote workspace.
type RemoteWorkspace struct {
	ID  string `json:"id,omitempty"`
	URL string `json:"url,omitempty"`

	// Settings is Desired.Settings as of the last sync, and At is when a sync last
	// succeeded.
	Settings string    `json:"settings,omitempty"`
	At       time.Time `json:"at,omitzero"`

	// HasAbandonedPlan is true if a run has ended here while its remote plan may still
	// wait for confirmation. The next sync discards that plan.
	HasAbandonedPlan bool `json:"stale,omitempty"`

	// Error is why the last sync or removal failed, and Failures counts such failures in
	// a row. The next step of a sync or a removal is due at ResumeAt.
	Error    string    `json:"error,omitempty"`
	Failures int       `json:"failures,omitempty"`
	ResumeAt time.Time `json:"resumeAt,omitzero"`

	// RetryAt is when a sync is due for a setting that was refused, if one was.
	RetryAt time.Time `json:"retryAt,omitzero"`

	// External is the latest run that someone else started there.
	External *Run `json:"external,omitempty"`
}

// ReasonRemoteFailure is the reason that conditions show for RemoteWorkspace.Error.
const ReasonRemoteFailure = "RemoteFailure"

// While a run is active, syncs come at least this often, because a person may approve or
// discard its plan in the remote workspace.
const awaitingSyncInterval = 10 * time.Second

// Gone reports whether nothing is left of a deleted Workspace.
func (l Ledger) Gone() bool {
	return l.Destroyed && l.RemoteWorkspace == nil && !l.Plan.Active() && l.Attempt == nil && l.Detached == nil
}

// resumeRemote polls a remote plan or apply when that is due, and at once if it must be
// stopped.
func (s *decider) resumeRemote() {
	attempt, d := s.l.Attempt, s.d
	r := s.l.Find(attempt.Work.ID)
	planning := attempt.Work.Action == DoPlan
	stop := s.stopFor(r, planning)
	request := d.Pending(*s.l)
	switch {
	case stop != "":
	case planning && r.Type != Destroy && r.Type != Plan && d.Inputs != "" && d.Inputs != r.Inputs:
		stop = StopObsolete // A remote plan can wait for a long time, for example for a policy override.
	case planning && r.Trigger == ByDrift && r.PlanID == "" && request != nil && s.canTake(request) && (r.Type == Check || request.Type != Plan):
		stop = StopObsolete // A check is due again after a requested plan. A correction would be lost until the next check.
	case s.due(attempt.Started.Add(d.Timeout)):
		stop = StopTimeout
	}
	if attempt.Stop == "" && stop != "" {
		attempt.Stop, attempt.ResumeAt = stop, time.Time{}
	}
	attempt.Withdrawn = ""
	if !planning && !d.Allows(*s.l, r) {
		attempt.Withdrawn = StopObsolete
	}
	if s.due(attempt.ResumeAt) {
		s.Work = attempt.Work
	}
}

// syncRemoteWorkspace chooses a sync or the removal of the remote workspace, if one is
// due.
func (s *decider) syncRemoteWorkspace() {
	d, l, remote := s.d, s.l, s.l.RemoteWorkspace
	switch {
	case remote == nil && (!d.Remote || d.Inputs == "" || d.Deleting || d.MayApply(*l)):
		// No remote workspace is wanted, or the first run will create it.
	case remote == nil:
		s.Work = Work{Action: DoSync} // The Workspace only observes, so a sync has to find the remote one.
	case !remote.ResumeAt.IsZero() && (remote.Settings == d.Settings || remote.Error == "") && !s.due(remote.ResumeAt):
		// The last step asked for a pause. New settings end the pause after a failure.
	case l.Destroyed && !l.Plan.Active():
		s.Work = Work{Action: DoRemove}
	case remote.HasAbandonedPlan || !remote.ResumeAt.IsZero() || d.Settings != "" && remote.Settings != d.Settings || s.due(remote.At.Add(s.syncInterval())):
		s.Work = Work{Action: DoSync}
	case !remote.RetryAt.IsZero() && s.due(remote.RetryAt):
		s.Work = Work{Action: DoSync}
	}
}

func (s *decider) syncInterval() time.Duration {
	if s.l.Run.Active() || s.l.RemoteWorkspace.External.Active() {
		return min(s.d.Poll, awaitingSyncInterval)
	}
	return s.d.Poll
}

// A Report is what an executor knows of the remote workspace after a step.
type Report struct {
	// Run is the remote side of the run that RunOf returns for the work.
	Run RemoteRun

	WorkspaceID, WorkspaceURL string

	// Unread says why the outputs of the remote workspace could not be read, or why a
	// setting that no run needs was refused. Neither fails any work.
	Unread string

	// External holds the runs that someone else started and the step has seen, oldest
	// first.
	External []Run
}

// RunOf returns the run that work belongs to, or nil. A sync or other work on a remote
// workspace belongs to the active run, whose plan may be waiting there.
func (l Ledger) RunOf(w Work, d Desired) *Run {
	if r := l.Find(w.ID); r != nil || !d.Remote || !l.Run.Active() {
		return r
	}
	return l.Run
}

// recordReport copies a report into the ledger. report may be nil.
func (l *Ledger) recordReport(report *Report, w Work, d Desired) {
	if report == nil || l.RemoteWorkspace == nil {
		return
	}
	for _, external := range report.External {
		l.recordExternalRun(external)
	}
	if r := l.RunOf(w, d); r.Active() {
		r.Remote = report.Run
	}
	remote := l.RemoteWorkspace
	if report.WorkspaceID != "" {
		remote.ID, remote.URL = report.WorkspaceID, report.WorkspaceURL
	}
	if remote.Failures == 0 { // Unreadable outputs are shown as an error, but cause no backoff.
		remote.Error = report.Unread
	}
}

// scheduleRemoteStep records when to take the next step of work on a remote workspace.
func (l *Ledger) scheduleRemoteStep(w Work, p Pending, d Desired, now time.Time) {
	if r := l.RunOf(w, d); r.Active() {
		r.Remote.Note = p.Note
	}
	until := now.Add(max(p.RequeueAfter, time.Millisecond))
	if l.Attempt == nil {
		l.RemoteWorkspace.ResumeAt, l.RemoteWorkspace.Error = until, ""
		return
	}
	l.Attempt.ResumeAt = until
	if p.ForPerson { // Waiting for a person does not count towards the timeout.
		l.Attempt.Started = until
	}
}

// A Sync is what a sync found in the remote workspace.
type Sync struct {
	// Confirmed and Discarded say what a person has done there with the plan that awaits
	// approval.
	Confirmed, Discarded bool

	// HasResources is true if there is something to destroy there, whoever applied it.
	HasResources bool

	// RetryAt is when to try again a setting that was refused. It is zero if none was.
	RetryAt time.Time

	// External is the latest run that someone else started, if any.
	External *Run
}

// synced records a sync that succeeded.
func (l *Ledger) synced(found Sync, report *Report, d Desired, now time.Time) {
	remote := l.RemoteWorkspace
	remote.Settings, remote.At, remote.HasAbandonedPlan = d.Settings, now, false
	remote.Error, remote.Failures, remote.ResumeAt, remote.RetryAt = "", 0, time.Time{}, found.RetryAt.UTC()
	if report != nil {
		remote.Error = report.Unread
	}
	if r := l.Run; r != nil && r.Phase == AwaitingApproval {
		r.Confirmed = found.Confirmed
		if found.Discarded {
			l.cancelByUser(r, "The plan was discarded at the remote end.", d.goalOf(r), now)
		}
	}
	l.MayHaveResources = l.MayHaveResources || found.HasResources && !l.Destroyed
	if found.External != nil {
		l.recordExternalRun(*found.External)
	}
}

// recordExternalRun records a run that someone else started. The run enters the history
// once, when it has ended.
func (l *Ledger) recordExternalRun(external Run) {
	external.Trigger = ByExternal
	last := l.RemoteWorkspace.External
	known := last != nil && last.ID == external.ID && last.Phase.Final()
	if external.Phase.Final() && !known && !slices.ContainsFunc(l.History, func(r Run) bool { return r.ID == external.ID }) {
		l.addToHistory(&external)
	}
	l.RemoteWorkspace.External = &external
}

// syncFailed records a sync or a removal that failed.
func (l *Ledger) syncFailed(message string, d Desired, now time.Time) {
	remote := l.RemoteWorkspace
	remote.Error, remote.Settings = message, d.Settings
	remote.Failures++
	remote.ResumeAt = now.Add(pacing.Backoff(remote.Failures, d.BackoffMin, d.BackoffMax))
}

// destroySucceeded reports whether the last run was a destroy that succeeded.
func (l Ledger) destroySucceeded() bool {
	return l.Run != nil && l.Run.Type == Destroy && l.Run.Phase == Succeeded
}
