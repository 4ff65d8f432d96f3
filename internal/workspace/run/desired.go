package run

import (
	"time"

	"github.com/terraplane/provider-terraplane/internal/policy/gate"
)

// Approval says which plans wait for a person.
type Approval string

// The approval modes.
const (
	Auto        Approval = "Auto"
	Destructive Approval = "Destructive"
	Manual      Approval = "Manual"
)

// A DriftPolicy says what to do about drift.
type DriftPolicy string

// The drift policies.
const (
	Correct DriftPolicy = "Correct"
	Detect  DriftPolicy = "Detect"
	Off     DriftPolicy = "Off"
)

// Desired is what a Workspace's object and inputs ask for.
type Desired struct {
	// Inputs is the digest of everything that a run would use, except the values of
	// credentials. It is empty while any input cannot be read. Credentials is the digest
	// of those values, and FullDigest covers both.
	Inputs, Credentials, FullDigest string

	// HostCredentials is the digest of the credentials for private child modules. A change
	// only retries a run that has failed.
	HostCredentials string

	// Changed names the inputs, and Rotated the credentials, that differ from those
	// of the current run.
	Changed, Rotated []string

	// MovedTo is the name of the executor if that is a detached one, and the last apply
	// ran in the controller. Otherwise it is empty.
	MovedTo string

	Deleting bool

	// Orphaned is true if the Workspace is being deleted without a destroy.
	Orphaned bool

	// Waiting keeps applies and destroys from starting, for example until a Workspace in
	// dependsOn is applied.
	Waiting bool

	// MayCreate and MayUpdate are what spec.managementPolicies allows.
	MayCreate, MayUpdate bool

	Approval       Approval
	ApproveDestroy bool

	// ReviewAdoption holds the first plan with changes in a remote workspace that is adopted
	// with auto-apply. Such a Workspace cannot start with approval Manual, as others can.
	ReviewAdoption bool

	// Policies is what the Policies that match the Workspace ask now. Approvals are the
	// Approval objects that name it.
	Policies  gate.Requirements
	Approvals []gate.Approval

	// PullRequests is true if a plan may be compared with that of a pull request.
	PullRequests bool

	// HistoryLimit is how many ended runs are kept, or zero for HistoryLength.
	HistoryLimit int

	Drift         DriftPolicy
	DriftInterval time.Duration

	// CheckWaits keeps a drift check from starting while those of other Workspaces run.
	CheckWaits bool

	// Attempts is how often a failing apply is tried, or zero for no limit.
	Attempts               int
	BackoffMin, BackoffMax time.Duration

	// Requests are the valid values of the annotation run-new, including those that
	// have had their runs.
	Requests []Request

	// Triggered is true while run-new is "true", even if that request is not valid.
	Triggered bool

	// TriggerResetFor is the annotation run-taken: the ID of the run for which run-new
	// was last reset to "false".
	TriggerResetFor string

	// TriggeredBy is the field manager that applied run-new: "true" from a manifest. It
	// is empty if the annotation was set by hand.
	TriggeredBy string

	// These are the annotations approve and discard (a plan ID), cancel (a run ID) and
	// force-unlock (a lock ID).
	Approve, Discard, Cancel, Unlock string

	// Push is the ID of a state that a user has put in the store.
	Push string

	// Edit is the annotation state-edit, or nil. It may have had its run.
	Edit *EditRequest

	// InputError is why the inputs cannot be read. It is empty while they only wait for
	// the source to be fetched. WasApplied is true if the record has the snapshot of an
	// apply.
	InputError string
	WasApplied bool

	// Remote is true if a remote workspace does the work. Settings is then the digest
	// of its settings, which are synced every Poll and whenever they change.
	Remote   bool
	Settings string
	Poll     time.Duration

	// Timeout is how long a plan or an apply may take.
	Timeout time.Duration
}

// A Request asks for one run.
type Request struct {
	// Token is the value of run-new. It is empty for "true", which is reset to "false"
	// instead of being remembered.
	Token   string
	Type    Type
	Options Options
}

// Observed is what is happening now.
type Observed struct {
	Now time.Time

	// Working is true while any process has an operation under way for the Workspace.
	Working bool

	// Watched is the detached work as it was at its last step, if its executor has
	// been watching it since and has seen nothing new.
	Watched *DetachedWork
}

// MayApply reports whether the management policies allow an apply now.
func (d Desired) MayApply(l Ledger) bool {
	if l.Provisioned {
		return d.MayUpdate
	}
	return d.MayCreate || l.MayHaveResources && d.MayUpdate
}

// goal identifies what an automatic run would try to reach: the live inputs, or the
// destroy. A Backoff applies to one goal, so a corrected input is tried at once.
func (d Desired) goal() string {
	if d.Deleting {
		return destroyGoal + d.Inputs
	}
	return d.Inputs
}

// goalOf returns the goal that a run was for.
func (d Desired) goalOf(r *Run) string {
	if r.Type == Destroy {
		return destroyGoal + d.Inputs
	}
	return r.Inputs
}

const destroyGoal = "destroy:"

// Pending returns the first request that has not had its run, or nil.
func (d Desired) Pending(l Ledger) *Request {
	for i, r := range d.Requests {
		isNew := !l.Used(r.Token)
		if r.Token == "" {
			isNew = !d.NeedsTriggerReset(l) && !d.Reapplied(l)
		}
		if isNew {
			return &d.Requests[i]
		}
	}
	return nil
}

// NeedsTriggerReset reports whether run-new: "true" has had its run, and has yet to be
// reset to "false".
func (d Desired) NeedsTriggerReset(l Ledger) bool {
	return l.PendingTriggerReset != "" && l.PendingTriggerReset != d.TriggerResetFor
}

// inputsChanged is the message of a run whose inputs are no longer the live ones.
func (d Desired) inputsChanged() string {
	return withList("The inputs changed", d.Changed)
}

// withList ends a sentence with a list of names, if there are any.
func withList(sentence string, names []string) string {
	if len(names) == 0 {
		return sentence + "."
	}
	return sentence + ": " + List(names, len(names)) + "."
}
