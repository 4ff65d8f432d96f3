package cli

import (
	"context"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/run"
)

// PlanOptions shape a plan-only run.
type PlanOptions struct {
	Scope
	EngineVersion    string
	DetailedExitCode bool
	Format           Format
}

// Plan makes a plan that can never be applied, and prints it.
func (s *Session) Plan(ctx context.Context, name string, o PlanOptions) error {
	if err := o.check(); err != nil {
		return err
	}
	ws, err := s.workspace(ctx, name)
	if err != nil {
		return err
	}
	r, err := s.request(ctx, ws, request{Scope: o.Scope, kind: run.Plan, engineVersion: o.EngineVersion})
	if err != nil {
		return err
	}
	f := s.follow(ws, r)
	if err := f.untilEnd(ctx); err != nil {
		return err
	}
	switch {
	case o.Format.structured():
		err = s.ui.encode(o.Format, f.run)
	case phase(f.run) == run.Succeeded:
		s.ui.notef(plain, "")
		err = s.showPlan(ctx, f.run)
	}
	switch {
	case err != nil:
		return err
	case o.DetailedExitCode && phase(f.run) == run.Succeeded && f.run.HasChanges:
		return ErrHasChanges
	}
	return failure(f.run)
}

// Show prints the plan of a run, or of the newest.
func (s *Session) Show(ctx context.Context, name, id string) error {
	ws, err := s.workspace(ctx, name)
	if err != nil {
		return err
	}
	r, err := s.chooseRun(ws, id)
	if err != nil {
		return err
	}
	if r.Changes == nil {
		return errors.Errorf("%s (%s) has no plan: %s shows how far it came", r.ID, r.Phase, s.command("logs", ws.Name, r.ID))
	}
	if err = s.showPlan(ctx, r); err == nil && awaitsApproval(r) {
		s.ui.notef(plain, "\n%s", s.howToAnswer(ws, r))
	}
	return err
}

func (s *Session) showPlan(ctx context.Context, r *v1alpha1.Run) error {
	texts, err := s.runTexts(ctx, r)
	if err != nil {
		return err
	}
	plan := texts[v1alpha1.RunSecretPlanKey]
	if len(plan) == 0 {
		return errors.Errorf("the plan of %s (%s) is missing from Secret %s: the provider's log says why", r.ID, counts(r), r.SecretName)
	}
	s.ui.clearProgress()
	_, err = s.ui.out.WriteString(s.ui.out.paintPlan(string(plan)))
	return errors.Wrap(err, "cannot write the plan")
}

func (s *Session) howToAnswer(ws *v1alpha1.Workspace, r *v1alpha1.Run) string {
	return "The plan waits. Apply it with " + s.command("approve", ws.Name, r.PlanID) + ", or drop it with " + s.command("discard", ws.Name, r.PlanID) + "."
}
