package hcpfake

import "github.com/hashicorp/go-tfe"

type taskStage struct {
	node
	progress
	run         *run
	stage       tfe.Stage
	results     []*taskResult
	evaluations []*policyEvaluation
}

// A stagePart is a task or a policy evaluation.
type stagePart struct {
	node
	progress
	verdict
	stage *taskStage
}

type (
	taskResult       struct{ stagePart }
	policyEvaluation struct{ stagePart }
)

func (r *run) addTaskStage(stage tfe.Stage, task, policy verdict) {
	if task.outcome == "" && policy.outcome == "" {
		return
	}
	ws := r.ws
	t := &taskStage{node: ws.child("task-stages", "ts"), progress: newProgress(), run: r, stage: stage}
	if stage == tfe.PostApply && task.blocks() {
		task.outcome = AdvisoryFail
	}
	if task.outcome != "" {
		t.results = []*taskResult{{stagePart{ws.child("task-results", "taskrs"), newProgress(), task, t}}}
		ws.s.register(t.results[0])
	}
	if policy.outcome != "" {
		t.evaluations = []*policyEvaluation{{stagePart{ws.child("policy-evaluations", "poleval"), newProgress(), policy, t}}}
		ws.s.register(t.evaluations[0])
	}
	r.taskStages = append(r.taskStages, t)
	ws.s.register(t)
}

func (t *taskStage) parts() (parts []*stagePart) {
	for _, result := range t.results {
		parts = append(parts, &result.stagePart)
	}
	for _, evaluation := range t.evaluations {
		parts = append(parts, &evaluation.stagePart)
	}
	return parts
}

func (r *run) tasks(stage tfe.Stage) step {
	return func() tfe.RunStatus {
		for _, t := range r.taskStages {
			if t.stage == stage {
				return t.execute()
			}
		}
		return proceed
	}
}

func (t *taskStage) execute() tfe.RunStatus {
	r := t.run
	t.setStatus("running")
	for _, part := range t.parts() {
		part.setStatus("running")
	}
	if !r.pass(tfe.RunStatus(t.stage + "_running")) {
		return proceed
	}
	var fatal, overridable bool
	for _, result := range t.results {
		result.conclude(result.outcome == Pass)
		fatal = fatal || result.blocks()
	}
	for _, evaluation := range t.evaluations {
		evaluation.conclude(!evaluation.blocks())
		fatal, overridable = fatal || evaluation.outcome == HardFail, evaluation.outcome == SoftFail
	}
	switch {
	case fatal, overridable && !r.canBeApplied():
		t.setStatus("failed")
		return tfe.RunErrored
	case overridable:
		t.setStatus("awaiting_override")
		r.waitForOverride(tfe.RunPostPlanAwaitingDecision)
	default:
		t.setStatus("passed")
	}
	r.pass(tfe.RunStatus(t.stage + "_completed"))
	return proceed
}

func (p *stagePart) conclude(passed bool) {
	if passed {
		p.setStatus("passed")
	} else {
		p.setStatus("failed")
	}
}

func (p *stagePart) hasResult() bool {
	return p.status == "passed" || p.status == "failed" || p.status == "overridden"
}

func (t *taskStage) isOverridable() bool { return t.status == "awaiting_override" && t.run.isLive() }

func overrideTaskStage(c *call, t *taskStage) reply {
	if !t.isOverridable() {
		return wrongState
	}
	t.setStatus("passed")
	for _, evaluation := range t.evaluations {
		evaluation.setStatus("overridden")
	}
	t.run.awaitsOverride = false
	return c.show(t)
}

func (t *taskStage) render(c *call) (attributes, relationships) {
	may := c.token.mayRun(Owner)
	return attributes{
		"stage": t.stage, "status": t.status, "status-timestamps": t.times, "created-at": timestamp(t.run.created),
		"actions":     attributes{"is-overridable": t.isOverridable()},
		"permissions": attributes{"can-override": may, "can-override-policy": may, "can-override-tasks": may},
	}, relationships{"run": toOne(t.run), "task-results": toMany(t.results), "policy-evaluations": toMany(t.evaluations)}
}

func (t *taskResult) render(*call) (attributes, relationships) {
	attrs := attributes{"status": t.status, "status-timestamps": t.times, "task-name": TaskName, "workspace-task-enforcement-level": tfe.Mandatory}
	if t.outcome == AdvisoryFail || t.stage.stage == tfe.PostApply {
		attrs["workspace-task-enforcement-level"] = tfe.Advisory
	}
	if t.hasResult() {
		attrs["message"] = t.message()
	}
	return attrs, relationships{"task-stage": toOne(t.stage)}
}

func (e *policyEvaluation) render(*call) (attributes, relationships) {
	return attributes{"status": e.status, "status-timestamps": e.times, "policy-kind": tfe.OPA, "result-count": e.resultCount()},
		relationships{"policy-attachable": toOne(e.stage)}
}

func (e *policyEvaluation) resultCount() attributes {
	done := e.hasResult()
	return attributes{
		"passed": oneIf(done && e.outcome == Pass), "advisory-failed": oneIf(done && e.outcome == AdvisoryFail),
		"mandatory-failed": oneIf(done && e.blocks()), "errored": 0,
	}
}

func listPolicyOutcomes(c *call, e *policyEvaluation) reply {
	if !e.hasResult() {
		return list[*record](c, nil)
	}
	outcome := attributes{"policy_name": PolicyName, "description": e.message(), "query": "data.terraform.deny", "status": "failed", "enforcement_level": "mandatory"}
	switch e.outcome {
	case Pass:
		outcome["status"] = "passed"
	case AdvisoryFail:
		outcome["enforcement_level"] = "advisory"
	}
	return list(c, []*record{{node{kind: "policy-set-outcomes", id: "psout-" + e.id}, attributes{
		"policy-set-name": "policies", "overridable": e.outcome != HardFail, "outcomes": []attributes{outcome}, "result_count": e.resultCount(),
	}}})
}
