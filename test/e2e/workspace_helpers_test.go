package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/devenv/testenv/postgres"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// A workspaceEnv is an environment for tests of Workspaces.
type workspaceEnv struct {
	*harness.Env
	t *testing.T
}

var allInJobs = flag.Bool("jobs", false, "run the Workspaces in Jobs, and not in the provider")

// workspaceTimeout is long because one wait may span several queued runs.
const workspaceTimeout = 3 * time.Minute

// jobsConfig is the ClusterProviderConfig that Workspaces use by default when the
// test runs them in Jobs.
const jobsConfig = "jobs"

func newWorkspaceEnv(t *testing.T, options ...harness.Option) workspaceEnv {
	t.Helper()
	if *allInJobs {
		options = append(options, harness.WithJobs())
	}
	e := workspaceEnv{Env: harness.New(t, options...), t: t}
	e.Timeout = workspaceTimeout
	if e.inJobs() {
		e.AllowJobs()
		e.clusterConfig(jobsConfig, "{}")
	}
	return e
}

func (e workspaceEnv) inJobs() bool { return e.Node != nil }

// configRef returns the field that refers to one of the test's ClusterProviderConfigs.
func (e workspaceEnv) configRef(name string) string {
	return "providerConfigRef: {kind: ClusterProviderConfig, name: " + e.StoreNamespace + "-" + name + "}"
}

// step runs a subtest that shares the controller.
func (e workspaceEnv) step(name string, test func(*testing.T, workspaceEnv)) {
	e.t.Run(name, func(t *testing.T) { test(t, workspaceEnv{Env: e.For(t), t: t}) })
}

// parallel is step for a subtest that runs beside others.
func (e workspaceEnv) parallel(name string, test func(*testing.T, workspaceEnv)) {
	e.step(name, func(t *testing.T, e workspaceEnv) {
		t.Parallel()
		test(t, e)
	})
}

func (e workspaceEnv) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// json returns a value as JSON, which is also YAML on one line.
func (e workspaceEnv) json(value any) string {
	e.t.Helper()
	data, err := json.Marshal(value)
	e.check(err)
	return string(data)
}

// inline applies a Workspace that holds its module.
func (e workspaceEnv) inline(name, module string, fields ...string) harness.Object {
	e.t.Helper()
	return e.workspace(name, "{inline: "+e.json(module)+"}", fields...)
}

