package hcp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

const noChanges = "No changes.\n"

// plan starts the request's run, and follows it until it can be confirmed or has ended.
func (s *session) plan(ctx context.Context) (run.PlanResult, error) {
	var none run.PlanResult
	if s.req.Run.Options.Upgrade {
		return none, errors.New("HCP Terraform cannot upgrade Terraform providers: run init -upgrade yourself, and commit .terraform.lock.hcl")
	}
	t := s.findRun(s.req.Run.ID)
	if t == nil {
		t = &trackedRun{Local: s.req.Run.ID, Replans: s.req.Run.Replans, PlanOnly: s.planOnly(), Changed: time.Now()}
	}
	if s.req.Speculative && s.req.Stop != "" {
		return none, s.abandon(ctx, t)
	}
	if t.Posted && t.ID == "" {
		if err := s.search(ctx, t); err != nil {
			return none, err
		}
	}
	if t.Replans != s.req.Run.Replans && s.req.Stop == "" {
		if err := s.renew(ctx, t); err != nil {
			return none, err
		}
	}
	switch {
	case t.ID != "":
	case s.req.Stop == "":
		if s.findRun(t.Local) == nil {
			// A plan-only run never calls discardRuns, so those that have ended are dropped here.
			s.Runs = append(slices.DeleteFunc(s.Runs, func(old *trackedRun) bool { return old.PlanOnly && (!old.sent() || ended(old.Status)) }), t)
		}
		return none, s.start(ctx, t)
	case s.req.Stop == run.StopTimeout && s.Upload != nil && !s.Upload.Ready:
		s.Upload = nil // It is taken to be lost.
		fallthrough
	default:
		return none, s.req.Stop
	}

	r, err := s.readRun(ctx, t)
	switch {
	case err != nil:
		return none, err
	case confirmed(r): // A person was quicker, and the rest is an apply.
		return s.planned(ctx, t, r)
	case s.req.Stop != "" && !ended(r.Status):
		return none, s.stop(ctx, t, r)
	case s.req.Stop != "" || stageOf(r.Status) > stageSucceeded && !finishedWithWarning(r):
		return none, s.failure(ctx, r)
	case actions(r).IsConfirmable || ended(r.Status):
		return s.planned(ctx, t, r)
	}
	return none, s.await(ctx, t, r)
}

func (s *session) planned(ctx context.Context, t *trackedRun, r *tfe.Run) (run.PlanResult, error) {
	if r.Plan == nil {
		return run.PlanResult{}, errors.Errorf("run %s has no plan", r.ID)
	}
	// A run that waits for confirmation must get an answer, whatever it counts.
	applicable := r.Status != tfe.RunPlannedAndFinished && !finishedWithWarning(r)
	if !applicable && !s.req.Speculative {
		if err := s.copyCurrentState(ctx); err != nil {
			return run.PlanResult{}, err
		}
	}
	log, err := s.planLog(ctx, r)
	if err != nil {
		return run.PlanResult{}, err
	}
	result := run.PlanResult{
		HasChanges: applicable || t.PlanOnly && r.HasChanges, Resources: log.resources, Unread: log.unread,
		Content: r.ID, EngineVersion: r.TerraformVersion, Confirmed: confirmed(r), PlanOnly: t.PlanOnly,
	}
	var plan jsonPlan
	var jsonErr error
	wantsJSON := s.req.WantsJSON(result.HasChanges)
	if result.HasChanges || wantsJSON || s.mayHaveChecks(log) {
		if plan, jsonErr = s.readJSONPlan(ctx, r.Plan.ID, wantsJSON); s.worthRetrying(jsonErr) {
			return run.PlanResult{}, jsonErr
		}
	}
	switch {
	case !result.HasChanges:
	case jsonErr == nil:
		err = s.describeFromJSON(ctx, r, plan, &result)
	default:
		err = s.describeFromCounts(ctx, r, log, jsonErr, &result)
	}
	if err != nil {
		return run.PlanResult{}, err
	}
	if wantsJSON {
		s.addJSON(plan, jsonErr, &result)
	}
	if finishedWithWarning(r) {
		reasons, err := s.failedChecks(ctx, r)
		if s.worthRetrying(err) {
			return run.PlanResult{}, err
		}
		log.text += s.req.Redactor.String(fmt.Sprintf("[Warning: an apply would need a policy to be overridden. See %s. %s]\n", s.req.Report.Run.URL, strings.Join(reasons, " ")))
	}
	s.health = s.plannedHealth(plan, log)
	result.Unread = s.req.Redactor.String(result.Unread)
	s.log(log.text)
	if result.HasChanges && log.structured {
		log.text += fmt.Sprintf("[The workspace has structured run output, so this names the changes without their values. See %s.]\n", s.req.Report.Run.URL)
	}
	if asked := s.req.Run; !applicable && !t.PlanOnly && asked.Type != run.Refresh && len(asked.Options.Targets) == 0 {
		s.Remote.AdoptionPending = false
	}
	result.Text = log.text
	return result, nil
}
