//go:build hcplive

package e2e

import (
	"crypto/rand"
	"os"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// TestLiveHCP creates, applies, changes, plans and deletes one workspace in a
// real organization. It makes no infrastructure. Even the address has no
// default, so that nothing is contacted by accident.
func TestLiveHCP(t *testing.T) {
	setting := func(name string) string {
		value := os.Getenv("TERRAPLANE_HCP_" + name)
		if value == "" {
			t.Fatalf("set TERRAPLANE_HCP_%s", name)
		}
		return value
	}
	address, organization, token := setting("ADDRESS"), setting("ORGANIZATION"), setting("TOKEN")
	e := newWorkspaceEnv(t)
	e.Timeout = 10 * time.Minute
	e.putSecret("hcp", map[string]string{"token": token})
	e.Applyf(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: ProviderConfig
metadata: {name: hcp}
spec:
  execution: HCP
  hcp: {address: %q, organization: %q, caBundle: %q, tokenSecretRef: {name: hcp, key: token}}
`, address, organization, os.Getenv("TERRAPLANE_HCP_CA_BUNDLE"))

	name := "terraplane-test-" + rand.Text()[:8]
	t.Logf("if the test fails, delete workspace %s", name)
	put := func(size, sensitive string) harness.Object {
		return e.inline("live", `
variable "size" {}
resource "terraform_data" "sized" { input = var.size }
output "size" {
  value     = var.size
  sensitive = true
}`, "providerConfigRef: {kind: ProviderConfig, name: hcp}", "writeConnectionSecretToRef: {name: live}", "approval: Manual",
			"vars: {size: "+size+"}", "hcp: {name: "+name+", tags: [terraplane-test], sensitiveVars: ["+sensitive+"]}")
	}
	var ws harness.Object
	for _, step := range [][2]string{{"small", "size"}, {"large", ""}} {
		ws = e.WaitFor(put(step[0], step[1]), "a plan", func(o harness.Object) bool { return o.Text("status.atProvider.run.phase") == "AwaitingApproval" })
		e.Annotate(ws, v1alpha1.AnnotationApprove, e.atProvider(ws).Run.PlanID)
		e.WaitFor(ws, "the output", func(harness.Object) bool { return e.Secret("live")["size"] == step[0] })
	}
	e.requestRun(ws, "plan", "live")
	at := e.atProvider(e.WaitFor(ws, "a plan-only run", func(o harness.Object) bool { return o.Text("status.atProvider.plan.phase") == "Succeeded" }))
	if at.Plan.HasChanges || len(at.History) != 3 {
		t.Errorf("status is %s", e.json(at))
	}
	e.removeAll()
}
