package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// The subtests of TestValuesFromOtherObjects share one controller. Its poll interval
// is ten minutes, so a changed value must arrive through a watch.
func TestValuesFromOtherObjects(t *testing.T) {
	t.Parallel()
	e := newKindsEnv(t)
	e.parallel("a reference follows its target, or says why not", referenceFollows)
	e.parallel("a reference leaves the user's own value", referenceLeavesOwnValue)
	e.parallel("a reference inside a list writes nothing there", referenceInsideAList)
	e.parallel("fieldsFrom reads another kind", fieldsFromAnotherKind)
	e.parallel("fieldsFrom keeps secrets secret", fieldsFromSecrets)
	e.parallel("fieldsFrom reads a Workspace", fieldsFromWorkspace)
	e.parallel("a poll finds the new output of a paused Workspace", fieldsFromPausedWorkspace)
	e.parallel("connectionKeys", connectionKeys)
}

// from returns an entry of fieldsFrom. It takes a kind as random.Pet.
func from(field, kind, name, attribute string) string {
	group, kind, _ := strings.Cut(kind, ".")
	return fmt.Sprintf("{field: %q, resourceRef: {apiVersion: %s.terraplane.crossplane.io/v1alpha1, kind: %s, name: %s, attribute: %q}}", field, group, kind, name, attribute)
}

func referenceFollows(_ *testing.T, e kindsEnv) {
	e.role("first", "")
	member := e.role("follower", "assumeRoleRef: {name: first}")
	e.waitField(member, "status.atProvider.assumeRole", e.SQLName("first"))

	e.Patch(member, "spec: {forProvider: {assumeRoleRef: {name: second}}}")
	e.WaitCondition(member, "Synced", metav1.ConditionFalse, "spec.forProvider.assumeRole keeps its present value", "Role named second")
	e.WaitCondition(member, "ReferencesResolved", metav1.ConditionFalse, "Role named second")

	second := e.role("second", "")
	e.waitField(member, "status.atProvider.assumeRole", e.SQLName("second"))
	e.Patch(second, "spec: {forProvider: {name: "+e.SQLName("renamed")+"}}")
	e.waitField(member, "status.atProvider.assumeRole", e.SQLName("renamed"))
	e.WaitFor(e.WaitReady(member), "the condition to go", func(o harness.Object) bool { return o.Condition("ReferencesResolved").Status == "" })
}

func referenceLeavesOwnValue(_ *testing.T, e kindsEnv) {
	e.WaitReady(e.role("unused", ""))
	role := e.role("stubborn", "assumeRole: pg_monitor, assumeRoleRef: {name: unused}")
	e.WaitCondition(role, "ReferencesResolved", metav1.ConditionFalse, "remove assumeRole", "resolve: Always")
	e.WaitReady(role)
	e.wantField(role, "status.atProvider.assumeRole", "pg_monitor")

	e.Patch(role, "spec: {forProvider: {assumeRoleRef: {policy: {resolve: Always}}}}")
	e.waitField(role, "status.atProvider.assumeRole", e.SQLName("unused"))
}

func referenceInsideAList(t *testing.T, e kindsEnv) {
	reader := func(name string) harness.Object {
		return e.WaitReady(e.Patch(e.role(name, ""), "metadata: {labels: {reads: schema}}"))
	}
	role := reader("readerb")
	apply := func() harness.Object {
		return e.create("postgresql.Schema", "listed", viaDB, "forProvider: {name: "+e.SQLName("listed")+", policy: [{usage: true, roleSelector: {matchLabels: {reads: schema}}}]}")
	}
	schema := e.WaitReady(apply())
	e.wantField(schema, "status.atProvider.policy[0].role", e.SQLName("readerb"))

	// A Composition applies the same manifest again and again.
	other := reader("readera")
	apply()
	e.checkNow(schema)
	e.wantField(schema, "metadata.generation", schema.Text("metadata.generation"))
	e.wantField(schema, "status.atProvider.policy[0].role", e.SQLName("readerb"))
	e.remove(role, other, schema)
	if e.roleColumn("readerb", "rolname") != "" {
		t.Error("the role outlived its object")
	}
}

func fieldsFromAnotherKind(t *testing.T, e kindsEnv) {
	// name is required, and fieldsFrom alone gives it.
	role := e.create("postgresql.Role", "filled", viaDB, "forProvider: {}", "fieldsFrom: ["+
		from("name", "random.Pet", "name", "id")+", "+from("connectionLimit", "random.Integer", "limit", "result")+", "+from("searchPath[0]", "random.Pet", "name", "prefix")+"]")
	e.WaitCondition(role, "Synced", metav1.ConditionFalse, "spec.fieldsFrom[0]", "waiting for a Pet named name")
	pet := e.create("random.Pet", "name", "forProvider: {prefix: "+e.SQLName("pet")+", separator: _}")
	limit := e.Annotate(e.create("random.Integer", "limit", "forProvider: {min: 3, max: 3}"), allowReplaceKey, "true")
	e.WaitReady(role)
	e.wantField(role, "status.atProvider.name", e.Get(pet).Text("status.atProvider.id"))
	e.wantField(role, "status.atProvider.searchPath[0]", e.SQLName("pet"))
	e.wantField(role, "status.atProvider.connectionLimit", "3")

	e.Patch(limit, "spec: {forProvider: {min: 5, max: 5}}")
	e.waitField(role, "status.atProvider.connectionLimit", "5")
	for _, field := range []string{"name", "connectionLimit", "searchPath"} {
		e.wantField(role, "spec.forProvider."+field, "")
	}

	e.Patch(role, "metadata: {finalizers: [finalizer.managedresource.crossplane.io, example.org/hold]}")
	for _, o := range []harness.Object{pet, limit, role} {
		e.Delete(o)
	}
	e.WaitCondition(pet, "Ready", metav1.ConditionFalse, "Waiting for what refers to it", "Role filled")
	if e.stored("random_pet", "name").State.Attributes == nil {
		t.Error("the Pet was destroyed before the Role that is named after it")
	}
	e.Patch(role, "metadata: {finalizers: [finalizer.managedresource.crossplane.io]}")
	for _, o := range []harness.Object{role, pet, limit} {
		e.WaitGone(o)
	}
}

