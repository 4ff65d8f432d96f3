package workspace

import (
	"context"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

const reasonAutoApplyRefused = "AutoApplyRefused"

// suspendAutoApply has a remote workspace's auto-apply turned off while a plan would be held
// here, because nothing here sees the plans that HCP Terraform applies by itself. A
// contradiction is no error in the inputs: those stop the sync that turns auto-apply off.
func suspendAutoApply(_ context.Context, s *scope) error {
	live, d, l := s.inputs.snapshot, &s.desired, s.record.ledger
	if live.HCP == nil || !d.MayApply(l) && !d.Deleting {
		return nil
	}
	if !live.WantsAutoApply() {
		if s.inputs.err != nil { // The user may just have removed it, and no other setting is written now.
			s.inputs.snapshot = live.WithAutoApplySuspended()
		}
		return nil
	}
	d.ReviewAdoption = live.HCP.Settings.Adopt != snapshot.HCPRef{}
	const intro = "auto-apply is kept off in the remote workspace, because HCP Terraform would apply plans "
	const remove = "remove hcp.autoApply and hcp.autoApplyRunTrigger"
	switch {
	case d.Approval != run.Auto:
		s.autoApplyRefusal = errors.Errorf("%sthat approval %s holds: set approval to Auto, or %s", intro, d.Approval, remove)
	case !s.policies.Empty():
		s.autoApplyRefusal = errors.Errorf("%swithout asking the Policies that cover this Workspace: %s, or have the Policies leave it out", intro, remove)
	case !d.Deleting && !l.StateEdited && l.Provisioned:
		return nil
	}
	if s.autoApplyRefusal != nil {
		s.autoApplyRefusal = async.WithReason(reasonAutoApplyRefused, s.autoApplyRefusal)
	}
	s.inputs.snapshot = live.WithAutoApplySuspended()
	return nil
}
