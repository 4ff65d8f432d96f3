//go:build linux

package fault

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// module's resources depend on each other in a chain, so that while the role "held"
// is being changed, part of the apply is done and part is not. The file cannot be
// imported, an update replaces it, and each create gives it a new name, so that a
// second create shows as a second file.
const module = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
variable "prefix" {}
variable "dir" {}
variable "revision" {}
variable "padding" {}
resource "postgresql_role" "first" {
  name             = "${var.prefix}first"
  connection_limit = var.revision
}
resource "local_file" "this" {
  depends_on = [postgresql_role.first]
  filename   = "${var.dir}/${uuid()}"
  content    = var.revision
  lifecycle { ignore_changes = [filename] }
}
resource "postgresql_role" "held" {
  depends_on       = [local_file.this]
  name             = "${var.prefix}held"
  connection_limit = var.revision
}
resource "postgresql_role" "last" {
  depends_on       = [postgresql_role.held]
  name             = "${var.prefix}last"
  connection_limit = var.revision
}
output "revision" { value = postgresql_role.last.connection_limit }
output "padding" {
  value     = var.padding
  sensitive = true
}
`

const approveKey = v1alpha1.AnnotationApprove

type workspace struct {
	c       *testCase
	dir     string
	source  string
	backend *backend // Nil if the store holds the state.
	manual  bool

	approved []string

	// handledRun is the ID of the last run that actAsUser has answered with a request.
	handledRun string
}

func newWorkspace(c *testCase) *workspace {
	c.t.Helper()
	w := &workspace{c: c, dir: c.t.TempDir(), source: module, manual: c.choose("every plan needs approval")}
	if c.variant.backend {
		w.backend = newBackend(c.t)
	}
	if c.variant.jobs {
		c.env.Applyf("{apiVersion: terraplane.crossplane.io/v1alpha1, kind: ProviderConfig, metadata: {name: %s}, spec: {execution: Job}}", c.name)
	}
	if w.manual {
		c.sql.requireApproval()
	}
	return w
}

func (w *workspace) key() store.Key { return wsrecord.Key(w.c.env.Namespace, w.c.name) }

func (*workspace) size() int { return 4 }

func (w *workspace) apply(version int) harness.Object {
	c, pg := w.c, w.c.env.Postgres()
	c.t.Helper()
	approval, backend, config := run.Auto, "", "{kind: ClusterProviderConfig, name: default}"
	if c.variant.jobs {
		config = "{kind: ProviderConfig, name: " + c.name + "}"
	}
	if w.manual {
		approval = run.Manual
	}
	if w.backend != nil {
		backend = fmt.Sprintf("backend: {type: http, config: {address: %[1]q, lock_address: %[1]q, unlock_address: %[1]q}}", w.backend.url)
	}
	return c.env.Applyf(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata: {name: %s}
spec:
  providerConfigRef: %s
  forProvider:
    source: {inline: %q}
    engine: {name: %s}
    approval: %s
    destroyApproval: %s
    retry: {backoffMin: 1s, backoffMax: 3s}
    vars: {prefix: %s, dir: %q, revision: %d, padding: %q}
    env:
      - {name: PGHOST, value: 127.0.0.1}
      - {name: PGPORT, value: "%d"}
      - {name: PGUSER, value: %q}
      - {name: PGPASSWORD, value: %q}
      - {name: PGSSLMODE, value: disable}
    %s
`, c.name, config, w.source, c.variant.engine, approval, approval, c.roleName(""), w.dir, version, c.padding(), c.sql.port, pg.User, pg.Password, backend)
}

func (w *workspace) existing() inventory {
	w.c.t.Helper()
	existing := w.c.roles()
	files, err := os.ReadDir(w.dir)
	expect.NoError(w.c.t, err)
	for _, file := range files {
		path := filepath.Join(w.dir, file.Name())
		content, _ := os.ReadFile(path) // A file that was just deleted counts as version 0.
		existing[path], _ = strconv.Atoi(string(content))
	}
	return existing
}

func inventoryOf(stateFile []byte) (inventory, error) {
	state, err := engine.ParseState(stateFile)
	if err != nil {
		return nil, err
	}
	tracked := inventory{}
	for _, instance := range state.Objects() {
		if err := tracked.add(instance.Attributes); err != nil {
			return nil, err
		}
	}
	return tracked, nil
}

func (w *workspace) tracked() (inventory, error) {
	data, err := w.c.storedPart("state")
	if err != nil {
		return nil, err
	}
	stored, err := inventoryOf(data)
	if err != nil || w.backend == nil {
		return stored, err
	}
	held, err := inventoryOf(w.backend.saved())
	if err == nil && !maps.Equal(held, stored) {
		err = errors.Errorf("the backend has %v, and the store's copy %v", held, stored)
	}
	return held, err
}

