package hcpfake

import (
	"context"
	"time"

	"github.com/hashicorp/go-tfe"
)

// RunOptions are what a run was created with.
type RunOptions struct {
	Message          string            `json:"message"`
	AutoApply        bool              `json:"auto-apply"`
	AllowEmptyApply  bool              `json:"allow-empty-apply"`
	IsDestroy        bool              `json:"is-destroy"`
	PlanOnly         bool              `json:"plan-only"`
	Refresh          bool              `json:"refresh"`
	RefreshOnly      bool              `json:"refresh-only"`
	SavePlan         bool              `json:"save-plan"`
	ReplaceAddrs     []string          `json:"replace-addrs"`
	TargetAddrs      []string          `json:"target-addrs"`
	TerraformVersion string            `json:"terraform-version"`
	RunVariables     []tfe.RunVariable `json:"variables"`
}

type run struct {
	node
	RunOptions
	configuration *configuration
	variables     []Variable // As they were when the run was created.
	source        string
	creator       *user
	created       time.Time
	listing       *Hold // Keeps the run out of lists.
	events        []*record

	status  tfe.RunStatus
	history []tfe.RunStatus
	times   timestamps

	plan, apply *phase
	planned     PlanResult
	cost        *costEstimate
	checks      []*policyCheck
	taskStages  []*taskStage

	awaitsConfirmation bool
	awaitsOverride     bool
	confirmed          bool
	confirmedBy        *user

	// ctx ends when the run is cancelled or discarded. life ends when the run must stop
	// at once, without waiting for holds.
	ctx, life       context.Context
	interrupt, kill context.CancelFunc
	stoppedAs       tfe.RunStatus
	canceled        time.Time
	ended           bool
}

func (ws *workspace) defaultRunOptions() RunOptions {
	return RunOptions{Message: "Triggered via API", AutoApply: ws.settings.AutoApply, Refresh: true, RunVariables: []tfe.RunVariable{}}
}

func createRun(c *call, ws *workspace) reply {
	opts := ws.defaultRunOptions()
	if err := c.input().read(&opts); err != nil {
		return invalid(err.Error())
	}
	v := ws.latestConfiguration()
	if id := c.input().relatedID("configuration-version"); id != "" {
		if v, _ = c.s.resources[id].(*configuration); v == nil || v.ws != ws {
			return notFound
		}
	}
	if opts.IsDestroy && !c.token.may(Write) {
		return notFound
	}
	opts.PlanOnly = opts.PlanOnly || v != nil && v.Speculative
	if validateSettings := ws.validateRun(v, opts, c.fromCLI()); validateSettings != "" {
		return invalid(validateSettings)
	}
	source := "tfe-api"
	switch {
	case c.token.person:
		source = "tfe-ui"
	case c.fromCLI():
		source = "terraform+cloud"
	}
	return c.created(ws.addRun(v, opts, c.token, source))
}

func (ws *workspace) validateRun(v *configuration, opts RunOptions, fromCLI bool) string {
	switch {
	case ws.settings.ExecutionMode == "local" || ws.org.NoOperations:
		return "Remote runs are not enabled for this workspace"
	case v == nil:
		return "Configuration version is missing"
	case v.status == tfe.ConfigurationPending || v.status == tfe.ConfigurationFetching:
		return "Configuration version is still being processed"
	case v.status == tfe.ConfigurationErrored, v.status == tfe.ConfigurationArchived && v.commit == nil:
		return "Configuration version is " + string(v.status)
	case opts.SavePlan:
		return "Saved plans are not supported"
	case opts.IsDestroy && !ws.settings.AllowDestroyPlan:
		return "Destroy plans are not allowed for this workspace"
	case opts.RefreshOnly && (opts.IsDestroy || !opts.Refresh || len(opts.ReplaceAddrs) > 0):
		return "Refresh-only runs cannot destroy, replace or skip the refresh"
	case opts.IsDestroy && len(opts.ReplaceAddrs) > 0:
		return "Destroy runs cannot replace"
	case opts.TerraformVersion != "" && !opts.PlanOnly:
		return "Terraform version can only be set for plan-only runs"
	case opts.TerraformVersion != "" && !ws.s.offers(opts.TerraformVersion):
		return "Terraform version is not available"
	case fromCLI && ws.settings.VCSRepo != nil && !opts.PlanOnly && !opts.IsDestroy:
		return "Apply not allowed for workspaces with a VCS connection"
	}
	return ""
}