// workspace applies a Workspace. Each field is "key: value" on one line, and
// goes to metadata, spec or forProvider, whichever has that key.
func (e workspaceEnv) workspace(name, source string, fields ...string) harness.Object {
	e.t.Helper()
	var metadata, spec, forProvider strings.Builder
	if e.inJobs() && !slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "providerConfigRef:") }) {
		fields = append(fields, e.configRef(jobsConfig))
	}
	for _, field := range fields {
		switch key, _, _ := strings.Cut(field, ":"); key {
		case "annotations", "labels", "namespace":
			metadata.WriteString("\n  " + field)
		case "managementPolicies", "providerConfigRef", "writeConnectionSecretToRef":
			spec.WriteString("\n  " + field)
		default:
			forProvider.WriteString("\n    " + field)
		}
	}
	return e.Applyf(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata:
  name: %s%s
spec:%s
  forProvider:
    source: %s%s
`, name, &metadata, &spec, source, &forProvider)
}

func (e workspaceEnv) putConfigMap(name string, data map[string]string) harness.Object {
	e.t.Helper()
	return e.Applyf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: %s", name, e.json(data))
}

func (e workspaceEnv) putSecret(name string, data map[string]string) harness.Object {
	e.t.Helper()
	raw := map[string][]byte{}
	for key, value := range data {
		raw[key] = []byte(value)
	}
	return e.putSecretBytes(name, raw)
}

func (e workspaceEnv) putSecretBytes(name string, data map[string][]byte) harness.Object {
	e.t.Helper()
	return e.Applyf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\ndata: %s", name, e.json(data))
}

// clusterConfig applies a ClusterProviderConfig, and returns it with the field
// that refers to it.
func (e workspaceEnv) clusterConfig(name, spec string) (config harness.Object, ref string) {
	e.t.Helper()
	if e.inJobs() {
		spec = "{execution: Job, " + strings.TrimPrefix(spec, "{")
	}
	config = e.Applyf("apiVersion: terraplane.crossplane.io/v1alpha1\nkind: ClusterProviderConfig\nmetadata: {name: %s-%s}\nspec: %s", e.StoreNamespace, name, spec)
	return config, e.configRef(name)
}

// atProvider returns the status that o had when it was read.
func (e workspaceEnv) atProvider(o harness.Object) v1alpha1.WorkspaceObservation {
	e.t.Helper()
	var ws v1alpha1.Workspace
	e.check(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &ws))
	return ws.Status.AtProvider
}

// waitOutput waits for an output to have a value, given as JSON.
func (e workspaceEnv) waitOutput(ws harness.Object, name, want string) harness.Object {
	e.t.Helper()
	return e.WaitFor(ws, fmt.Sprintf("output %s to be %s", name, want), func(o harness.Object) bool {
		return string(e.atProvider(o).Outputs[name].Raw) == want
	})
}

// waitProblem waits for Synced to be False, with each phrase in its message.
func (e workspaceEnv) waitProblem(ws harness.Object, phrases ...string) harness.Object {
	e.t.Helper()
	return e.WaitCondition(ws, "Synced", metav1.ConditionFalse, phrases...)
}

// reconciled returns ws after a reconcile that began after the call.
func (e workspaceEnv) reconciled(ws harness.Object) harness.Object {
	e.t.Helper()
	generation := e.Patch(ws, fmt.Sprintf("spec: {forProvider: {timeout: %dh}}", e.Get(ws).GetGeneration()+1)).GetGeneration()
	return e.WaitFor(ws, "a reconcile", func(o harness.Object) bool { return o.Condition("Synced").ObservedGeneration >= generation })
}

// requestRun sets run-new to a token.
func (e workspaceEnv) requestRun(ws harness.Object, runType, token string) {
	e.t.Helper()
	e.Patch(ws, fmt.Sprintf("metadata: {annotations: {%s: %s, %s: %q}}", v1alpha1.AnnotationRunType, runType, v1alpha1.AnnotationRunNew, token))
}

// remove deletes objects together, and waits for them to go.
func (e workspaceEnv) remove(objects ...harness.Object) {
	e.t.Helper()
	for _, o := range objects {
		e.Delete(o)
	}
	for _, o := range objects {
		e.WaitGone(o)
	}
}

// removeAll deletes every Workspace, and wants nothing to be left of them.
func (e workspaceEnv) removeAll() {
	e.t.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.WorkspaceKind))
	e.check(e.Client.List(e.t.Context(), list, client.InNamespace(e.Namespace)))
	all := make([]harness.Object, len(list.Items))
	for i := range list.Items {
		all[i] = harness.Object{Unstructured: &list.Items[i]}
	}
	e.remove(all...)
	if e.inJobs() {
		e.waitJobsGone()
	}
	for _, secret := range e.StoreSecrets() {
		e.t.Errorf("the store still has %s: %v", secret.Name, secret.Annotations)
	}
	if left, _ := filepath.Glob(filepath.Join(e.Provider.WorkDir, "workspaces", "*")); len(left) > 0 {
		e.t.Errorf("the work directory still has %v", left)
	}
}

func (e workspaceEnv) record(ws harness.Object) *store.Record {
	e.t.Helper()
	record, err := store.New(e.Client, e.StoreNamespace).Load(e.t.Context(), wsrecord.Key(ws.GetNamespace(), ws.GetName()))
	e.check(err)
	return record
}

// storedPart returns a part of the record that has the Workspace's name.
func (e workspaceEnv) storedPart(ws harness.Object, part string) string {
	e.t.Helper()
	data, err := e.record(ws).Get(e.t.Context(), part)
	e.check(err)
	return string(data)
}

// waitCreating waits until the journal says that a resource's create has begun.
func (e workspaceEnv) waitCreating(ws harness.Object, address string) {
	e.t.Helper()
	resourceType, _, _ := strings.Cut(address, ".")
	sign := regexp.QuoteMeta(fmt.Sprintf(`"address":%q,"action":"create","type":%q,"stage":"apply_start"`, address, resourceType))
	if resourceType != "terraform_data" { // Its Terraform provider has been asked.
		sign = `"creating":.*` + regexp.QuoteMeta(strconv.Quote(address))
	}
	begun := regexp.MustCompile(sign)
	e.WaitFor(ws, "the create of "+address, func(o harness.Object) bool {
		if e.inJobs() {
			return begun.MatchString(e.mailboxPart(o, "journal"))
		}
		return begun.MatchString(e.storedPart(ws, "journal"))
	})
}

const (
	// promptRetry is for tests that wait for a retry.
	promptRetry = "retry: {backoffMin: 1s, backoffMax: 3s}"

	// noRetry delays retries by an hour, so that a run after a failure cannot be a
	// retry.
	noRetry = "retry: {backoffMin: 1h}"

	// valueModule needs no Terraform provider, so it is the cheapest to run.
	valueModule = `
variable "value" { default = "default" }
resource "terraform_data" "this" { input = var.value }
output "value" { value = terraform_data.this.output }
output "id" { value = terraform_data.this.id }
`

	// postgresProvider takes its settings from postgresEnv.
	postgresProvider = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
`
)

