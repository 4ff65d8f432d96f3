package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/go-tfe"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/devenv/controlplane"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/terraform/source/sourcetest"
	"github.com/terraplane/provider-terraplane/test/harness"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

// operatorWorkspace sets every field of the operator's Workspace but those of agents.
const operatorWorkspace = `
apiVersion: app.terraform.io/v1alpha2
kind: Workspace
metadata: {name: %[1]s, labels: {hcp-test: %[1]s}}
spec:
  organization: acme
  token: {secretKeyRef: {name: %[1]s-token, key: token}}
  name: %[1]s
  description: The web site
  tags: [web]
  project: {name: Sites}
  terraformVersion: 1.9.5
  workingDirectory: infra
  executionMode: remote
  applyMethod: auto
  applyRunTrigger: auto
  allowDestroyPlan: false
  deletionPolicy: retain
  versionControl: {oAuthTokenID: ot-1, repository: acme/web, branch: main, speculativePlans: false, enableFileTriggers: true, triggerPatterns: [infra/**]}
  terraformVariables: [{name: keys, value: '["hidden-key"]', hcl: true, sensitive: true, description: Who may log in}]
  environmentVariables: [{name: REGION, value: north}]
  variableSets: [{name: sites}]
  sshKey: {name: modules}
  runTriggers: [{name: %[1]s-network}]
  runTasks: [{name: scanner, enforcementLevel: mandatory, stage: pre_apply}]
  remoteStateSharing: {workspaces: [{id: %[2]s}]}
  teamAccess: [{team: {name: ops}, access: custom, custom: {runs: plan, sentinel: read}}]
  notifications:
    - {name: chat, type: generic, url: "https://hooks.example.com/hidden-path", token: hidden-token, triggers: ["run:errored"]}
    - {name: mail, type: email, emailUsers: [ops@example.com]}
`

