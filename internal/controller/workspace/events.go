package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/run"
)

// announce tells of what a stored change of the ledger means: in events, in
// metrics, and by removing the Secrets of runs that have left the history.
func (h *handler) announce(ctx context.Context, o owner, before, after run.Ledger) {
	tell := func(e event.Event) { h.Events.Event(o.object(), e) }
	for _, r := range []*run.Run{after.Run, after.Plan} {
		if !r.Active() {
			continue
		}
		switch was := before.Find(r.ID); {
		case was != nil && was.Phase == r.Phase:
		case r.Phase == run.Planning:
			tell(event.Normal("RunStarted", fmt.Sprintf("Started %s %s (trigger: %s)", r.Type, r.ID, r.Trigger)))
		case r.Phase == run.AwaitingApproval:
			tell(event.Normal("RunPlanned", fmt.Sprintf("%s made plan %s: %s", r.ID, r.PlanID, counts(r))))
		case r.Phase == run.Applying:
			tell(event.Normal("RunApplying", fmt.Sprintf("%s is applying plan %s", r.ID, r.PlanID)))
		}
	}

	ended := false
	for _, r := range slices.Backward(after.History) {
		if was := before.Find(r.ID); was != nil && was.Phase.Final() {
			continue
		}
		ended = true
		h.Metrics.Run(r)
		reason := event.Reason("Run" + r.Phase)
		switch r.Phase {
		case run.Succeeded:
			tell(event.Normal(reason, fmt.Sprintf("%s %s succeeded: %s", r.Type, r.ID, counts(&r))))
		case run.Failed:
			tell(event.Warning(reason, errors.Errorf("%s %s failed: %s", r.Type, r.ID, r.Message)))
		default:
			tell(event.Normal(reason, fmt.Sprintf("%s %s ended: %s", r.Type, r.ID, r.Message)))
		}
	}
	if drift := after.Drift; drift != nil && drift.Found && (before.Drift == nil || !before.Drift.Found) {
		tell(event.Warning("DriftDetected", errors.New(driftMessage(drift))))
	}
	if len(after.Unaccounted) > 0 && len(before.Unaccounted) == 0 {
		tell(event.Warning(run.ReasonInterrupted, errors.New(clip(after.Problem.Message))))
	}

	if ended && len(before.History) == run.HistoryLength {
		var keep []string
		for _, r := range append([]*run.Run{after.Run, after.Plan}, pointers(after.History)...) {
			if r != nil {
				keep = append(keep, r.ID)
			}
		}
		if err := h.removeRunSecrets(context.WithoutCancel(ctx), o, keep...); err != nil {
			h.Log.Error(err, "Cannot remove old runs", "workspace", o.NamespacedName)
		}
	}
}

func pointers(runs []run.Run) []*run.Run {
	out := make([]*run.Run, len(runs))
	for i := range runs {
		out[i] = &runs[i]
	}
	return out
}

func counts(r *run.Run) string {
	if r.Changes == nil || !r.HasChanges {
		return "no changes"
	}
	return fmt.Sprintf("%d to add, %d to change, %d to destroy", r.Changes.Add, r.Changes.Change, r.Changes.Destroy)
}
