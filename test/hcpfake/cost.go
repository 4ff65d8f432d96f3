package hcpfake

import "github.com/hashicorp/go-tfe"

type costEstimate struct {
	node
	progress
	verdict
}

func (e *costEstimate) render(*call) (attributes, relationships) {
	attrs := attributes{"status": e.status, "status-timestamps": e.times}
	switch e.status {
	case "finished":
		// The fake knows no prices, which the real service reports like this.
		attrs["prior-monthly-cost"], attrs["proposed-monthly-cost"], attrs["delta-monthly-cost"] = "0.0", "0.0", "0.0"
		attrs["matched-resources-count"] = 0
	case "errored":
		attrs["error-message"] = e.message()
	}
	return attrs, nil
}

func (r *run) estimateCost() tfe.RunStatus {
	switch e := r.cost; {
	case e == nil:
	case len(r.TargetAddrs) > 0:
		e.setStatus("skipped_due_to_targeting")
	default:
		if e.setStatus("queued"); !r.pass(tfe.RunCostEstimating) {
			break
		}
		if e.outcome == Pass {
			e.setStatus("finished")
		} else {
			e.setStatus("errored")
		}
		r.pass(tfe.RunCostEstimated)
	}
	return proceed
}
