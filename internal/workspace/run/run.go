// Package run decides what a Workspace does next, whichever executor it has. It does no
// I/O and reads no clock, so the tests can simulate any order of events.
//
// The controller calls Next with what the user wants (Desired) and what has happened so
// far (the Ledger), and gets a piece of Work. It stores Ledger.Begin, has an executor do
// the work, and stores Ledger.After.
package run

import (
	"fmt"
	"time"
)

// A Type is what a run is for.
type Type string

// The types of run.
const (
	Plan    Type = "plan"
	Apply   Type = "apply"
	Refresh Type = "refresh"
	Destroy Type = "destroy"

	// Check is a drift check. If it finds drift to correct, it becomes an Apply, or in a
	// remote workspace is followed by one. It is not shown to users otherwise.
	Check Type = "check"
)

// A Trigger is why a run was started.
type Trigger string

// The triggers.
const (
	ByChange   Trigger = "Change"
	ByRequest  Trigger = "Request"
	ByDrift    Trigger = "Drift"
	ByRetry    Trigger = "Retry"
	ByDelete   Trigger = "Delete"
	ByExternal Trigger = "External"

	// ByPullRequest is only that of a speculative plan, which no Ledger has.
	ByPullRequest Trigger = "PullRequest"
)

// A Phase is how far a run has come.
type Phase string

// The phases. The last four are final.
const (
	Queued           Phase = "Queued"
	Planning         Phase = "Planning"
	AwaitingApproval Phase = "AwaitingApproval"
	Applying         Phase = "Applying"
	Succeeded        Phase = "Succeeded"
	Failed           Phase = "Failed"
	Cancelled        Phase = "Cancelled"
	Superseded       Phase = "Superseded"
)

// Held is what status shows in place of AwaitingApproval while a Policy's rule or window
// holds the plan. It is never stored, because an earlier release would not know it.
const Held Phase = "Held"

// Final reports whether a run in this phase has ended.
func (p Phase) Final() bool {
	return p == Succeeded || p == Failed || p == Cancelled || p == Superseded
}

// Options are what a request may ask of one run.
type Options struct {
	EngineVersion string   `json:"engineVersion,omitempty"`
	Replace       []string `json:"replace,omitempty"`
	Targets       []string `json:"targets,omitempty"`

	// Upgrade has init choose the versions of Terraform providers again.
	Upgrade bool `json:"upgrade,omitempty"`

	// Review makes the run wait for approval, whatever spec.forProvider.approval says.
	Review bool `json:"review,omitempty"`
}

// Changes count what a plan does.
type Changes struct {
	Add     int32 `json:"add"`
	Change  int32 `json:"change"`
	Destroy int32 `json:"destroy"`
	Import  int32 `json:"import,omitempty"`
	Move    int32 `json:"move,omitempty"`
	Forget  int32 `json:"forget,omitempty"`
}

// Rare formats the counts of imports, moves and forgets that are not zero. Most plans
// have none of these.
func (c Changes) Rare(importFormat, moveFormat, forgetFormat string) (text string) {
	formats := []string{importFormat, moveFormat, forgetFormat}
	for i, count := range []int32{c.Import, c.Move, c.Forget} {
		if count != 0 {
			text += fmt.Sprintf(formats[i], count)
		}
	}
	return text
}

// String returns the counts as an engine's plan does.
func (c Changes) String() string {
	return fmt.Sprintf("%d to add, %d to change, %d to destroy", c.Add, c.Change, c.Destroy) + c.Rare(", %d to import", ", %d to move", ", %d to forget")
}

// A Run is one plan, and the apply of that plan. Or it is one edit of the state.
type Run struct {
	ID      string  `json:"id"`
	Type    Type    `json:"type"`
	Trigger Trigger `json:"trigger"`
	Phase   Phase   `json:"phase"`
	Message string  `json:"message,omitempty"`
	Token   string  `json:"token,omitempty"`
	Options Options `json:"options,omitzero"`

	// Edit is what a run that edits the state is to do, until it has ended. Tries counts
	// how often it has begun.
	Edit  *StateEdit `json:"edit,omitempty"`
	Tries int        `json:"tries,omitempty"`

	// Inputs and Credentials are the digests of Desired, and Revision is the revision of
	// the source, as they were when planning began.
	Inputs      string `json:"inputs,omitempty"`
	Credentials string `json:"credentials,omitempty"`
	Revision    string `json:"revision,omitempty"`

	// HostCredentials is that digest of Desired, as it was when planning began.
	HostCredentials string `json:"hostCredentials,omitempty"`

	// Early is true for a requested destroy whose request may be older than the
	// deletion. The user may have wanted an apply, so the request is no consent to
	// destroy with inputs that were never applied.
	Early bool `json:"early,omitempty"`

	// Replans counts how often the plan was made again. That is because credentials were
	// rotated or, if OutOfDate is true, because Policies had held it for long.
	// Fingerprint identifies the changes of the first plan, to compare later ones with.
	Replans     int    `json:"replans,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	OutOfDate   bool   `json:"outOfDate,omitempty"`

	// Retries counts the earlier retries whose place in the history this one has taken.
	Retries int `json:"retries,omitempty"`

	// Unread tells users which parts of the plan could not be read. If the counts are
	// among them, Changes is nil.
	Unread string `json:"unread,omitempty"`

	PlanID        string   `json:"planID,omitempty"`
	Changes       *Changes `json:"changes,omitempty"`
	HasChanges    bool     `json:"hasChanges,omitempty"`
	EngineVersion string   `json:"engineVersion,omitempty"`

	Review Review `json:"review,omitzero"`

	// Reviewed is nil unless the run follows the merge of a pull request.
	Reviewed *Reviewed `json:"reviewed,omitempty"`

	Remote RemoteRun `json:"remote,omitzero"`

	// Confirmed is true when a person has approved the plan in the remote workspace.
	Confirmed bool `json:"confirmed,omitempty"`

	Created  time.Time `json:"created"`
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
}

// Active reports whether r exists and has not ended.
func (r *Run) Active() bool { return r != nil && !r.Phase.Final() }

// isFullApply reports whether a successful run leaves its inputs fully applied.
func (r *Run) isFullApply() bool { return r.Type == Apply && len(r.Options.Targets) == 0 }

// isPlainApply reports whether r is an apply without targets, replacements or an upgrade, which an
// automatic retry would therefore repeat exactly.
func (r *Run) isPlainApply() bool {
	return r.isFullApply() && len(r.Options.Replace) == 0 && !r.Options.Upgrade
}

// destroysApplied reports whether r is a destroy that uses the snapshot of the last
// apply. A destroy that a user requests after the deletion uses the live inputs instead.
func (r *Run) destroysApplied() bool { return r.Type == Destroy && (r.Trigger != ByRequest || r.Early) }

// Replanning reports whether r has a plan ID, and is being planned again.
func (r *Run) Replanning() bool { return r.PlanID != "" && (r.Phase == Queued || r.Phase == Planning) }

// waiting reports whether r is active, and neither its plan nor its apply is under way.
func (r *Run) waiting() bool {
	return r != nil && (r.Phase == Queued || r.Phase == AwaitingApproval && !r.Confirmed)
}