func hcpTakesOverFromTheOperator(t *testing.T, e hcpEnv) {
	ctx := t.Context()
	e.srv.AddProject(hcpfake.Organization, "Sites")
	e.srv.AddVariableSet(hcpfake.VariableSet{Name: "sites", Variables: []hcpfake.Variable{{Key: "zone", Value: "example.com", Category: tfe.CategoryTerraform}}})
	e.srv.AddSSHKey("modules")
	e.srv.AddRunTask("scanner")
	e.srv.AddTeam("ops")
	e.srv.AddMember("ops@example.com")
	network := e.srv.Workspace(e.name + "-network")
	networkID, err := network.Create(ctx, tfe.WorkspaceCreateOptions{AutoApply: new(true)})
	e.check(err)
	e.remote.SetEngine(hcpfake.ScriptedFunc(func(job hcpfake.Job) hcpfake.Scripted {
		commit := string(job.Files["infra/main.tf"].Data)
		return hcpfake.Scripted{Resources: map[string]string{"a.site": commit}, Outputs: map[string]hcpfake.Output{"commit": {Value: commit}}}
	}))
	push := func(content string) {
		_, err := e.remote.Push(hcpfake.Commit{Message: content, Files: map[string]string{"infra/main.tf": content}})
		e.check(err)
	}
	push("first")
	_, err = e.remote.Create(ctx, tfe.WorkspaceCreateOptions{AutoApply: new(true), VCSRepo: &tfe.VCSRepoOptions{Identifier: new("acme/web"), Branch: new("main"), OAuthTokenID: new("ot-1")}})
	e.check(err)

	dir := e.unmanagedDir("", sourcetest.Files{"ca.pem": string(e.srv.CAPEM()), "old.yaml": fmt.Sprintf(operatorWorkspace, e.name, networkID)}).path
	e.cliUser("").ok("migrate", dir, "--hcp-address", e.srv.URL(), "--hcp-ca-file", filepath.Join(dir, "ca.pem"), "--apply").omits("hidden-")

	// The first plan has changes, so it waits although approval is Auto.
	ws := e.Ref(v1alpha1.GroupVersion.String(), v1alpha1.WorkspaceKind, e.name)
	first := e.waitRun(ws, "AwaitingApproval")
	expect.Equal(t, "attachments", e.remote.Attachments(), []string{
		"SSH key modules", "consumer " + e.name + "-network", "email notification mail", "generic notification chat", "task scanner: mandatory [pre_apply]",
		"team ops: custom {plan none none read false false}", "trigger " + e.name + "-network", "variable set sites",
	})
	if got := e.settings(); got.AutoApply || got.AllowDestroyPlan || got.SpeculativeEnabled || !slices.Equal(got.TriggerPatterns, []string{"infra/**"}) {
		t.Errorf("the workspace is %+v", got)
	}
	if v := e.variable("keys"); !v.HCL || !v.Sensitive || v.Value != `["hidden-key"]` || !strings.HasPrefix(v.Description, "Who may log in ") {
		t.Errorf("the variable is %+v", v)
	}
	if n := e.remote.Notifications()[0]; !n.Enabled || n.URL != "https://hooks.example.com/hidden-path" || n.Token != "hidden-token" {
		t.Errorf("the notification is %+v", n)
	}
	e.Annotate(ws, v1alpha1.AnnotationApprove, first.PlanID)
	waitAutoApply := func(on bool) {
		t.Helper()
		e.WaitFor(ws, fmt.Sprint("auto-apply to be ", on), func(harness.Object) bool {
			return e.settings().AutoApply == on && e.settings().AutoApplyRunTrigger == on
		})
	}
	waitAutoApply(true)

	// HCP Terraform applies a push by itself, and starts a run when the other workspace is applied.
	push("second")
	e.remote.WaitForRun(t, hcpfake.InStatus(tfe.RunApplied), func(r hcpfake.Run) bool { return r.Message == "second" })
	_, err = network.Upload(ctx, map[string]string{"main.tf": "# network"})
	e.check(err)
	_, err = network.StartRun(ctx, tfe.RunCreateOptions{})
	e.check(err)
	e.remote.WaitForRun(t, hcpfake.Ended, func(r hcpfake.Run) bool { return r.Source == "tfe-run-trigger" && r.AutoApply })

	// A URL that is refused is a problem, which ends when its Secret is corrected.
	secret := e.Ref("v1", "Secret", e.name+"-terraplane-notifications")
	e.Patch(secret, "stringData: {url-0: 'https://"+hcpfake.UnreachableHost+"/hidden-path'}")
	e.WaitCondition(ws, "Synced", metav1.ConditionFalse, "hcp.notifications", "did not accept")
	e.Patch(secret, `stringData: {url-0: "https://hooks.example.com/hidden-other\n"}`)
	e.waitOutput(e.WaitCondition(ws, "Synced", metav1.ConditionTrue), "commit", `"second"`)
	expect.Equal(t, "URL", e.remote.Notifications()[0].URL, "https://hooks.example.com/hidden-other")

	// Neither approval nor a Policy can be passed by with auto-apply.
	err = e.Client.Patch(ctx, e.Get(ws).Unstructured, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"forProvider":{"approval":"Manual"}}}`)))
	if err == nil || !strings.Contains(err.Error(), "nobody has approved") {
		t.Errorf("approval Manual beside autoApply gave %v", err)
	}
	policy := e.Applyf(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Policy
metadata: {name: %[1]s}
spec: {match: {namespaces: [%[1]s], labelSelector: {matchLabels: {hcp-test: %[2]s}}}, requiredApprovals: 1}
`, e.Namespace, e.name)
	e.WaitCondition(ws, "Synced", metav1.ConditionFalse, "auto-apply is kept off", "Policies")
	waitAutoApply(false)
	e.remove(policy)
	waitAutoApply(true)

	// Removing auto-apply takes effect even while an input is missing.
	e.remove(e.Ref("v1", "Secret", e.name+"-terraplane-vars"))
	e.waitProblem(ws, "hcp.hclVarsFrom")
	e.Patch(ws, "spec: {forProvider: {approval: Manual, hcp: {autoApply: null, autoApplyRunTrigger: null}}}")
	waitAutoApply(false)

	e.wantRequests(hcpfake.CreateRun, 1)
	events := &corev1.EventList{}
	e.check(e.Client.List(ctx, events, client.InNamespace(e.Namespace)))
	if shown := e.json(events) + e.json(e.Get(ws).Object) + e.Provider.Logs(); strings.Contains(shown, "hidden-") || strings.Contains(shown, hcpfake.UnreachableHost) {
		t.Error("an event, the Workspace or the log shows a secret")
	}
}

