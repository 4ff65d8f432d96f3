package hcpfake

import (
	"slices"
	"testing"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/terraform/tree"
)

// A Run is a run as it was at one moment.
type Run struct {
	RunOptions
	ID, ConfigurationVersionID, Source string

	Status  tfe.RunStatus
	History []tfe.RunStatus

	HasChanges, Confirmable, Ended bool

	// ConfirmedBy is the user who confirmed it, "person" for Server.Person.
	ConfirmedBy string

	// Variables are those of the workspace and its variable sets when the run was created.
	Variables []Variable

	PlanLog, ApplyLog string
}

// A ConfigurationVersion is a configuration version as it was at one moment.
type ConfigurationVersion struct {
	ID          string
	Status      tfe.ConfigurationStatus
	Speculative bool

	// Uploaded says whether a PUT has arrived, processed or not.
	Uploaded bool

	// Files are nil until it has been processed. They must not be changed.
	Files tree.Tree
}

// ID returns the workspace's ID, or "" if it does not exist.
func (w *Workspace) ID() string {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	if ws := w.live(); ws != nil {
		return ws.id
	}
	return ""
}

// Creations returns how many times the workspace has been created.
func (w *Workspace) Creations() int {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return len(w.incarnations)
}

// Variables returns the workspace's variables, oldest first.
func (w *Workspace) Variables() []Variable {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	if ws := w.live(); ws != nil {
		return ws.variableValues()
	}
	return nil
}

// State returns the current state, or nil.
func (w *Workspace) State() []byte {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	if ws := w.live(); ws != nil {
		return slices.Clone(ws.rawState())
	}
	return nil
}

// ConfigurationVersions returns all that the workspace has had, oldest first,
// even after it was deleted.
func (w *Workspace) ConfigurationVersions() (versions []ConfigurationVersion) {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	for _, ws := range w.incarnations {
		for _, v := range ws.configurations {
			versions = append(versions, ConfigurationVersion{v.id, v.status, v.Speculative, v.uploads > 0, v.files})
		}
	}
	return versions
}

// Runs returns all that the workspace has had, oldest first, even after it was
// deleted.
func (w *Workspace) Runs() []Run {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	return w.runs()
}

func (w *Workspace) runs() (runs []Run) {
	for _, ws := range w.incarnations {
		for _, r := range ws.runs {
			seen := Run{
				RunOptions: r.RunOptions, ID: r.id, ConfigurationVersionID: r.configuration.id, Source: r.source,
				Status: r.status, History: slices.Clone(r.history), Variables: slices.Clone(r.variables),
				HasChanges: r.planned.HasChanges, Confirmable: r.isConfirmable(), Ended: r.ended,
				PlanLog: string(r.plan.log), ApplyLog: string(r.apply.log),
			}
			if r.confirmedBy != nil {
				seen.ConfirmedBy = r.confirmedBy.name
			}
			runs = append(runs, seen)
		}
	}
	return runs
}

// WaitForRun waits for a run that meets every condition, and returns the newest
// such. A condition must not call the Server.
func (w *Workspace) WaitForRun(tb testing.TB, conditions ...func(Run) bool) Run {
	tb.Helper()
	var found []Run
	if !w.s.waitFor(tb, func() bool {
		found = w.runs()
		for _, condition := range conditions {
			found = where(found, condition)
		}
		return len(found) > 0
	}) {
		tb.Fatalf("no run of workspace %s met the conditions: it has %+v", w.name, w.Runs())
	}
	return found[len(found)-1]
}

// WaitUntilProcessed waits until the workspace has a configuration version, its
// newest is neither pending nor fetching, and its state, if any, is processed.
func (w *Workspace) WaitUntilProcessed(tb testing.TB) {
	tb.Helper()
	if !w.s.waitFor(tb, func() bool {
		ws := w.live()
		if ws == nil || len(ws.configurations) == 0 || ws.isProcessingState() {
			return false
		}
		status := ws.configurations[len(ws.configurations)-1].status
		return status != tfe.ConfigurationPending && status != tfe.ConfigurationFetching
	}) {
		tb.Fatalf("workspace %s is missing, has no configuration version, or is still processing one or its state", w.name)
	}
}

// WithID is a condition for WaitForRun.
func WithID(id string) func(Run) bool { return func(r Run) bool { return r.ID == id } }

// InStatus is a condition for WaitForRun. Hold a passing status to see it.
func InStatus(status tfe.RunStatus) func(Run) bool {
	return func(r Run) bool { return r.Status == status }
}

// Confirmable is a condition for WaitForRun.
func Confirmable(r Run) bool { return r.Confirmable }

// Ended is a condition for WaitForRun.
func Ended(r Run) bool { return r.Ended }
