package local

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/engine"
	"github.com/terraplane/provider-terraplane/internal/executor"
	"github.com/terraplane/provider-terraplane/internal/run"
	"github.com/terraplane/provider-terraplane/internal/snapshot"
)

const noChanges = "No changes.\n"

// Plan plans the job's run.
func (e *Executor) Plan(ctx context.Context, job *executor.Job) (executor.Planned, error) {
	if job.Run.Type != run.Plan { // That may come between another plan and its apply.
		if err := adoptRescued(ctx, job); err != nil {
			return executor.Planned{}, err
		}
	}
	destroying := job.Run.Type == run.Destroy
	data, err := job.Record.Get(ctx, executor.StatePart)
	if err != nil {
		return executor.Planned{}, err
	}
	if !destroying && len(data) > executor.MaxStateSize {
		return executor.Planned{}, executor.ErrStateTooLarge
	}
	stored, err := engine.ParseState(data)
	if err != nil {
		return executor.Planned{}, err
	}
	if destroying && job.Snapshot.BackendType() == "" && !tracksAnything(stored) {
		return executor.Planned{Text: noChanges}, nil
	}
	w, err := e.open(ctx, job)
	if err != nil {
		return executor.Planned{}, err
	}
	defer w.close()

	began := time.Now()
	plan, err := w.plan(ctx)
	if err == nil && w.state == nil {
		var moved bool
		if moved, err = w.followBackend(ctx, data, stored); moved && err == nil {
			plan, err = w.plan(ctx)
		}
	}
	if err != nil {
		return executor.Planned{}, err
	}
	return w.save(ctx, plan, began)
}

// tracksAnything also counts an object that a failed replacement left deposed.
func tracksAnything(state *engine.State) bool {
	return slices.ContainsFunc(state.Resources, func(r engine.StateResource) bool { return r.Mode == "managed" && len(r.Instances) > 0 })
}

func (w *workdir) plan(ctx context.Context) (plan engine.Plan, err error) {
	r := w.job.Run
	opts := engine.PlanOptions{
		Destroy: r.Type == run.Destroy, RefreshOnly: r.Type == run.Refresh,
		Replace: r.Options.Replace, Targets: r.Options.Targets,
	}
	command := func() (err error) {
		plan, err = w.engine.Plan(ctx, opts)
		return err
	}
	err = w.locking(ctx, command)

	// A destroy first reads every data source, and what they read may be gone.
	var failure *engine.Error
	if opts.Destroy && errors.As(err, &failure) && ctx.Err() == nil {
		_, _ = io.WriteString(w.job.Log, "Planning the destroy from the state alone.\n")
		if opts.SkipRefresh = true; w.locking(ctx, command) == nil {
			return plan, nil
		}
	}
	return plan, err
}

// followBackend compares the state that the plan found in the backend with the
// copy in the store. A backend that lacks the state is given it, since a plan
// from nothing would create everything again.
func (w *workdir) followBackend(ctx context.Context, data []byte, stored *engine.State) (moved bool, err error) {
	found, err := w.engine.PriorState()
	if err != nil {
		return false, err
	}
	previous := w.job.Previous
	switched := previous != nil && previous.BackendDigest() != w.job.Snapshot.BackendDigest()
	same := found.Lineage == stored.Lineage
	switch {
	case same && found.Serial == stored.Serial:
		return false, nil
	case len(stored.Objects()) == 0 && len(found.Objects())+len(found.Outputs) == 0:
		return false, nil
	case len(stored.Objects()) == 0:
	case !same && len(found.Objects()) == 0, same && switched && found.Serial < stored.Serial:
		if w.job.Run.Type == run.Plan || w.job.ObserveOnly {
			return false, nil
		}
		_, _ = io.WriteString(w.job.Log, "The backend does not have this Workspace's state. Copying it there.\n")
		return true, w.push(ctx, data, true)
	case !same && !shareAnObject(found, stored):
		return false, errors.New("the backend holds another state than this Workspace's: correct the backend, or push the state that it should use with force")
	}
	if w.job.Run.Type != run.Destroy {
		_, err = w.keepState(ctx)
	}
	return false, err
}

func shareAnObject(a, b *engine.State) bool {
	others := b.Objects()
	for address, object := range a.Objects() {
		if other, ok := others[address]; ok && other.ID() == object.ID() {
			return true
		}
	}
	return false
}

func (w *workdir) save(ctx context.Context, plan engine.Plan, began time.Time) (executor.Planned, error) {
	out := executor.Planned{Text: noChanges, PlanResult: run.PlanResult{HasChanges: plan.HasChanges, EngineVersion: w.engine.Version()}}
	if !plan.HasChanges {
		return out, nil
	}
	changes := slices.DeleteFunc(plan.Changes, func(c engine.Change) bool { return !c.Action.ChangesInfrastructure() })
	for _, c := range changes {
		out.Resources = append(out.Resources, w.job.Redactor.String(c.Address))
		if c.Action == engine.Create || c.Action == engine.Replace {
			out.Changes.Add++
		}
		if c.Action == engine.Delete || c.Action == engine.Replace {
			out.Changes.Destroy++
		}
		if c.Action == engine.Update {
			out.Changes.Change++
		}
	}
	slices.Sort(out.Resources)

	// Where nobody will decide on the text, its cost in a process is spared.
	if t := w.job.Run.Type; (t == run.Destroy || t == run.Check) && !w.job.Reviewed {
		out.Text = summary(changes, w.job)
	} else {
		var err error
		if out.Text, err = w.engine.PlanText(ctx); err != nil {
			return out, err
		}
	}
	out.Content = snapshot.Sum(out.Text)
	if w.job.Run.Type == run.Plan {
		return out, nil
	}
	file, err := os.ReadFile(w.engine.Path(engine.PlanFile))
	if err != nil {
		return out, errors.Wrap(err, "cannot read the plan")
	}
	planned, err := json.Marshal(journal{Planned: changes})
	w.job.Record.Stage(map[string][]byte{executor.PlanPart: file, executor.PlanFilesPart: w.writtenSince(began), journalPart: planned})
	return out, errors.Wrap(err, "cannot encode the plan's changes")
}

func summary(changes []engine.Change, job *executor.Job) string {
	lines := make([]string, len(changes))
	for i, c := range changes {
		lines[i] = c.Address + ": " + string(c.Action) + "\n"
	}
	slices.Sort(lines)
	return job.Redactor.String(strings.Join(lines, ""))
}
