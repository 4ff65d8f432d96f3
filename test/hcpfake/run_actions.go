package hcpfake

import (
	"net/http"
	"time"

	"github.com/hashicorp/go-tfe"
)

var wrongState = refuse(http.StatusConflict, "transition not allowed", "")

func (r *run) isLive() bool { return !r.ended && r.stoppedAs == "" }

func (r *run) isConfirmable() bool { return r.isLive() && r.awaitsConfirmation }

func (r *run) isDiscardable() bool {
	return r.isLive() && (r.status == tfe.RunPending || r.awaitsConfirmation || r.awaitsOverride)
}

// isCancelable is false in the statuses where a run may rest, even while it is
// not yet confirmable: nothing is running there.
func (r *run) isCancelable() bool {
	switch r.status {
	case tfe.RunPlanned, tfe.RunPostPlanCompleted, tfe.RunCostEstimated, tfe.RunPolicyChecked:
		return false
	default:
		return r.isLive() && !r.awaitsConfirmation && !r.awaitsOverride
	}
}

func (r *run) isForceCancelable() bool {
	return !r.ended && r.life.Err() == nil && !r.canceled.IsZero() && time.Since(r.canceled) >= r.ws.s.opts.CoolOff
}

func applyRun(c *call, r *run) reply {
	if !r.isConfirmable() {
		return wrongState
	}
	r.awaitsConfirmation, r.confirmed, r.confirmedBy = false, true, c.token.user
	r.note("confirmed")
	return accepted
}

func discardRun(_ *call, r *run) reply {
	if !r.isDiscardable() {
		return wrongState
	}
	r.stop(tfe.RunDiscarded)
	return accepted
}

func cancelRun(_ *call, r *run) reply {
	if !r.isCancelable() {
		return wrongState
	}
	r.canceled = time.Now()
	r.stop(tfe.RunCanceled)
	return accepted
}

func forceCancelRun(_ *call, r *run) reply {
	if !r.isForceCancelable() {
		return wrongState
	}
	r.times.mark("force_canceled")
	r.kill()
	return accepted
}

func forceExecuteRun(_ *call, r *run) reply {
	if r.status != tfe.RunPending || !r.isLive() || r.PlanOnly || r.ws.lockedBy == nil {
		return refuse(http.StatusForbidden, "forbidden", "Only a pending run in a locked workspace can be force-executed")
	}
	for _, ahead := range r.ws.queue() {
		if ahead == r {
			break
		}
		if ahead.isDiscardable() {
			ahead.stop(tfe.RunDiscarded)
		} else {
			ahead.stop(tfe.RunCanceled)
		}
	}
	r.ws.lockedBy = nil
	return accepted
}

// stop asks the run to end in status.
func (r *run) stop(status tfe.RunStatus) {
	if r.isLive() {
		r.stoppedAs = status
		r.note(string(status))
		r.interrupt()
	}
}

// abandon ends the run without waiting for holds.
func (r *run) abandon() {
	r.stop(tfe.RunCanceled)
	r.kill()
}
