package local

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/engine"
	"github.com/terraplane/provider-terraplane/internal/executor"
	"github.com/terraplane/provider-terraplane/internal/run"
)

// Apply applies the saved plan, and journals its progress as it goes.
func (e *Executor) Apply(ctx context.Context, job *executor.Job) error {
	plan, err := job.Record.Get(ctx, executor.PlanPart)
	if err != nil {
		return err
	}
	if plan == nil {
		return errors.New("the saved plan is missing from the store")
	}
	j, err := readJournal(ctx, job)
	if err != nil {
		return err
	}
	w, err := e.open(ctx, job)
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.restorePlanFiles(ctx); err != nil {
		return err
	}

	concluded := true
	err = w.locking(ctx, func() error {
		if err := w.engine.Write(engine.PlanFile, plan); err != nil {
			return err
		}
		keeper, err := w.keepJournal(ctx, j)
		if err != nil {
			return err
		}
		defer func() { keeper.stop(ctx.Err() == nil) }() // An interrupted engine may not be read to its end.
		concluded, err = w.engine.Apply(ctx, keeper.add)
		return err
	})
	if err == nil && job.Run.Type == run.Destroy && w.state == nil {
		job.Record.Stage(map[string][]byte{journalPart: nil, executor.StatePart: nil, executor.OutputsPart: nil})
		return nil
	}

	var failure *engine.Error
	if errors.As(err, &failure) && failure.Mentions("Failed to save state", "Failed to persist state") {
		concluded = false
		// Its advice on how to save the state by hand is for us.
		failure.Diagnostics = slices.DeleteFunc(failure.Diagnostics, func(d engine.Diagnostic) bool {
			return strings.Contains(d.Detail, erroredFile) || strings.Contains(d.Detail, "state push")
		})
	}
	// An engine that cannot reach its backend leaves the state in a file.
	unsaved, _ := os.ReadFile(w.engine.Path(erroredFile))
	if whole, torn := engine.ParseState(unsaved); torn == nil && whole.Version != 0 {
		job.Record.Stage(map[string][]byte{executor.RescuedPart: unsaved})
		return executor.CutOff(err)
	}
	if concluded && err != nil && len(j.Events) == 0 && w.state == nil {
		job.Record.Stage(map[string][]byte{journalPart: nil})
		return err // Nothing was done, and the backend may be what failed.
	}
	state, stateErr := w.keepState(ctx)
	switch {
	case stateErr != nil:
		return executor.CutOff(stateErr)
	case !concluded || err != nil && len(j.missingFrom(state)) > 0:
		return executor.CutOff(err)
	}
	job.Record.Stage(map[string][]byte{journalPart: nil})
	return err
}
