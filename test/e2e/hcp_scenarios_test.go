package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/test/harness"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

func TestHCP(t *testing.T) {
	t.Parallel()
	e := newHCPEnv(t)
	e.cases(map[string]func(*testing.T, hcpEnv){"H1-restart": hcpRestart})

	tests := map[string]func(*testing.T, hcpEnv){
		"H3-nothing-to-destroy": hcpNothingToDestroy, "H4-lost-replies": hcpLostReplies, "H4-stranger": hcpStranger, "H5-sensitivity": hcpSensitivity,

		"approval": hcpApproval, "people": hcpPeople, "policies": hcpPolicies, "uploads": hcpUploads, "stopping": hcpStopping,
		"requests": hcpRequests, "drift": hcpDrift, "vcs": hcpVCS, "real-engine": hcpRealEngine,

		"settings": hcpSettings, "adoption": hcpAdoption, "observing": hcpObserving, "deletion": hcpDeletion, "orphan": hcpOrphan, "refusals": hcpRefusals,
		"examples": hcpExamples,
	}
	for mix := range 8 {
		tests[fmt.Sprintf("H2-mix-%03b", mix)] = func(t *testing.T, e hcpEnv) { hcpStages(t, e, mix&1 != 0, mix&2 != 0, mix&4 != 0) }
	}
	e.cases(tests)
}

func hcpRestart(t *testing.T, e hcpEnv) {
	pending := e.remote.HoldConfiguration(tfe.ConfigurationPending)
	ws := e.put()
	pending.Wait(t)
	e.waitText(ws, "configurationVersionID", e.remote.ConfigurationVersions()[0].ID)
	e.Provider.Restart()
	e.waitMore(hcpfake.ReadConfigurationVersion, 1)
	e.wantRequests(hcpfake.CreateRun, 0)

	pending.Release()
	at := e.atProvider(e.WaitReady(ws))
	r := e.wantRuns(tfe.RunApplied)[0]
	e.wantRequests(hcpfake.CreateConfigurationVersion, 1)
	e.wantRequests(hcpfake.Upload, 1)
	page := e.srv.URL() + "/app/acme/workspaces/" + e.name
	if at.ConfigurationVersionID != "" || at.RemoteWorkspace.ID != e.remote.ID() || at.RemoteWorkspace.URL != page ||
		at.Run.Remote.ID != r.ID || at.Run.Remote.Status != "applied" || at.Run.Remote.URL != page+"/runs/"+r.ID {
		t.Errorf("status is %s", e.json(at))
	}
}

func hcpStages(t *testing.T, e hcpEnv, cost, policy, tasks bool) {
	var stages hcpfake.Stages
	statuses := []tfe.RunStatus{tfe.RunPlanned}
	if tasks {
		stages.PostPlanTask, statuses = hcpfake.Pass, append(statuses, tfe.RunPostPlanRunning, tfe.RunPostPlanCompleted)
	}
	if cost {
		stages.Cost, statuses = hcpfake.Pass, append(statuses, tfe.RunCostEstimating, tfe.RunCostEstimated)
	}
	if policy {
		stages.PolicyCheck, statuses = hcpfake.Pass, append(statuses, tfe.RunPolicyChecking, tfe.RunPolicyChecked)
	}
	e.remote.SetStages(stages)
	var holds []*hcpfake.Hold
	for _, status := range statuses {
		holds = append(holds, e.remote.HoldRun(status))
	}
	ws := e.put()
	for i, status := range statuses {
		if phase := e.atProvider(e.waitText(ws, "run.remote.status", string(status))).Run.Phase; phase != "Planning" {
			t.Errorf("the phase is %s while the run is held in %s", phase, status)
		}
		e.wantRequests(hcpfake.ApplyRun, 0)
		holds[i].Release()
	}
	e.WaitReady(ws)
	e.wantRuns(tfe.RunApplied)
	e.wantRequests(hcpfake.ApplyRun, 1)
}

