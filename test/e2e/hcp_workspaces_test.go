package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-tfe"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/devenv/controlplane"
	"github.com/terraplane/provider-terraplane/test/harness"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

func hcpSyncsSettings(t *testing.T, e hcpEnv) {
	project, pool := e.srv.AddProject(hcpfake.Organization, "Data"), e.srv.AddAgentPool(hcpfake.Organization, "private")
	e.putSecret(e.name+"-cloud", map[string]string{"key": "cloud-secret"})
	e.configure("env: [{name: CLOUD_KEY, valueFrom: {secretKeyRef: {name: " + e.name + "-cloud, key: key}}}]")
	ws := e.WaitReady(e.put("hcp: {name: "+e.name+", tags: [One, two]}", "env: [{name: REGION, value: eu}]", "vars: {size: 1}"))
	if key, region := e.variable("CLOUD_KEY"), e.variable("REGION"); !key.Sensitive || key.Category != tfe.CategoryEnv || region.Sensitive || region.Value != "eu" {
		t.Errorf("the environment is %+v", e.remote.Variables())
	}

	e.Patch(ws, "spec: {forProvider: {hcp: {name: renamed, tags: [two, three], description: Ours, project: {name: Data}, executionMode: agent, agentPool: {name: private}, sensitiveVars: [size]}}}")
	e.WaitFor(ws, "the settings", func(harness.Object) bool { return e.variable("size").Sensitive })
	got := e.settings()
	tags := slices.DeleteFunc(got.TagNames, func(tag string) bool { return strings.HasPrefix(tag, "terraplane:") })
	if got.Name != "renamed" || got.Description != "Ours" || got.Project.ID != project || got.AgentPool.ID != pool || !slices.Equal(tags, []string{"three", "two"}) {
		t.Errorf("the workspace is %+v", got)
	}

	// What a person changes is undone, even a value that cannot be read back.
	person := e.srv.Person()
	_, err := person.Workspaces.UpdateByID(t.Context(), got.ID, tfe.WorkspaceUpdateOptions{AutoApply: new(true)})
	e.check(err)
	variables, err := person.Variables.List(t.Context(), got.ID, nil)
	e.check(err)
	for _, v := range variables.Items {
		_, err = person.Variables.Update(t.Context(), got.ID, v.ID, tfe.VariableUpdateOptions{Value: new("changed")})
		e.check(err)
	}
	e.Annotate(ws, "crossplane.io/poll-interval", "1s")
	e.WaitFor(ws, "the changes to be undone", func(harness.Object) bool {
		return e.variable("CLOUD_KEY").Value == "cloud-secret" && e.variable("REGION").Value == "eu" && e.variable("size").Value == "1" && !e.settings().AutoApply
	})
	e.waitMore(hcpfake.ListVariables, 1)
	before := len(e.remote.Requests())
	e.waitMore(hcpfake.ListVariables, 2)
	for route, n := range e.remote.Requests()[before:].Counts() {
		if route != hcpfake.ReadWorkspace && route != hcpfake.ListVariables {
			t.Errorf("idle polls sent %s %d times", route, n)
		}
	}
	e.Annotate(ws, "crossplane.io/poll-interval", "")
	e.wantRuns(tfe.RunApplied)
}

func hcpAdoptsWorkspace(t *testing.T, e hcpEnv) {
	id := e.createByHand()
	// Deleting a Workspace that has applied nothing leaves the adopted workspace,
	// without Terraplane's tag.
	ws := e.put("hcp: {adopt: {name: "+e.name+"}}", "approval: Manual")
	e.waitRun(ws, "AwaitingApproval")
	e.remove(ws)
	e.wantRuns(tfe.RunApplied, tfe.RunDiscarded)
	if tags := e.settings().TagNames; !slices.Equal(tags, []string{"theirs"}) {
		t.Errorf("the tags are %q", tags)
	}

	ws = e.waitOutput(e.put("hcp: {adopt: {id: "+id+"}}", "vars: {size: 2}"), "size", `"2"`)
	e.Patch(ws, "spec: {forProvider: {vars: null}}")
	e.waitText(ws, "outputs", "map[theirs:kept]")
	if got := e.settings(); got.Name != e.name || got.AutoApply || !slices.Contains(got.TagNames, "theirs") || len(e.remote.Variables()) != 1 {
		t.Errorf("the workspace is %+v, with %+v", got, e.remote.Variables())
	}
	e.remove(ws)
	if runs := e.wantRuns(tfe.RunApplied, tfe.RunDiscarded, tfe.RunApplied, tfe.RunApplied, tfe.RunApplied); !runs[4].IsDestroy || e.remote.ID() != "" {
		t.Errorf("the last run is %+v, and workspace %q is left", runs[4], e.remote.ID())
	}
}