// roleModule makes postgresql_role.this.
func (e workspaceEnv) roleModule(name string) string {
	return postgresProvider + fmt.Sprintf("resource \"postgresql_role\" \"this\" { name = %q }\n", e.SQLName(name))
}

// postgresVars returns the entries of env that lead to the test's PostgreSQL,
// all but the password.
func (e workspaceEnv) postgresVars() string {
	pg := e.Postgres()
	return fmt.Sprintf("{name: PGHOST, value: %q}, {name: PGPORT, value: %q}, {name: PGUSER, value: %q}, {name: PGSSLMODE, value: disable}",
		pg.Host, strconv.Itoa(pg.Port), pg.User)
}

// postgresEnv returns the env field of a Workspace that uses postgresProvider.
func (e workspaceEnv) postgresEnv() string {
	return fmt.Sprintf("env: [%s, {name: PGPASSWORD, value: %q}]", e.postgresVars(), e.Postgres().Password)
}

// roleOID changes if a role is created again, and is empty if there is none.
func (e workspaceEnv) roleOID(name string) string {
	e.t.Helper()
	return strings.Join(postgres.Column[string](e.t, e.Postgres(), "SELECT oid::text FROM pg_roles WHERE rolname = $1", e.SQLName(name)), "")
}

func (e workspaceEnv) wantRoleOID(name, want string) {
	e.t.Helper()
	if got := e.roleOID(name); got != want {
		e.t.Errorf("role %s has the OID %q, want %q", name, got, want)
	}
}

// A moduleGate blocks an apply until the test opens it, by creating a file that the
// module waits for.
type moduleGate struct {
	e    workspaceEnv
	path string
}

func (e workspaceEnv) gate() moduleGate {
	return moduleGate{e: e, path: filepath.Join(e.t.TempDir(), "gate")}
}

func (g moduleGate) open() {
	g.e.t.Helper()
	g.e.check(os.WriteFile(g.path, nil, 0o600))
}

// resource returns terraform_data.gate, whose create ends when the gate opens.
func (g moduleGate) resource(dependsOn string) string {
	return fmt.Sprintf(`
resource "terraform_data" "gate" {
  depends_on = [%s]
  provisioner "local-exec" {
    command     = "echo >> \"$GATE.entered\"; until [ -e \"$GATE\" ]; do sleep 0.2; done"
    environment = { GATE = %q }
  }
}
`, dependsOn, g.path)
}

// entries counts the creates of terraform_data.gate that have begun.
func (g moduleGate) entries() int {
	data, _ := os.ReadFile(g.path + ".entered")
	return len(data)
}

// sleep returns time_sleep.wait, whose create follows that of a roleModule and
// takes an hour, unless the gate was open when it was planned.
func (g moduleGate) sleep() string {
	return fmt.Sprintf(`
resource "time_sleep" "wait" {
  depends_on      = [postgresql_role.this]
  create_duration = fileexists(%q) ? "1ms" : "1h"
}
`, g.path)
}
