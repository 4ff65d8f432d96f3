package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraplane/provider-terraplane/test/harness"
)

// The steps share a control plane and a controller, which take longer to start
// than most steps take to run.
func TestTerraformProviders(t *testing.T) {
	t.Parallel()
	e := newInstallEnv(t)
	e.step("a spec that cannot work says why", installInvalidSpecs)
	e.step("printed roles and CRDs are enough", installWithPrintedCRDs)
	e.grantCRDs()
	e.step("a CRD of something else is left alone", installBesideForeignCRD)
	e.step("kinds come and go with include", installAndRemoveKinds)
	e.step("an upgrade carries objects over or is refused", installUpgrades)
	e.step("providers with the same types keep separate records", installTwice)
	e.step("a namespaced config needs permission", installNamespacedConfigs)
	e.step("Policies gate the kinds", installGatedKinds)
	e.step("a shard serves the kinds too", installInShards)
	e.step("a restart needs no plugin", installAcrossRestart)
	e.step("an uninstall keeps CRDs, objects and records", installAcrossUninstall)
}

const nullResource = `{forProvider: {triggers: {a: b}}}`

func fileSpec(path, content string) string {
	return fmt.Sprintf("{forProvider: {filename: %q, content: %q}}", path, content)
}

func installInvalidSpecs(e installEnv) {
	valid := e.manifest("plain", "null", "include: [null_resource]")
	for want, manifest := range map[string]string{
		"DNS label":             strings.Replace(valid, "plain", "a.b", 1),
		"exact version":         strings.Replace(valid, e.versions["null"], `"~> 3.0"`, 1),
		"[host/]namespace/type": strings.Replace(valid, "hashicorp/null", "../null", 1),
	} {
		if _, err := e.TryApply(manifest); err == nil || !strings.Contains(err.Error(), want) {
			e.t.Errorf("got %v, want the API server to ask for %s", err, want)
		}
	}

	shipped := e.Apply(e.manifest("random", "null", "include: [null_resource]"))
	e.waitReason(shipped, "InvalidSpec", "shipped with Terraplane")
	e.remove(shipped)

	provider := e.Apply(e.manifest("plain", "null", "include: []"))
	e.waitReason(provider, "InvalidSpec", "spec.include")
	e.Patch(provider, "spec: {include: [null_missing]}")
	e.waitReason(provider, "InvalidSpec", `"null_missing" matches no resource`)
	e.Patch(provider, "spec: {version: 0.0.1}")
	e.waitReason(provider, "InstallFailed", "0.0.1")
	e.remove(provider)
}

func installWithPrintedCRDs(e installEnv) {
	manifest := e.manifest("printed", "null", "include: [null_resource]")
	provider := e.Apply(manifest)
	e.waitReason(provider, "MissingRules",
		`{apiGroups: ["printed.terraplane.crossplane.io"], resources: ["*"], verbs: [get, list, watch, update, patch]}`,
		`{apiGroups: ["apiextensions.k8s.io"], resources: [customresourcedefinitions], verbs: [create]}`,
		"missing: resources.printed.terraplane.crossplane.io")
	e.Apply(e.generate(manifest, "rbac", "-f", "-", "--service-account", e.ProviderUser()))
	crd := e.Apply(e.generate(manifest, "crds", "-"))
	e.waitReason(provider, "Available")
	resource := e.WaitReady(e.object("printed/Resource", "a", "{forProvider: {}}"))

	e.t.Log("The served version stays until the CRDs of the next one are applied.")
	manifest = strings.Replace(e.manifest("printed", "null", "include: [null_resource], resources: {null_resource: {omit: [triggers]}}"), e.versions["null"], nextNullVersion, 1)
	e.Apply(manifest)
	held := e.waitReason(provider, "MissingRules", "stale: resources.printed.terraplane.crossplane.io", "generate crds")
	if got := held.Text("status.version"); got != e.versions["null"] {
		e.t.Errorf("version %s is served with the CRD of the earlier one", got)
	}
	e.Apply(e.generate(manifest, "crds", "-", "--plugin-dir", e.pluginDir))
	e.waitReason(provider, "Available", nextNullVersion)

	e.t.Log("A CRD that the controller may not delete stays.")
	e.remove(resource)
	e.remove(provider)
	if e.Get(crd).GetDeletionTimestamp() != nil || e.hasRecord("printed") {
		e.t.Error("want the CRD kept and the record gone")
	}
	e.Eventually("an event that names the CRD", func() bool {
		return strings.Contains(e.Describe(provider), "the CRD "+crd.GetName()+" is no longer served")
	})
}

