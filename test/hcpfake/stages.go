package hcpfake

import (
	"cmp"

	"github.com/hashicorp/go-tfe"
)

// An Outcome is how one of a run's stages ends. The zero value leaves it out.
type Outcome string

// The outcomes. Any failure of a cost estimate, or of a task after the apply,
// lets the run go on.
const (
	Pass         Outcome = "pass"
	AdvisoryFail Outcome = "advisory" // The run goes on.
	SoftFail     Outcome = "soft"     // A policy waits for an override. For a task it is HardFail.
	HardFail     Outcome = "hard"     // The run ends in errored.
)

// The names that the API gives to the policy and the task of every stage.
const (
	PolicyName = "house-rules"
	TaskName   = "scanner"
)

// Stages say what a run goes through besides its plan and apply.
type Stages struct {
	PrePlanTask, PostPlanTask, PreApplyTask, PostApplyTask Outcome

	// PolicyEvaluation is an OPA policy in the post-plan task stage.
	PolicyEvaluation Outcome

	// Cost is the cost estimate.
	Cost Outcome

	// PolicyCheck is a legacy Sentinel check.
	PolicyCheck Outcome

	// Reason is what a failed policy, task or estimate says.
	Reason string
}

// A verdict is a scripted Outcome and its reason.
type verdict struct {
	outcome Outcome
	reason  string
}

func (v verdict) blocks() bool { return v.outcome == SoftFail || v.outcome == HardFail }

func (v verdict) message() string {
	if v.outcome == Pass {
		return "Passed."
	}
	return cmp.Or(v.reason, "The plan is not allowed.")
}

func (r *run) addStages(s Stages) {
	of := func(o Outcome) verdict { return verdict{o, s.Reason} }
	r.addTaskStage(tfe.PrePlan, of(s.PrePlanTask), verdict{})
	r.addTaskStage(tfe.PostPlan, of(s.PostPlanTask), of(s.PolicyEvaluation))
	if !r.PlanOnly {
		r.addTaskStage(tfe.PreApply, of(s.PreApplyTask), verdict{})
		r.addTaskStage(tfe.PostApply, of(s.PostApplyTask), verdict{})
	}
	if s.Cost != "" {
		r.cost = &costEstimate{r.ws.child("cost-estimates", "ce"), newProgress(), of(s.Cost)}
		r.ws.s.register(r.cost)
	}
	if s.PolicyCheck != "" {
		r.checks = []*policyCheck{{r.ws.child("policy-checks", "polchk"), newProgress(), of(s.PolicyCheck), r}}
		r.ws.s.register(r.checks[0])
	}
}

func (r *run) settleStages() {
	if r.cost != nil {
		r.cost.settle()
	}
	for _, check := range r.checks {
		check.settle()
	}
	for _, stage := range r.taskStages {
		stage.settle()
		for _, part := range stage.parts() {
			part.settle()
		}
	}
}
