package e2e

import (
	"strings"
	"testing"

	"github.com/terraplane/provider-terraplane/test/harness"
)

// TestHarness takes one Role through the helpers that the scenarios rely on.
func TestHarness(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pg, name := e.Postgres(), e.SQLName("app")
	e.PostgresConfig("db")
	role := e.WaitReady(e.Applyf(`
apiVersion: postgresql.terraplane.crossplane.io/v1alpha1
kind: Role
metadata: {name: app}
spec:
  providerConfigRef: {kind: ProviderConfig, name: db}
  forProvider: {name: %s}
`, name))
	if !pg.HasRole(t, name) {
		t.Fatalf("the Role is Ready, but %s does not exist:\n%s", name, e.Describe(role))
	}
	if len(e.StoreSecrets()) == 0 {
		t.Error("the store is empty")
	}
	if !strings.Contains(e.Provider.Metrics(), "controller_runtime_reconcile_total") {
		t.Error("the metrics count no reconciles")
	}

	workDir := e.Provider.WorkDir
	e.Provider.Kill()
	e.Provider.Restart()
	if e.Provider.WorkDir == workDir {
		t.Error("the restart kept the work directory")
	}
	if got := e.Annotate(role, "example.org/note", "x").Text("metadata.annotations[example.org/note]"); got != "x" {
		t.Errorf("the annotation is %q, want x", got)
	}
	e.Patch(role, "spec: {forProvider: {connectionLimit: 7}}")
	e.WaitFor(role, "the new limit", func(o harness.Object) bool { return o.Text("status.atProvider.connectionLimit") == "7" })

	e.Delete(role)
	e.WaitGone(role)
	if pg.HasRole(t, name) {
		t.Errorf("the Role is gone, but %s exists", name)
	}
}
