package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-tfe"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/test/harness"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

func (e hcpEnv) waitNextPlan(ws harness.Object, after v1alpha1.Run) v1alpha1.Run {
	e.t.Helper()
	e.WaitFor(ws, "another run", func(o harness.Object) bool { return o.Text("status.atProvider.run.id") != after.ID })
	return e.waitRun(ws, "AwaitingApproval")
}

func hcpWaitsForApproval(t *testing.T, e hcpEnv) {
	ws := e.put("approval: Manual", "waitForRun: false")
	first := e.waitRun(ws, "AwaitingApproval", "waits for approval")
	e.WaitReady(ws)
	if plan := e.WaitSecret(first.SecretName, "plan")["plan"]; !strings.Contains(plan, "terraform_data.echo will be created") || first.Changes.Add != 1 {
		t.Errorf("the plan is %q, with %+v", plan, first.Changes)
	}
	e.Patch(ws, "spec: {forProvider: {vars: {size: 2}}}")
	second := e.waitNextPlan(ws, first)
	e.Annotate(ws, v1alpha1.AnnotationDiscard, second.PlanID)
	e.wantRuns(tfe.RunDiscarded, tfe.RunDiscarded)

	e.requestRun(ws, "apply", "again")
	third := e.waitNextPlan(ws, second)
	e.wantRequests(hcpfake.ApplyRun, 0)
	e.Annotate(ws, v1alpha1.AnnotationApprove, third.PlanID)
	e.waitOutput(ws, "size", `"2"`)
	e.wantRuns(tfe.RunDiscarded, tfe.RunDiscarded, tfe.RunApplied)
	e.WaitFor(ws, "the apply's log", func(harness.Object) bool {
		return strings.Contains(e.Secret(third.SecretName)["log"], "Apply complete!")
	})
}

func hcpFollowsDecisionsInUI(t *testing.T, e hcpEnv) {
	ws := e.put("approval: Manual", hcpPollsFast)
	first := e.waitRun(ws, "AwaitingApproval")
	e.check(e.remote.Discard(t.Context(), first.Remote.ID))
	e.waitRun(ws, "Cancelled", "discarded")

	e.Patch(ws, "spec: {forProvider: {vars: {size: 2}}}")
	e.check(e.remote.Confirm(t.Context(), e.waitNextPlan(ws, first).Remote.ID))
	e.WaitReady(ws)
	if at := e.atProvider(e.waitOutput(ws, "size", `"2"`)); len(at.History) != 2 || at.Run.Trigger != "Change" {
		t.Errorf("status is %s", e.json(at))
	}
	e.wantRuns(tfe.RunDiscarded, tfe.RunApplied)
	e.wantRequests(hcpfake.ApplyRun, 0)
	e.Annotate(ws, "crossplane.io/poll-interval", "")
}

func hcpReportsPolicyChecks(t *testing.T, e hcpEnv) {
	e.remote.SetStages(hcpfake.Stages{PolicyCheck: hcpfake.HardFail, Reason: "Buckets must be private."})
	ws := e.waitProblem(e.put("retry: {attempts: 1}"), "Buckets must be private.")

	e.remote.SetStages(hcpfake.Stages{PolicyCheck: hcpfake.SoftFail})
	e.remote.Detour(tfe.RunPlanning, "pondering")
	unknown := e.remote.HoldRun("pondering")
	e.requestRun(ws, "apply", "again")
	e.waitRun(ws, "Planning", `"pondering"`, "does not know")
	unknown.Release()
	e.check(e.remote.Override(t.Context(), e.waitRun(ws, "Planning", "Override it").Remote.ID))
	e.WaitReady(ws)
	e.wantRuns(tfe.RunErrored, tfe.RunApplied)
}

func hcpRetriesUploads(t *testing.T, e hcpEnv) {
	e.remote.LoseNextUpload()
	e.remote.FailNextUpload("The archive is damaged.")
	ws := e.put(hcpRetriesFast)
	e.waitRun(ws, "Planning", "to be processed")
	e.Patch(ws, "spec: {forProvider: {timeout: 1s}}")
	e.waitProblem(ws, "timeout")
	e.Patch(ws, "spec: {forProvider: {timeout: 1h}}")
	history := e.atProvider(e.WaitReady(ws)).History
	if !slices.ContainsFunc(history, func(r v1alpha1.Run) bool { return strings.Contains(r.Message, "The archive is damaged.") }) || history[0].Trigger != "Retry" {
		t.Errorf("the history is %s", e.json(history))
	}
	e.wantRuns(tfe.RunApplied)
}