func installBesideForeignCRD(e installEnv) {
	foreign := e.Apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: files.taken.terraplane.crossplane.io}
spec:
  group: taken.terraplane.crossplane.io
  scope: Namespaced
  names: {kind: File, plural: files}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`)
	e.grantKinds("taken")
	provider := e.Apply(e.manifest("taken", "local", `include: ["*"]`))
	e.waitReason(provider, "CRDConflict", "files.taken.terraplane.crossplane.io")
	e.WaitCondition(e.crd("sensitivefiles.taken"), "Established", "True")
	e.remove(provider)
	if now := e.Get(foreign); now.GetGeneration() != foreign.GetGeneration() || len(now.GetLabels()) > 0 || now.GetDeletionTimestamp() != nil {
		e.t.Errorf("the CRD was changed:\n%s", now.YAML())
	}
}

func installAndRemoveKinds(e installEnv) {
	path := filepath.Join(e.t.TempDir(), "file")
	provider := e.install("disk", "local", "include: [local_file]")
	if _, found := e.Lookup(e.crd("sensitivefiles.disk")); found || len(e.Get(e.crd("files.disk")).GetOwnerReferences()) > 0 {
		e.t.Error("want a CRD for the listed type alone, with no owner")
	}
	file := e.WaitReady(e.object("disk/File", "a", fileSpec(path, "first")))
	e.waitContent(path, "first")

	e.t.Log("New kinds appear, and one that is no longer listed is served while it has objects.")
	e.Patch(provider, "spec: {include: [local_sensitive_file], dataSources: [local_file]}")
	e.waitReason(provider, "Available", "no longer listed", "File "+e.Namespace+"/a")
	e.Get(e.crd("sensitivefiles.disk"))
	source := e.object("data.disk/File", "a", fmt.Sprintf("{forProvider: {filename: %q}}", path))
	if got := e.WaitReady(source).Text("status.atProvider.content"); got != "first" {
		e.t.Errorf("the data source read %q", got)
	}
	e.remove(source)
	e.remove(file)
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		e.t.Errorf("deleting the object of an unlisted kind left its file: %v", err)
	}
	e.WaitGone(e.crd("files.disk"))

	e.t.Log("A CRD that somebody deletes is made again, and served.")
	deleted := e.Get(e.crd("files.data.disk"))
	e.Delete(deleted)
	e.WaitFor(deleted, "a new CRD", func(o harness.Object) bool {
		return o.GetUID() != deleted.GetUID() && o.Condition("Established").Status == "True"
	})
	e.check(os.WriteFile(path, []byte("second"), 0o600))
	e.remove(e.WaitReady(e.object("data.disk/File", "a", fmt.Sprintf("{forProvider: {filename: %q}}", path))))

	e.t.Log("Deletion waits for an object, even in a namespace that the controller does not watch.")
	other := e.NewNamespace("unwatched-")
	unwatched := e.Applyf("apiVersion: data.disk.terraplane.crossplane.io/v1alpha1\nkind: File\nmetadata: {name: b, namespace: %s}\nspec: {forProvider: {filename: b}}", other)
	e.Delete(provider)
	e.waitReason(provider, "ObjectsExist", "File "+other+"/b")
	e.Get(e.crd("sensitivefiles.disk"))
	e.remove(unwatched)
	e.WaitGone(provider)
	for _, name := range []string{"sensitivefiles.disk", "files.data.disk"} {
		if _, found := e.Lookup(e.crd(name)); found {
			e.t.Errorf("the CRD %s is left", name)
		}
	}
	if e.hasRecord("disk") {
		e.t.Error("the record is left")
	}
}

func installUpgrades(e installEnv) {
	provider := e.install("first", "null", `include: ["*"]`)
	resource := e.WaitReady(e.object("first/Resource", "a", nullResource))
	object := "Resource " + e.Namespace + "/a"
	original := e.manifest("first", "null", `include: ["*"]`)

	for want, manifest := range map[string]string{
		"spec.forProvider.triggers is removed":                e.manifest("first", "null", `include: ["*"], resources: {null_resource: {omit: [triggers]}}`),
		"spec.forProvider.triggers becomes triggersSecretRef": e.manifest("first", "null", `include: ["*"], resources: {null_resource: {sensitive: [triggers]}}`),
		"renamed to Nothing":                                  e.manifest("first", "null", `include: ["*"], resources: {null_resource: {kind: Nothing}}`),
		"the type null_resource is gone":                      e.manifest("first", "local", `include: [null_resource]`),
	} {
		e.Apply(manifest)
		e.waitReason(provider, "UpgradeRefused", want, object)
	}
	e.t.Log("Meanwhile the kind is served as it was.")
	e.remove(e.WaitReady(e.object("first/Resource", "b", nullResource)))

	e.Apply(strings.Replace(original, e.versions["null"], nextNullVersion, 1))
	e.waitReason(provider, "Available", nextNullVersion)
	e.wantSameResource(resource)
}

// wantSameResource has a null_resource planned again, and checks that its state
// was found: a changed trigger replaces only a resource that exists.
func (e installEnv) wantSameResource(before harness.Object) {
	e.t.Helper()
	e.Patch(before, "spec: {forProvider: {triggers: {a: changed}}}")
	e.WaitFor(before, "a refused replacement", func(o harness.Object) bool { return strings.Contains(o.YAML(), "ReplacementRefused") })
	e.Patch(before, "spec: "+nullResource)
	if got, want := e.WaitReady(before).Text("status.atProvider.id"), before.Text("status.atProvider.id"); got != want {
		e.t.Errorf("%s had the ID %s, and now has %s", before, want, got)
	}
}

func (e installEnv) firstResource() harness.Object {
	e.t.Helper()
	return e.Get(e.Ref("first.terraplane.crossplane.io/v1alpha1", "Resource", "a"))
}

func installTwice(e installEnv) {
	e.install("second", "null", `include: ["*"]`)
	first := e.firstResource()
	second := e.WaitReady(e.object("second/Resource", "a", nullResource))
	if id := first.Text("status.atProvider.id"); id == second.Text("status.atProvider.id") {
		e.t.Errorf("both objects have the ID %s", id)
	}
	e.remove(second)
	e.wantSameResource(first)
}

func installNamespacedConfigs(e installEnv) {
	e.Apply("apiVersion: terraplane.crossplane.io/v1alpha1\nkind: ProviderConfig\nmetadata: {name: own}\nspec: {}")
	resource := e.object("second/Resource", "own", "{forProvider: {}, providerConfigRef: {kind: ProviderConfig, name: own}}")
	e.WaitCondition(resource, "Synced", "False", "allowNamespacedConfigs")
	e.Apply(e.manifest("second", "null", `include: ["*"], allowNamespacedConfigs: true`))
	e.remove(e.WaitReady(resource))
}

func installAcrossRestart(e installEnv) {
	first := e.firstResource()
	e.Provider.Stop()
	e.emptyPluginDir()
	broken := e.Apply(strings.Replace(e.manifest("first", "null", `include: ["*"]`), e.versions["null"], "0.0.1", 1))
	// The edit makes the status of the last process out of date, and needs no plugin.
	unchanged := e.Apply(e.manifest("second", "null", `include: ["*"]`))
	e.Provider.Start()
	e.waitReason(unchanged, "Available")
	e.waitReason(broken, "InstallFailed", "served, by version "+nextNullVersion)

	e.t.Log("The kind of the broken spec is served by the stored version, which needs its plugin only for an operation.")
	late := e.object("first/Resource", "late", nullResource)
	e.WaitCondition(late, "Synced", "False", "hashicorp/null")
	e.fillPluginDir()
	e.remove(e.WaitReady(late))
	e.wantSameResource(first)
}

func installAcrossUninstall(e installEnv) {
	first := e.firstResource()
	e.remove(e.crd("terraformproviders"))
	for _, name := range []string{"first", "second"} {
		if e.Get(e.crd("resources."+name)).GetDeletionTimestamp() != nil || !e.hasRecord(name) {
			e.t.Errorf("the CRD or the record of %s was deleted", name)
		}
	}

	activateKinds(e.t, e.Env, "*_terraformproviders")
	e.install("first", "null", `include: ["*"]`)
	e.wantSameResource(first)
}
