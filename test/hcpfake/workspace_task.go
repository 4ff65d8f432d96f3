package hcpfake

import (
	"cmp"
	"slices"

	"github.com/hashicorp/go-tfe"
)

type taskSettings struct {
	Level  tfe.TaskEnforcementLevel `json:"enforcement-level"`
	Stages []tfe.Stage              `json:"stages"`
}

// A workspaceTask is a run task that is attached to a workspace.
type workspaceTask struct {
	node
	taskSettings
	task *runTask
}

func (t *workspaceTask) render(*call) (attributes, relationships) {
	return attributes{"enforcement-level": t.Level, "stage": t.Stages[0], "stages": t.Stages}, relationships{"task": toOne(t.task), "workspace": toOne(t.ws)}
}

func attachTask(c *call, ws *workspace) reply {
	t := &workspaceTask{ws.child("workspace-tasks", "wstask"), taskSettings{Stages: []tfe.Stage{tfe.PostPlan}}, find[*runTask](c, ws.org, c.input().relatedID("task"))}
	switch {
	case t.task == nil:
		return notFound
	case slices.ContainsFunc(ws.tasks, func(other *workspaceTask) bool { return other.task == t.task }):
		return invalid("Task has already been taken")
	}
	if objection := t.write(c.input()); objection != "" {
		return invalid(objection)
	}
	add(c.s, &ws.tasks, t)
	return c.created(t)
}

func updateTask(c *call, t *workspaceTask) reply {
	if objection := t.write(c.input()); objection != "" {
		return invalid(objection)
	}
	return c.show(t)
}

func (t *workspaceTask) write(in input) (objection string) {
	next := taskSettings{t.Level, slices.Clone(t.Stages)}
	isUnknown := func(stage tfe.Stage) bool {
		return !slices.Contains([]tfe.Stage{tfe.PrePlan, tfe.PostPlan, tfe.PreApply, tfe.PostApply}, stage)
	}
	switch err := in.read(&next); {
	case err != nil:
		return err.Error()
	case next.Level != tfe.Advisory && next.Level != tfe.Mandatory:
		return "Enforcement level is not included in the list"
	case len(next.Stages) == 0 || slices.ContainsFunc(next.Stages, isUnknown):
		return "Stages must be one or more of pre_plan, post_plan, pre_apply and post_apply"
	}
	t.taskSettings = next
	return ""
}

// stages are those of the script, and a task that passes wherever one is attached.
func (ws *workspace) stages() Stages {
	s := ws.script.stages
	outcomes := map[tfe.Stage]*Outcome{tfe.PrePlan: &s.PrePlanTask, tfe.PostPlan: &s.PostPlanTask, tfe.PreApply: &s.PreApplyTask, tfe.PostApply: &s.PostApplyTask}
	for _, t := range ws.tasks {
		for _, stage := range t.Stages {
			*outcomes[stage] = cmp.Or(*outcomes[stage], Pass)
		}
	}
	return s
}
