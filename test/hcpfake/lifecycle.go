package hcpfake

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-tfe"
)

// A step is one part of a run's life. It returns the status that the run ends
// in, or proceed.
type step func() tfe.RunStatus

const proceed tfe.RunStatus = ""

func (r *run) drive() {
	steps := []step{
		r.waitForTurn, r.fetch, r.tasks(tfe.PrePlan), r.makePlan, r.tasks(tfe.PostPlan), r.estimateCost, r.checkPolicies,
		r.decide, r.tasks(tfe.PreApply), r.applyPlan, r.tasks(tfe.PostApply),
	}
	end := proceed
	for i := 0; i < len(steps) && end == proceed && r.ctx.Err() == nil; i++ {
		end = steps[i]()
	}
	if r.ctx.Err() != nil {
		end = cmp.Or(r.stoppedAs, tfe.RunCanceled)
	}
	r.finish(cmp.Or(end, tfe.RunApplied))
}

// pass takes the run through statuses, staying in each as the script says. It
// reports whether the run may go on.
func (r *run) pass(statuses ...tfe.RunStatus) bool {
	for _, status := range statuses {
		if r.ctx.Err() != nil {
			return false
		}
		r.setStatus(status)
		r.stayInStatus()
	}
	return r.ctx.Err() == nil
}

func (r *run) stayInStatus() {
	script := r.ws.script
	if !script.pause(r.ctx, runGate(r.status)) {
		return
	}
	status := r.status
	for _, detour := range script.detours[status] {
		r.setStatus(detour)
		if !script.pause(r.ctx, runGate(detour)) {
			return
		}
	}
	r.status = status
}

// queue returns the runs that want the workspace's lock, oldest first.
func (ws *workspace) queue() []*run {
	return where(ws.runs, func(r *run) bool { return !r.ended && !r.PlanOnly })
}

func (r *run) waitForTurn() tfe.RunStatus {
	ws := r.ws
	r.stayInStatus()
	if !r.PlanOnly && ws.s.await(r.ctx, func() bool { return ws.lockedBy == nil && ws.queue()[0] == r }) {
		ws.lockedBy, ws.currentRun = r, r
		r.times.mark("plan_queueable")
	}
	return proceed
}

func (r *run) fetch() tfe.RunStatus {
	if v := r.configuration; r.pass(tfe.RunFetching, tfe.RunFetchingCompleted) && v.status == tfe.ConfigurationArchived {
		if v.commit == nil {
			return tfe.RunErrored
		}
		v.setStatus(tfe.ConfigurationUploaded)
	}
	return proceed
}

func (r *run) makePlan() tfe.RunStatus {
	r.pass(tfe.RunQueuing)
	if !r.start(r.plan, tfe.RunPlanQueued, tfe.RunPlanning) {
		return proceed
	}
	ws := r.ws
	job := Job{
		RunOptions: r.RunOptions, RunID: r.id, Workspace: ws.settings.Name, Files: r.configuration.files,
		WorkingDirectory: ws.settings.WorkingDirectory, Variables: r.variables, State: ws.rawState(),
		Structured: ws.settings.StructuredRunOutput, WantSchemas: r.source == "terraform+cloud", Dir: r.dir(),
	}
	var (
		engine  = ws.script.engine
		planned PlanResult
		err     error
	)
	ws.s.unlocked(func() { planned, err = engine.Plan(r.ctx, job, r.plan) })
	if err == nil {
		r.plan.counts, err = countPlanned(planned.JSON)
	}
	if r.plan.end(err); err != nil {
		return tfe.RunErrored
	}
	r.planned = planned
	r.pass(tfe.RunPlanned)
	return proceed
}

// start takes the run and one of its phases through the queue.
func (r *run) start(p *phase, queued, running tfe.RunStatus) bool {
	if r.ctx.Err() != nil {
		return false
	}
	if p.setStatus("queued"); !r.pass(queued) {
		return false
	}
	limit := r.ws.s.opts.Concurrency
	if !r.ws.s.await(r.ctx, func() bool { return limit == 0 || len(where(r.ws.org.runs(), (*run).isRunning)) < limit }) {
		return false
	}
	p.begin()
	return r.pass(running)
}

func (r *run) canBeApplied() bool { return !r.PlanOnly && (r.planned.HasChanges || r.AllowEmptyApply) }

func (r *run) decide() tfe.RunStatus {
	if !r.canBeApplied() {
		return tfe.RunPlannedAndFinished
	}
	if !r.AutoApply && r.planned.HasChanges {
		r.awaitsConfirmation = true
		r.ws.s.changed.Broadcast()
		r.ws.s.await(r.ctx, func() bool { return r.confirmed })
		r.ws.s.sleep(r.ctx, r.ws.script.delay) // An action takes effect after its reply.
	}
	r.pass(tfe.RunConfirmed)
	return proceed
}

// waitForOverride rests in status until the run is overridden or stopped.
func (r *run) waitForOverride(status tfe.RunStatus) {
	r.awaitsOverride = true
	r.pass(status)
	r.ws.s.await(r.ctx, func() bool { return !r.awaitsOverride })
}

func (r *run) applyPlan() tfe.RunStatus {
	r.pass(tfe.RunQueuingApply)
	if !r.start(r.apply, tfe.RunApplyQueued, tfe.RunApplying) {
		return proceed
	}
	var (
		state []byte
		err   error
	)
	r.ws.s.unlocked(func() { state, err = r.planned.Apply(r.ctx, r.apply) })
	if len(state) > 0 && r.ws.exists() {
		err = cmp.Or(err, r.ws.saveState(state, r))
	}
	r.apply.counts = countApplied(r.apply.log)
	if r.apply.end(err); err != nil {
		return tfe.RunErrored
	}
	r.configuration.Provisional = false
	return proceed
}

func (r *run) finish(status tfe.RunStatus) {
	s := r.ws.s
	s.unlocked(func() { _ = os.RemoveAll(r.dir()) })
	r.ws.script.pause(r.life, runGate(status))
	status = cmp.Or(r.stoppedAs, status)
	r.ended = true
	r.kill()
	r.plan.settle()
	r.apply.settle()
	r.settleStages()
	if r.ws.lockedBy == resource(r) {
		r.ws.lockedBy = nil
	}
	r.setStatus(status)
	if status == tfe.RunApplied {
		r.ws.triggerRuns()
	}
}

func (r *run) dir() string { return filepath.Join(r.ws.s.dir, r.id) }