// addRun starts a run. The creator is nil for a commit.
func (ws *workspace) addRun(v *configuration, opts RunOptions, creator *token, source string) *run {
	r := &run{
		node: ws.child("runs", "run"), RunOptions: opts, configuration: v, variables: ws.runVariables(),
		source: source, created: time.Now(), times: timestamps{}, listing: ws.script.activeHold(listingGate),
	}
	if creator != nil {
		r.creator = creator.user
		r.AutoApply = r.AutoApply && creator.may(Write)
	}
	if r.TerraformVersion == "" {
		r.TerraformVersion = ws.settings.TerraformVersion
	}
	r.life, r.kill = context.WithCancel(ws.s.ctx)
	r.ctx, r.interrupt = context.WithCancel(r.life)
	r.plan, r.apply = r.newPhase("plans", "plan"), r.newPhase("applies", "apply")
	r.addStages(ws.stages())
	r.setStatus(tfe.RunPending)
	r.note("created")
	ws.runs = append(ws.runs, r)
	ws.s.register(r)
	ws.s.background(r.drive)
	return r
}

func (r *run) setStatus(status tfe.RunStatus) {
	r.status, r.history = status, append(r.history, status)
	r.times.mark(string(status))
	r.ws.s.changed.Broadcast()
}

func (r *run) note(action string) {
	r.events = append(r.events, &record{r.ws.child("run-events", "re"), attributes{"action": action, "created-at": timestamp(time.Now())}})
}

func (r *run) render(c *call) (attributes, relationships) {
	t := c.token
	attrs := attributes{
		"status": r.status, "status-timestamps": r.times, "created-at": timestamp(r.created), "source": r.source,
		"message": r.Message, "auto-apply": r.AutoApply, "allow-empty-apply": r.AllowEmptyApply, "is-destroy": r.IsDestroy,
		"plan-only": r.PlanOnly, "refresh": r.Refresh, "refresh-only": r.RefreshOnly, "save-plan": false,
		"replace-addrs": r.ReplaceAddrs, "target-addrs": r.TargetAddrs, "terraform-version": r.TerraformVersion,
		"variables": r.RunVariables, "has-changes": r.planned.HasChanges, "trigger-reason": "manual",
		"actions": attributes{
			"is-confirmable": r.isConfirmable(), "is-discardable": r.isDiscardable(),
			"is-cancelable": r.isCancelable(), "is-force-cancelable": r.isForceCancelable(),
		},
		"permissions": attributes{
			"can-apply": t.mayRun(Write), "can-cancel": t.mayRun(Write), "can-discard": t.mayRun(Write),
			"can-force-cancel": t.mayRun(Admin), "can-force-execute": t.mayRun(Admin), "can-override-policy-check": t.mayRun(Owner),
		},
	}
	if r.creator == nil {
		attrs["trigger-reason"] = "matched"
	}
	if !r.canceled.IsZero() {
		attrs["canceled-at"], attrs["force-cancel-available-at"] = timestamp(r.canceled), timestamp(r.canceled.Add(c.s.opts.CoolOff))
	}
	return attrs, relationships{
		"workspace": toOne(r.ws), "configuration-version": toOne(r.configuration), "plan": toOne(r.plan), "apply": toOne(r.apply),
		"created-by": toOne(r.creator), "confirmed-by": toOne(r.confirmedBy), "run-events": toMany(r.events),
		"cost-estimate": toOne(r.cost), "policy-checks": toMany(r.checks), "task-stages": toMany(r.taskStages),
		"tf-policy-evaluations": {toMany: true},
	}
}