func (w *workspace) ledger() (run.Ledger, error) {
	record, err := w.c.record()
	if err != nil {
		return run.Ledger{}, err
	}
	return wsrecord.Ledger(w.c.t.Context(), record)
}

func (w *workspace) unfinished(o harness.Object) string {
	if w.backend != nil && w.backend.locked() {
		return "the backend is locked"
	}
	if w.c.version == 0 {
		return ""
	}
	if shown := o.Text("status.atProvider.outputs.revision"); shown != strconv.Itoa(w.c.version) {
		return "status has the outputs of version " + shown
	}
	ledger, err := w.ledger()
	return problemUnless(err == nil && ledger.Attempt == nil && !ledger.Run.Active(), "a run is under way, or the ledger cannot be read: %v", err)
}

func awaitedPlan(o harness.Object) string {
	if o.Text("status.atProvider.run.phase") != string(run.AwaitingApproval) {
		return ""
	}
	return o.Text("status.atProvider.run.planID")
}

func (w *workspace) actAsUser(o harness.Object) {
	w.c.t.Helper()
	if w.manual {
		w.wantOnlyApprovedRuns(o)
	}
	if id := awaitedPlan(o); id != "" && !slices.Contains(w.approved, id) {
		if message := o.Text("status.atProvider.run.message"); !w.manual && !strings.Contains(message, "recovery that was not exact") {
			w.c.t.Fatalf("a plan waits under Auto: %s", message)
		}
		w.approved = append(w.approved, id)
		w.c.sql.approve()
		w.c.env.Annotate(o, approveKey, id)
	}
	if stop := o.Condition("LastAsyncOperation"); stop.Reason == run.ReasonInterrupted {
		if ledger, err := w.ledger(); err == nil && len(ledger.UntrackedResources) > 0 && ledger.Run.ID != w.handledRun {
			w.handledRun = ledger.Run.ID
			w.resolveUntracked(o, stop.Message)
		}
	}
	w.refreshAfterEmptyRetry(o)
}

// refreshAfterEmptyRetry is for an update that the released controller had all but stored.
// Its journal has no results, and the retry finds nothing to apply, so the state keeps the
// earlier values until a refresh.
func (w *workspace) refreshAfterEmptyRetry(o harness.Object) {
	w.c.t.Helper()
	const last = "status.atProvider.run."
	emptyRetry := o.Text(last+"trigger") == string(run.ByRetry) && o.Text(last+"phase") == string(run.Succeeded) && o.Text(last+"hasChanges") == ""
	if w.c.fault.name == upgradeName && w.c.operation == update && w.c.version > 0 && emptyRetry && o.Text(last+"id") != w.handledRun {
		w.handledRun = o.Text(last + "id")
		w.c.env.Patch(o, fmt.Sprintf(`metadata: {annotations: {%s: refresh, %s: "true"}}`, v1alpha1.AnnotationRunType, v1alpha1.AnnotationRunNew))
	}
}

func (w *workspace) wantOnlyApprovedRuns(o harness.Object) {
	w.c.t.Helper()
	var ws v1alpha1.Workspace
	expect.NoError(w.c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &ws))
	for _, r := range ws.Status.AtProvider.History {
		applied := r.Phase == string(run.Succeeded) || r.Phase == string(run.Failed)
		if applied && r.HasChanges && !slices.Contains(w.approved, r.PlanID) {
			w.c.t.Fatalf("a plan that nobody approved was applied: %+v", r)
		}
	}
}

// resolveUntracked does what the message of RunInterrupted tells a user to: import
// or delete each resource that the state lacks, and request an apply. A user knows
// only what the message names, so it must name every such resource.
func (w *workspace) resolveUntracked(o harness.Object, message string) {
	c := w.c
	c.t.Helper()
	c.wantAskingAllowed(message)
	tracked, err := w.tracked()
	expect.NoError(c.t, err)
	_, named, _ := strings.Cut(message, "are not in the state:")
	for _, id := range slices.Sorted(maps.Keys(w.existing())) {
		if _, ok := tracked[id]; ok {
			continue
		}
		role, isRole := strings.CutPrefix(id, c.roleName(""))
		address := "local_file.this"
		if isRole {
			address = "postgresql_role." + role
		}
		switch {
		case !strings.Contains(named, address):
			c.t.Fatalf("%s is lost: it exists, and neither the state nor the message has it", address)
		case !isRole:
			expect.NoError(c.t, os.Remove(id))
		case c.choose("the user imports " + address):
			w.source += fmt.Sprintf("import {\n  to = %s\n  id = %q\n}\n", address, id)
		default:
			c.dropRole(id)
		}
	}
	source, err := json.Marshal(w.source)
	expect.NoError(c.t, err)
	c.env.Patch(o, fmt.Sprintf(`{metadata: {annotations: {%s: apply, %s: "true"}}, spec: {forProvider: {source: {inline: %s}}}}`,
		v1alpha1.AnnotationRunType, v1alpha1.AnnotationRunNew, source))
}