func hcpCancelsRemoteRuns(_ *testing.T, e hcpEnv) {
	applying := e.remote.HoldRun(tfe.RunApplying)
	ws := e.put("retry: {attempts: 1}")
	e.Annotate(ws, v1alpha1.AnnotationCancel, e.atProvider(e.waitText(ws, "run.remote.status", "applying")).Run.ID)
	e.waitRun(ws, "Cancelled")
	applying.Release()

	e.remote.HoldRun(tfe.RunPlanning)
	e.requestRun(ws, "apply", "again")
	e.waitText(ws, "run.remote.status", "planning")
	e.Patch(ws, "spec: {forProvider: {timeout: 1s}}")
	e.waitRun(ws, "Failed", "timeout")
	e.wantRuns(tfe.RunCanceled, tfe.RunCanceled)
	e.wantRequests(hcpfake.CancelRun, 2)
}

func hcpPassesRunOptions(t *testing.T, e hcpEnv) {
	const address = "terraform_data.echo"
	ws := e.WaitReady(e.put("engine: {version: 1.14.0}"))
	for i, annotations := range []string{
		"run-type: plan, %[1]s/run-terraform-version: 1.15.5",
		"run-type: refresh, %[1]s/run-terraform-version: null",
		"run-type: apply, %[1]s/run-replace: " + address + ", %[1]s/run-target: " + address,
	} {
		e.Patch(ws, fmt.Sprintf("metadata: {annotations: {%[1]s/run-new: r%[2]d, %[1]s/"+annotations+"}}", v1alpha1.Group, i))
		e.waitText(ws, "history[0].request", fmt.Sprint("r", i))
	}
	runs := e.wantRuns(tfe.RunApplied, tfe.RunPlannedAndFinished, tfe.RunPlannedAndFinished, tfe.RunApplied)
	if !runs[1].PlanOnly || runs[1].TerraformVersion != "1.15.5" || !runs[2].RefreshOnly || runs[2].TerraformVersion != "1.14.0" ||
		!slices.Equal(runs[3].ReplaceAddrs, []string{address}) || !slices.Equal(runs[3].TargetAddrs, []string{address}) {
		t.Errorf("the runs are %+v", runs)
	}
	if version := e.atProvider(e.Get(ws)).Plan.EngineVersion; version != "1.15.5" {
		t.Errorf("the plan shows version %s", version)
	}
	e.wantRequests(hcpfake.UpdateWorkspace, 0)
	e.wantRequests(hcpfake.Upload, 1)
}

func hcpDetectsAndCorrectsDrift(t *testing.T, e hcpEnv) {
	var drifted atomic.Bool
	e.remote.SetEngine(hcpfake.ScriptedFunc(func(job hcpfake.Job) hcpfake.Scripted {
		script := hcpfake.Echo(job)
		if drifted.Load() {
			script.Drifted = []string{"terraform_data.echo"}
		}
		return script
	}))
	drifted.Store(true)
	ws := e.WaitCondition(e.put("approval: Manual", "drift: {policy: Detect, interval: 2s}"), "Ready", metav1.ConditionFalse, "waits for approval")
	e.Annotate(ws, v1alpha1.AnnotationApprove, e.atProvider(ws).Run.PlanID)
	e.WaitCondition(ws, "Drifted", metav1.ConditionTrue, "terraform_data.echo")
	if check := e.remote.Runs()[1]; !check.PlanOnly {
		t.Errorf("a check that may only detect is %+v", check)
	}

	e.Patch(ws, "spec: {forProvider: {drift: {policy: Correct}}}")
	correction := e.waitRun(ws, "AwaitingApproval")
	runs := e.remote.Runs()
	if check, last := runs[len(runs)-2], runs[len(runs)-1]; !check.PlanOnly || last.ID != correction.Remote.ID || !last.Confirmable {
		t.Errorf("the correction %+v follows %+v", last, check)
	}
	e.wantRequests(hcpfake.ApplyRun, 1)
	drifted.Store(false)
	e.Patch(ws, "spec: {forProvider: {approval: Auto, drift: {interval: 1h}}}")
	if r := e.waitRun(ws, "Succeeded"); r.Trigger != "Drift" || r.Remote.ID != correction.Remote.ID || r.Remote.Status != "applied" {
		t.Errorf("the correction is %s", e.json(r))
	}
}