func hcpNothingToDestroy(t *testing.T, e hcpEnv) {
	ws := e.WaitReady(e.put())
	_, err := e.remote.Destroy(t.Context())
	e.check(err)
	e.wantRuns(tfe.RunApplied, tfe.RunApplied)
	e.remove(ws)
	if runs := e.wantRuns(tfe.RunApplied, tfe.RunApplied, tfe.RunPlannedAndFinished); !runs[2].IsDestroy || e.remote.ID() != "" {
		t.Errorf("the last run is %+v, and workspace %q is left", runs[2], e.remote.ID())
	}
}

func hcpLostReplies(t *testing.T, e hcpEnv) {
	var faults []*hcpfake.Injection
	for _, f := range []hcpfake.Fault{
		{Route: hcpfake.CreateWorkspace, AfterEffect: true},
		{Route: hcpfake.CreateRun, AfterEffect: true},
		{Route: hcpfake.ApplyRun, AfterEffect: true, Status: http.StatusGatewayTimeout},
		{Route: hcpfake.CreateConfigurationVersion, Status: http.StatusTooManyRequests},
		{Route: hcpfake.ReadRun, Status: http.StatusServiceUnavailable},
	} {
		f.Workspace = e.name
		faults = append(faults, e.srv.Inject(f))
	}
	at := e.atProvider(e.WaitReady(e.put()))
	e.wantRuns(tfe.RunApplied)
	for _, route := range []hcpfake.Route{hcpfake.CreateWorkspace, hcpfake.CreateRun, hcpfake.ApplyRun} {
		e.wantRequests(route, 1)
	}
	if len(at.History) != 1 || slices.ContainsFunc(faults, func(f *hcpfake.Injection) bool { return f.Hits() == 0 }) {
		t.Errorf("a fault hit nothing, or failed a run: %s", e.json(at.History))
	}
}

func hcpStranger(t *testing.T, e hcpEnv) {
	id := e.theirs()
	e.remove(e.waitProblem(e.put(), "already exists", "hcp.adopt"))
	if writes := e.remote.Requests().Writes(); e.remote.ID() != id || len(writes) > 0 {
		t.Errorf("the stranger's workspace was written to: %+v", writes)
	}
}

func hcpSensitivity(t *testing.T, e hcpEnv) {
	var ws harness.Object
	for i, sensitive := range []bool{false, true, false} {
		value, names := fmt.Sprint("value-", i), "[]"
		if sensitive {
			names = "[size]"
		}
		if i == 2 { // The variable is deleted, and cannot be made again at once.
			e.srv.Inject(hcpfake.Fault{Route: hcpfake.CreateVariable, Workspace: e.name, Status: http.StatusInternalServerError, Times: 2})
		}
		ws = e.put(hcpPollsFast, "vars: {size: "+value+"}", "hcp: {name: "+e.name+", sensitiveVars: "+names+"}", "writeConnectionSecretToRef: {name: "+e.name+"}")
		e.WaitFor(ws, "the output "+value, func(o harness.Object) bool {
			return e.Secret(e.name)["size"] == value && o.Text("status.atProvider.run.phase") == "Succeeded" && len(e.atProvider(o).History) == i+1
		})
		if v := e.variable("size"); v.Value != value || v.Sensitive != sensitive || strings.Contains(e.json(e.atProvider(e.Get(ws))), value) == sensitive {
			t.Errorf("the variable is %+v, and status is %s", v, e.json(e.atProvider(e.Get(ws))))
		}
		writes := len(e.remote.Requests().Writes())
		if e.waitMore(hcpfake.ListVariables, 2); len(e.remote.Requests().Writes()) != writes {
			t.Errorf("writes go on: %+v", e.remote.Requests().Writes()[writes:])
		}
	}
	for i, r := range e.wantRuns(tfe.RunApplied, tfe.RunApplied, tfe.RunApplied) {
		if len(r.Variables) != 1 || r.Variables[0].Value != fmt.Sprint("value-", i) {
			t.Errorf("run %d had the variables %+v", i, r.Variables)
		}
	}
	e.wantRequests(hcpfake.Upload, 1)
	e.Annotate(ws, "crossplane.io/poll-interval", "")
}
