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
	e.cases(map[string]func(*testing.T, hcpEnv){"restart": hcpResumesAfterRestart})

	tests := map[string]func(*testing.T, hcpEnv){
		"nothing-to-destroy": hcpDeletesEmptyWorkspace,
		"lost-replies":       hcpRepeatsNoWriteAfterLostReply,
		"name-taken":         hcpRefusesUnownedWorkspace,
		"sensitivity":        hcpChangesVariableSensitivity,

		"approval":      hcpWaitsForApproval,
		"decided-in-ui": hcpFollowsDecisionsInUI,
		"policies":      hcpReportsPolicyChecks,
		"uploads":       hcpRetriesUploads,
		"stopping":      hcpCancelsRemoteRuns,
		"requests":      hcpPassesRunOptions,
		"drift":         hcpDetectsAndCorrectsDrift,
		"drift-turns":   hcpChecksDriftInTurns,
		"vcs":           hcpFollowsVCSRuns,
		"real-engine":   hcpPassesValuesToRealEngine,

		"settings":  hcpSyncsSettings,
		"operator":  hcpTakesOverFromTheOperator,
		"sets":      hcpTreatsVariableSetsAsInputs,
		"adoption":  hcpAdoptsWorkspace,
		"manual":    hcpFollowsTheOrganizationPage,
		"observing": hcpObserverOnlyPlans,
		"deletion":  hcpDestroysWhatWasApplied,
		"orphan":    hcpFindsOrphanAgain,
		"refusals":  hcpRefusesUnsupportedSpecs,
		"examples":  hcpExamplesAreValid,
	}
	// Every combination of the optional stages. From the left, the digits of the name
	// stand for run tasks, a policy check and a cost estimate.
	for mix := range 8 {
		tests[fmt.Sprintf("stages-%03b", mix)] = func(t *testing.T, e hcpEnv) { hcpWaitsForEveryStage(t, e, mix&1 != 0, mix&2 != 0, mix&4 != 0) }
	}
	e.cases(tests)
}

func hcpResumesAfterRestart(t *testing.T, e hcpEnv) {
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
		at.Run.Remote.ID != r.ID || at.Run.Remote.ConfigurationVersionID != r.ConfigurationVersionID || at.Run.Remote.Status != "applied" || at.Run.Remote.URL != page+"/runs/"+r.ID {
		t.Errorf("status is %s", e.json(at))
	}
}

func hcpWaitsForEveryStage(t *testing.T, e hcpEnv, cost, policy, tasks bool) {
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

func hcpDeletesEmptyWorkspace(t *testing.T, e hcpEnv) {
	ws := e.WaitReady(e.put())
	_, err := e.remote.Destroy(t.Context())
	e.check(err)
	e.wantRuns(tfe.RunApplied, tfe.RunApplied)
	e.remove(ws)
	if runs := e.wantRuns(tfe.RunApplied, tfe.RunApplied, tfe.RunPlannedAndFinished); !runs[2].IsDestroy || e.remote.ID() != "" {
		t.Errorf("the last run is %+v, and workspace %q is left", runs[2], e.remote.ID())
	}
}

func hcpRepeatsNoWriteAfterLostReply(t *testing.T, e hcpEnv) {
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

func hcpRefusesUnownedWorkspace(t *testing.T, e hcpEnv) {
	id := e.createByHand()
	e.remove(e.waitProblem(e.put(), "already exists", "hcp.adopt"))
	if writes := e.remote.Requests().Writes(); e.remote.ID() != id || len(writes) > 0 {
		t.Errorf("someone else's workspace was written to: %+v", writes)
	}
}

func hcpChangesVariableSensitivity(t *testing.T, e hcpEnv) {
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