func hcpFollowsVCSRuns(t *testing.T, e hcpEnv) {
	e.remote.SetEngine(hcpfake.ScriptedFunc(func(job hcpfake.Job) hcpfake.Scripted {
		script := hcpfake.Echo(job)
		script.Outputs["commit"] = hcpfake.Output{Value: string(job.Files["db/main.tf"].Data)}
		return script
	}))
	push := func(content string) (sha string) {
		sha, err := e.remote.Push(hcpfake.Commit{Message: content, Files: map[string]string{"db/main.tf": content}})
		e.check(err)
		return sha
	}
	first := push("first")
	fetching := e.remote.HoldConfiguration(tfe.ConfigurationFetching)
	e.putConfigMap(e.name, map[string]string{"region": "eu", "not.a.name": "x"})
	ws := e.from("{vcs: {repository: acme/infra, oauthTokenID: ot-1}, path: db}", hcpPollsFast,
		"varsFrom: [{configMapRef: {name: "+e.name+"}}]", "writeConnectionSecretToRef: {name: "+e.name+"}")
	e.waitRun(ws, "Planning", "fetch")
	fetching.Release()
	e.waitOutput(e.WaitReady(ws), "region", `"eu"`)
	e.waitText(ws, "run.sourceRevision", first)

	sha := push("second")
	theirs := e.waitRun(ws, "AwaitingApproval", "Someone else")
	e.check(e.remote.Confirm(t.Context(), theirs.Remote.ID))
	e.WaitFor(ws, "their outputs in the Secret", func(harness.Object) bool { return e.Secret(e.name)["commit"] == "second" })
	if r := e.waitRun(ws, "Succeeded"); r.Trigger != "External" || r.SourceRevision != sha || e.settings().WorkingDirectory != "db" {
		t.Errorf("the run is %s, in %q", e.json(r), e.settings().WorkingDirectory)
	}

	// The destroy queues behind a commit that nobody applies, and does not use it.
	push("third")
	unapplied := e.remote.WaitForRun(t, hcpfake.Confirmable)
	e.Delete(ws)
	e.waitRun(ws, "Planning", "Queued behind run "+unapplied.ID)
	e.check(e.remote.Discard(t.Context(), unapplied.ID))
	e.WaitGone(ws)
	runs := e.wantRuns(tfe.RunApplied, tfe.RunApplied, tfe.RunDiscarded, tfe.RunApplied)
	if !runs[3].IsDestroy || runs[3].ConfigurationVersionID != runs[1].ConfigurationVersionID {
		t.Errorf("the destroy is %+v", runs[3])
	}
	e.wantRequests(hcpfake.CreateConfigurationVersion, 0)
}

func hcpPassesValuesToRealEngine(t *testing.T, e hcpEnv) {
	const text = `${file("/etc/hostname")} %{ if true } "quoted" \ $${x}`
	e.remote.SetEngine(hcpfake.NewRealEngine(t))
	e.putSecret(e.name+"-in", map[string]string{"password": "correct-horse-battery"})
	ws := e.from("{inline: "+e.json(`
variable "text" {}
variable "nested" { type = any }
variable "sum" {}
variable "password" {}
resource "terraform_data" "kept" { input = var.password }
output "text" { value = var.text }
output "nested" { value = var.nested }
output "sum" { value = var.sum }
output "password" { value = var.password }
`)+"}", "vars: "+e.json(map[string]any{"text": text, "nested": map[string]any{"for": []any{text, int64(9007199254740993), nil}}}),
		"varsFrom: [{secretRef: {name: "+e.name+"-in}}]", "hcp: {name: "+e.name+", hclVars: {sum: 1 + 2}}", "writeConnectionSecretToRef: {name: "+e.name+"}")
	at := e.atProvider(e.WaitReady(ws))
	got := e.WaitSecret(e.name, "text", "nested", "sum", "password")
	if got["text"] != text || got["nested"] != `{"for":[`+e.json(text)+`,9007199254740993,null]}` || got["sum"] != "3" || got["password"] != "correct-horse-battery" {
		t.Errorf("the outputs are %q", got)
	}
	shown := e.Describe(ws) + e.json(e.Secret(at.Run.SecretName))
	if strings.Contains(shown, "correct-horse") || !strings.Contains(shown, "terraform_data.kept will be created") || !e.variable("password").Sensitive {
		t.Errorf("the password is %+v, and users see %s", e.variable("password"), shown)
	}
	pulled, err := exec.CommandContext(t.Context(), harness.Terraplane(t), "--kubeconfig", e.Kubeconfig(), "-n", e.Namespace, "state", "pull", e.name).Output()
	e.check(err)
	if strings.TrimSpace(string(pulled)) != strings.TrimSpace(string(e.remote.State())) {
		t.Errorf("the pulled state is %s", pulled)
	}
	e.remove(ws)
	e.wantRuns(tfe.RunApplied, tfe.RunApplied)
}
