package run

import "github.com/terraplane/provider-terraplane/internal/policy/gate"

// NeedsApproval reports whether the Workspace itself asks for an approval of r's plan.
// Policies may ask for more: see Verdict.
func (d Desired) NeedsApproval(l Ledger, r *Run) bool {
	return !r.Confirmed && (d.approvalAsked(r) || d.Precaution(l, r) != "")
}

// MayBeReviewed reports whether a person may have to read the plan that r is about to make.
func (d Desired) MayBeReviewed(l Ledger, r *Run) bool {
	if r.Type == Destroy {
		return d.NeedsApproval(l, r) || d.Policies != gate.Requirements{}
	}
	return r.Type != Check || d.Drift == Correct
}

// approvalAsked reports whether the spec or the run's request asks for an approval of r.
func (d Desired) approvalAsked(r *Run) bool {
	switch {
	case r.Options.Review:
		return true
	case r.Type == Destroy:
		return d.ApproveDestroy
	}
	return d.Approval == Manual || d.Approval == Destructive && r.Changes != nil && r.Changes.Destroy > 0
}

// Precaution says why a plan waits for approval even though the user may not have asked
// for that. It is empty if there is no such reason.
func (d Desired) Precaution(l Ledger, r *Run) string {
	switch {
	case l.StateEdited:
		return "The state has been edited since the last apply."
	case d.ReviewAdoption && !l.Provisioned && r.Type != Destroy:
		return "It is the first in an adopted workspace, where auto-apply stays off until an apply has succeeded."
	case r.destroysApplied() && d.MovedTo != "":
		return "It runs in a " + d.MovedTo + ", and the last apply did not, so it may have other credentials."
	case r.Type == Destroy, d.Approval != Destructive && !l.Imported:
		return ""
	case r.Changes == nil:
		return "Its counts could not be read, so it may destroy something."
	case r.Changes.Forget > 0:
		return "It removes resources from the state without destroying them."
	case r.Changes.Destroy > 0 && l.Imported:
		return "It would destroy something after a recovery that was not exact."
	}
	return ""
}