func hcpObserverOnlyPlans(t *testing.T, e hcpEnv) {
	id := e.createByHand()
	e.putToken(e.srv.AddToken(hcpfake.TokenOptions{Access: hcpfake.Plan}))
	ws := e.put("hcp: {adopt: {id: "+id+"}}", "managementPolicies: [Observe]", "vars: {size: big}")
	e.waitOutput(e.WaitReady(ws), "theirs", `"kept"`)
	e.remove(e.WaitCondition(ws, "Drifted", metav1.ConditionTrue))
	check := e.wantRuns(tfe.RunApplied, tfe.RunPlannedAndFinished)[1]
	if !check.PlanOnly || !slices.Equal(check.RunVariables, []tfe.RunVariable{{Key: "size", Value: `"big"`}}) || !e.remote.ConfigurationVersions()[1].Speculative ||
		len(e.remote.Requests().Writes().Refused()) > 0 || !e.settings().AutoApply {
		t.Errorf("the check is %+v, after %+v", check, e.remote.Requests().Writes())
	}
}

func hcpDestroysWhatWasApplied(t *testing.T, e hcpEnv) {
	module := e.putConfigMap(e.name, map[string]string{"main.tf": hcpModule})
	ws := e.WaitReady(e.from("{configMap: {name: "+e.name+"}}", "vars: {size: 1}"))
	rotated := e.srv.AddToken(hcpfake.TokenOptions{})
	token := e.putToken(rotated)
	e.WaitFor(ws, "the new token to be used", func(harness.Object) bool {
		return slices.ContainsFunc(e.remote.Requests(), func(r hcpfake.Request) bool { return r.Token == rotated })
	})
	e.srv.RevokeToken(e.token)
	e.wantRuns(tfe.RunApplied)

	// A newer module and a newer variable reach the remote workspace but are never
	// applied, so the destroy must not use them.
	e.Patch(ws, "spec: {forProvider: {approval: Manual, vars: {size: 2}}}")
	first := e.waitRun(ws, "AwaitingApproval")
	e.putConfigMap(e.name, map[string]string{"main.tf": hcpModule + "\nlocals { newer = true }"})
	e.waitNextPlan(ws, first)
	e.remove(module, token)
	e.remove(ws)
	destroy := e.wantRuns(tfe.RunApplied, tfe.RunDiscarded, tfe.RunDiscarded, tfe.RunApplied)[3]
	used := e.remote.ConfigurationVersions()[2]
	if !destroy.IsDestroy || destroy.Variables[0].Value != "1" || destroy.ConfigurationVersionID != used.ID || string(used.Files["main.tf"].Data) != hcpModule {
		t.Errorf("the destroy is %+v, of %+v", destroy, used)
	}
	e.wantRequests(hcpfake.ForceDeleteWorkspace, 0)
	if e.remote.ID() != "" || e.storedPart(ws, "applied") != "" {
		t.Error("the remote workspace, or the stored token, is left")
	}
}

func hcpFindsOrphanAgain(t *testing.T, e hcpEnv) {
	ws := e.WaitReady(e.put("hcp: {}", "managementPolicies: [Observe, Create, Update]"))
	remote := e.atProvider(ws).RemoteWorkspace
	_, name, _ := strings.Cut(remote.URL, "/workspaces/")
	if !regexp.MustCompile("^" + e.Namespace + "-" + e.name + "-[0-9a-f]{8}$").MatchString(name) {
		t.Errorf("the default name is %q", name)
	}
	e.remote = e.srv.Workspace(name)
	e.remove(ws)
	if again := e.atProvider(e.WaitReady(e.put("hcp: {}"))).RemoteWorkspace; again.ID != remote.ID || e.remote.ID() != remote.ID {
		t.Errorf("the Workspace had %s, and now has %s", remote.ID, again.ID)
	}
	e.wantRuns(tfe.RunApplied)
}

// The examples name a host that is not ours, so they are only validated.
func hcpExamplesAreValid(t *testing.T, e hcpEnv) {
	objects, err := controlplane.DecodeFS(os.DirFS("../../examples/hcp"))
	if e.check(err); len(objects) == 0 {
		t.Fatal("there are no examples")
	}
	namespace := e.NewNamespace("examples") // Other tests use some of the same names.
	for _, u := range objects {
		u.SetNamespace(namespace)
		e.check(e.Client.Create(t.Context(), u, client.DryRunAll, client.FieldValidation("Strict")))
	}
}

func hcpRefusesUnsupportedSpecs(t *testing.T, e hcpEnv) {
	ws := e.waitProblem(e.put("backend: {type: pg}"), "backend cannot be used")
	e.waitProblem(e.put("engine: {name: OpenTofu}"), "cannot run OpenTofu")
	e.waitProblem(e.from("{inline: "+e.json("terraform {\n backend \"pg\" {}\n}")+"}"), "pg backend")
	e.waitProblem(e.put("hcp: {tags: ['terraplane:other']}"), "says who manages")
	e.configure("files: [{path: key, secretKeyRef: {name: " + e.name + "-token, key: token}}]")
	e.waitProblem(ws, "has files")
	e.putToken("two words")
	e.waitProblem(ws, "is not one token")
	if requests := e.remote.Requests(); len(requests) > 0 {
		t.Errorf("it sent %+v", requests)
	}
	e.putToken("unknown.atlasv1.token")
	e.configure("")
	e.remove(e.waitProblem(e.put(), "token is not accepted"))
	e.remove(e.waitProblem(e.workspace(e.name, "{vcs: {}}"), "source.vcs", "execution HCP"))
}