func hcpTreatsVariableSetsAsInputs(t *testing.T, e hcpEnv) {
	for _, account := range []string{"staging", "production"} {
		e.srv.AddVariableSet(hcpfake.VariableSet{Name: account, Variables: []hcpfake.Variable{{Key: "account", Value: account, Category: tfe.CategoryTerraform}}})
	}
	// The workspace that reads the state comes only after the first apply, as with dependsOn.
	ws := e.put("hcp: {name: " + e.name + ", variableSets: [{name: staging}], remoteStateSharing: {workspaces: [{name: " + e.name + "-reader}]}}")
	e.waitOutput(e.WaitCondition(ws, "Synced", metav1.ConditionFalse, "hcp.remoteStateSharing", "-reader"), "account", `"staging"`)
	_, err := e.srv.Workspace(e.name+"-reader").Create(t.Context(), tfe.WorkspaceCreateOptions{})
	e.check(err)
	e.WaitCondition(ws, "Synced", metav1.ConditionTrue)
	expect.Equal(t, "attachments", e.remote.Attachments(), []string{"consumer " + e.name + "-reader", "variable set staging"})

	// A set that nobody has approved must not give the destroy another account.
	e.Patch(ws, "spec: {forProvider: {approval: Manual, hcp: {variableSets: [{name: production}]}}}")
	e.waitRun(ws, "AwaitingApproval")
	e.remove(ws)
	var accounts []string
	for _, r := range e.wantRuns(tfe.RunApplied, tfe.RunDiscarded, tfe.RunApplied) {
		accounts = append(accounts, r.Variables[0].Value)
	}
	expect.Equal(t, "accounts of the runs", accounts, []string{"staging", "production", "staging"})
}

// The manual's objects of hashicorp/tfe are left out, since no test has that plugin.
func hcpFollowsTheOrganizationPage(t *testing.T, e hcpEnv) {
	project, pool := e.srv.AddProject(hcpfake.Organization, "Shop"), e.srv.AddAgentPool(hcpfake.Organization, "shop")
	e.srv.AddTeam("developers")
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readText(t, "../../docs/hcp-organization.md"), -1)
	installation, err := controlplane.DecodeFS(fstest.MapFS{"tfe.yaml": {Data: []byte(blocks[0][1])}})
	e.check(err)
	expect.Equal(t, "objects that install the kinds", len(installation), 2)
	for _, u := range installation {
		e.check(e.Client.Create(t.Context(), u, client.DryRunAll, client.FieldValidation("Strict")))
	}

	ws := e.WaitReady(e.Applyf("%s", strings.Replace(blocks[2][1], "name: hcp}", "name: "+e.name+"}", 1)))
	_, name, _ := strings.Cut(e.atProvider(ws).RemoteWorkspace.URL, "/workspaces/")
	e.remote = e.srv.Workspace(name)
	got := e.settings()
	expect.Equal(t, "project, pool and teams", append([]string{got.Project.ID, got.AgentPool.ID}, e.remote.Attachments()...), []string{project, pool, "team developers: write"})
}