func fieldsFromSecrets(t *testing.T, e kindsEnv) {
	password := e.WaitReady(e.create("random.Password", "source", "forProvider: {length: 24, special: false}"))
	role := e.role("guarded", "login: true", "fieldsFrom: ["+from("password", "random.Password", "source", "result")+"]")
	login := func() bool {
		value, _ := e.stored("random_password", "source").State.Attributes["result"].(string)
		if value != "" && strings.Contains(e.Describe(role), value) {
			t.Fatalf("the password is in the Role or its events:\n%s", e.Describe(role))
		}
		return e.Postgres().Login(t.Context(), e.SQLName("guarded"), value) == nil
	}
	e.Eventually("the password to work", login)
	e.Annotate(password, allowReplaceKey, "true")
	e.Patch(password, "spec: {forProvider: {length: 30}}")
	e.waitField(password, "status.atProvider.length", "30")
	e.Eventually("the new password to work", login)

	for name, c := range map[string]struct{ source, phrase string }{
		"leak":     {from("prefix", "random.Password", "source", "result"), "would show it in status"},
		"field":    {from("prefx", "random.Password", "source", "length"), "there is no field prefx"},
		"output":   {from("id", "random.Password", "source", "length"), "cannot be set"},
		"missing":  {from("length", "random.Password", "source", "width"), "there is no field width"},
		"stranger": {"{field: prefix, resourceRef: {apiVersion: v1, kind: Secret, name: db, attribute: data.password}}", "is not a generated kind"},
	} {
		pet := e.create("random.Pet", name, "forProvider: {}", "fieldsFrom: ["+c.source+"]")
		e.WaitCondition(pet, "Synced", metav1.ConditionFalse, c.phrase)
		e.remove(pet)
	}
}

func fieldsFromWorkspace(_ *testing.T, e kindsEnv) {
	workspace := e.Apply(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata: {name: limits}
spec:
  forProvider:
    vars: {limit: 4}
    source:
      inline: |
        variable "limit" { type = number }
        output "limit" { value = var.limit }
`)
	role := e.role("limited", "", "fieldsFrom: [{field: connectionLimit, outputRef: {workspace: limits, output: limit}}]")
	e.waitField(role, "status.atProvider.connectionLimit", "4")
	e.Patch(workspace, "spec: {forProvider: {vars: {limit: 6}}}")
	e.waitField(role, "status.atProvider.connectionLimit", "6")

	e.Delete(workspace)
	e.WaitCondition(workspace, "Ready", metav1.ConditionFalse, "Role limited")
	e.remove(role)
	e.WaitGone(workspace)
}

// The Workspace is paused during its apply, so its status never shows the new output.
func fieldsFromPausedWorkspace(t *testing.T, e kindsEnv) {
	released := filepath.Join(t.TempDir(), "released")
	workspace := e.Applyf(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata: {name: paused-limits}
spec:
  forProvider:
    vars: {limit: 4}
    env: [{name: RELEASED, value: %q}]
    source:
      inline: |
        variable "limit" { type = number }
        resource "terraform_data" "slow" {
          count = var.limit == 4 ? 0 : 1
          provisioner "local-exec" { command = "until [ -e \"$RELEASED\" ]; do sleep 0.1; done" }
        }
        output "limit" {
          value      = var.limit
          depends_on = [terraform_data.slow]
        }
`, released)
	role := e.role("follows-paused", "", "fieldsFrom: [{field: connectionLimit, outputRef: {workspace: paused-limits, output: limit}}]")
	e.waitField(role, "status.atProvider.connectionLimit", "4")
	e.Patch(workspace, "spec: {forProvider: {vars: {limit: 6}}}")
	e.waitField(workspace, "status.atProvider.run.phase", "Applying")
	e.Annotate(workspace, "crossplane.io/paused", "true")
	e.WaitCondition(workspace, "Synced", metav1.ConditionFalse)
	e.Annotate(role, "crossplane.io/poll-interval", "1s")
	e.waitPolls(role, 3)

	expect.NoError(t, os.WriteFile(released, nil, 0o600))
	e.waitField(role, "status.atProvider.connectionLimit", "6")
	e.Annotate(workspace, "crossplane.io/paused", "")
	e.remove(role)
	e.remove(workspace)
}

func connectionKeys(t *testing.T, e kindsEnv) {
	password := e.create("random.Password", "keys", "forProvider: {length: 12, keepers: {host: db.example.org}}",
		"writeConnectionSecretToRef: {name: keys}", "connectionKeys: {password: result, size: length, host: 'keepers[host]'}")
	secret := e.WaitSecret("keys", "password")
	if secret["password"] != secret["attribute.result"] || secret["size"] != "12" || secret["host"] != "db.example.org" {
		t.Errorf("the Secret has %v", secret)
	}

	// A wrong entry is reported, and keeps nothing else out of the Secret.
	e.Patch(password, "spec: {connectionKeys: {size: null, typo: width, upper: upper}}")
	e.WaitCondition(password, "Synced", metav1.ConditionFalse, "spec.connectionKeys[typo]", "there is no field width")
	if secret := e.WaitSecret("keys", "upper"); secret["size"] != "" || secret["password"] == "" {
		t.Errorf("the Secret has %v", secret)
	}
}
