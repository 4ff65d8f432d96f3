package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/go-tfe"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/test/harness"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

func TestShards(t *testing.T) {
	t.Parallel()
	first := workspaceEnv{Env: harness.New(t, harness.WithJobs(), harness.WithMaxConcurrentRuns(16), harness.WithLeaderElection(), harness.Stopped()), t: t}
	first.Timeout = workspaceTimeout
	first.AllowJobs()
	first.PostgresConfig("db")
	deployment := shardDeployment(t, blue)
	requests := first.LogRequests()
	first.Provider.Start()
	e := shardEnv{speculativeEnv: speculativeEnv{runsEnv{first}}, blue: first.NewShard(deployment.Spec.Template.Spec.Containers[0].Args...)}.in(t)
	e.wantLikeTheFirst(deployment)
	aShardJoins(e, requests)

	for name, test := range map[string]func(shardEnv){
		"a Workspace moves during its apply":        workspaceMovesDuringApply,
		"a run that has moved can be cancelled":     movedRunIsCancelled,
		"a Workspace moves during its Job":          workspaceMovesDuringJob,
		"a Workspace moves during its remote runs":  workspaceMovesDuringRemoteRuns,
		"a Workspace moves during a plan of code":   workspaceMovesDuringSpeculativePlan,
		"a resource moves during its create":        resourceMovesDuringCreate,
		"a plan moves while it awaits approval":     planMovesBeforeApproval,
		"a deleted object leaves a removed shard":   deletedObjectLeavesRemovedShard,
		"outputs and their order cross shards":      outputsCrossShards,
		"references and their order cross shards":   referencesCrossShards,
		"a resource has one owner among all shards": oneOwnerAmongShards,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(e.in(t))
		})
	}
}

func aShardJoins(e shardEnv, requests *harness.RequestLog) {
	const spec = "forProvider: {min: 1, max: 9}"
	early := e.createInBlue("random.Integer", "early", spec)
	stray := e.Apply(kindManifest("random.Integer", "{name: stray, labels: {"+shard.Label+": nobody}}", spec))
	reader := e.kinds.create("random.Pet", "reader", "forProvider: {}", "fieldsFrom: ["+from("length", "random.Integer", "early", "result")+"]")
	e.WaitCondition(reader, "Synced", metav1.ConditionFalse, "waiting for a Integer named early")

	e.blue.Start()
	e.kinds.waitField(reader, "status.atProvider.length", e.WaitReady(early).Text("status.atProvider.result"))
	for _, name := range []string{"terraplane", "terraplane-shard-blue"} {
		lease := e.Ref("coordination.k8s.io/v1", "Lease", name)
		lease.SetNamespace(e.StoreNamespace)
		expect.Equal(e.t, name+" is held", e.Get(lease).Text("spec.holderIdentity") != "", true)
	}
	// This gauge has a series for each kind with objects in the cache.
	caches := func(p *harness.Provider, kind string) bool {
		return strings.Contains(p.Metrics(), `terraplane_objects_drifted{kind="`+kind+".")
	}
	expect.Equal(e.t, "what is cached", []bool{caches(e.Provider, "Pet"), caches(e.Provider, "Integer"), caches(e.blue, "Pet"), caches(e.blue, "Integer")}, []bool{true, false, false, true})
	expect.Equal(e.t, "the finalizers of an object that no shard serves", e.Get(stray).GetFinalizers(), nil)
	unserved := e.unservedByTheManual()
	expect.Equal(e.t, "the manual's command finds stray, early and reader",
		[]bool{strings.Contains(unserved, "/stray "), strings.Contains(unserved, "/early "), strings.Contains(unserved, "/reader ")}, []bool{true, false, false})

	// Polls ask nothing about the object in the other shard, and its next change still arrives.
	e.Patch(reader, fmt.Sprintf("metadata: {annotations: {crossplane.io/poll-interval: 1s, %s: 'true'}}", allowReplaceKey))
	e.kinds.waitPolls(reader, 3)
	requests.Take()
	e.kinds.waitPolls(reader, 2)
	if sent := strings.Join(requests.Take(), "\n"); strings.Contains(sent, "/integers") {
		e.t.Errorf("polls read the other shard's object:\n%s", sent)
	}
	e.Patch(early, fmt.Sprintf("{metadata: {annotations: {%s: 'true'}}, spec: {forProvider: {min: 10, max: 10}}}", allowReplaceKey))
	e.kinds.waitField(reader, "status.atProvider.length", "10")

	// A ProviderConfig counts the users of all shards.
	config := e.Applyf("{apiVersion: %s, kind: ProviderConfig, metadata: {name: counted}, spec: {}}", v1alpha1.GroupVersion)
	for _, user := range []harness.Object{early, reader} {
		e.Patch(user, "spec: {providerConfigRef: {kind: ProviderConfig, name: counted}}")
	}
	e.kinds.waitField(config, "status.users", "2")
	e.move(early, shard.Default)
	e.WaitFor(e.Ref(v1alpha1.GroupVersion.String(), v1alpha1.ProviderConfigUsageKind, string(early.GetUID())), "its label to go", func(o harness.Object) bool {
		return shard.Default.Owns(o)
	})
	e.move(early, blue)
	e.kinds.remove(config, stray, reader, early)
}

func deletedObjectLeavesRemovedShard(e shardEnv) {
	config := e.Applyf("{apiVersion: %s, kind: ProviderConfig, metadata: {name: left}, spec: {}}", v1alpha1.GroupVersion)
	pet := e.WaitReady(e.kinds.create("random.Pet", "left", "forProvider: {}", "providerConfigRef: {kind: ProviderConfig, name: left}"))
	e.kinds.waitField(config, "status.users", "1")
	label := func(o harness.Object, name shard.Name) {
		e.Patch(o, fmt.Sprintf("metadata: {labels: {%s: %s}}", shard.Label, name))
	}
	label(pet, "removed")
	label(e.Ref(v1alpha1.GroupVersion.String(), v1alpha1.ProviderConfigUsageKind, string(pet.GetUID())), "removed")
	e.Delete(pet)
	e.Delete(config)
	e.Eventually("the counts that those edits cause to be over", func() bool {
		var counts int32
		for _, event := range e.Events(config) {
			counts += event.Count
		}
		return counts >= 3 // One by each shard for the deletion, and one for the usage.
	})

	label(pet, blue)
	e.WaitGone(pet)
	e.WaitGone(config)
}

func workspaceMovesDuringApply(e shardEnv) {
	gate := e.gate()
	ws := e.inline("local", valueModule+gate.resource("terraform_data.this"), e.config("local", "{}"))
	e.Eventually("the apply to be held", func() bool { return gate.entries() == 1 })
	e.move(ws, blue)
	e.setVars(ws, "{value: second}") // The new shard must not act on it yet.
	e.WaitFor(ws, "the new shard to show the apply", func(o harness.Object) bool {
		return o.Condition("Synced").ObservedGeneration == o.GetGeneration() && e.atProvider(o).Run.Phase == "Applying"
	})
	gate.open()
	id := e.atProvider(e.waitOutput(ws, "value", `"second"`)).Outputs["id"]

	// The first shard still has a work directory from before the move.
	e.move(ws, shard.Default)
	e.setVars(ws, "{value: third}")
	expect.Equal(e.t, "the resource", e.atProvider(e.waitOutput(ws, "value", `"third"`)).Outputs["id"], id)
	e.wantRuns(ws, "apply Change Succeeded", "apply Change Succeeded", "apply Change Succeeded")
	expect.Equal(e.t, "the creates", gate.entries(), 1)
}

func movedRunIsCancelled(e shardEnv) {
	gate := e.gate()
	ws := e.inline("cancelled", gate.resource(""), e.config("local", "{}"), inBlue, noRetry)
	e.Eventually("the apply to be held", func() bool { return gate.entries() == 1 })
	e.move(ws, shard.Default)
	e.Annotate(ws, v1alpha1.AnnotationCancel, e.waitRun(ws, "Applying").ID)
	e.waitRun(ws, "Cancelled")
}

func workspaceMovesDuringJob(e shardEnv) {
	gate := e.gate()
	ws := e.inline("job", valueModule+gate.resource("terraform_data.this"), e.config("job", "{execution: Job}"), inBlue)
	e.Eventually("the apply to be held", func() bool { return gate.entries() == 1 })
	e.move(ws, shard.Default)
	gate.open()
	e.waitOutput(ws, "value", `"default"`)
	e.wantRuns(ws, "apply Change Succeeded")
	expect.Equal(e.t, "the pods that applied, and their creates", []int{e.started(ws, "apply"), gate.entries()}, []int{1, 1})
}

func workspaceMovesDuringRemoteRuns(e shardEnv) {
	hcp := hcpEnv{workspaceEnv: e.workspaceEnv, srv: hcpfake.New(e.t, hcpfake.Options{})}.named("remote")
	moveDuring := func(hold *hcpfake.Hold, ws harness.Object, to shard.Name) {
		hold.Wait(e.t)
		e.move(ws, to)
		hold.Release()
	}
	upload, plan, apply := hcp.remote.HoldConfiguration(tfe.ConfigurationPending), hcp.remote.HoldRun(tfe.RunPlanning), hcp.remote.HoldRun(tfe.RunApplying)
	ws := hcp.put()
	moveDuring(upload, ws, blue)
	moveDuring(plan, ws, shard.Default)
	moveDuring(apply, ws, blue)
	e.WaitReady(ws)
	hcp.wantRuns(tfe.RunApplied)
	for _, route := range []hcpfake.Route{hcpfake.CreateWorkspace, hcpfake.Upload, hcpfake.CreateRun, hcpfake.ApplyRun} {
		hcp.wantRequests(route, 1)
	}

	destroy := hcp.remote.HoldRun(tfe.RunApplying)
	e.Delete(ws)
	moveDuring(destroy, ws, shard.Default)
	e.WaitGone(ws)
	hcp.wantRuns(tfe.RunApplied, tfe.RunApplied)
	expect.Equal(e.t, "the remote workspace after the deletion", hcp.remote.ID(), "")
}

func workspaceMovesDuringSpeculativePlan(e shardEnv) {
	gate := newPlanGate(e.t)
	ws := e.inline("speculative", "# Nothing yet.", e.config("local", "{}"), "managementPolicies: [Observe]")
	e.ask(ws, "held", v1alpha1.SpeculativePlanRequest{Upload: e.upload(ws, "held", map[string]string{"main.tf": valueModule + gate.held()})})
	e.waitArrivals(gate, 1)
	e.move(ws, blue)
	gate.open()
	planned := e.waitSpeculative(ws, "held", "Succeeded")
	expect.Equal(e.t, "the plans", gate.arrivals.Load(), 1)
	e.remove(ws)
	e.waitRemoved(planned)
}

func resourceMovesDuringCreate(e shardEnv) {
	lock, databases := e.kinds.heldDatabases("moved")
	database := databases[0]
	lock.waitBlocked(1)
	e.move(database, blue)
	seen := reconciles(e.blue, database)
	e.Eventually("the new shard to find the record busy", func() bool { return reconciles(e.blue, database) > seen+1 })
	lock.rollback()
	expect.Equal(e.t, "the external name", e.WaitReady(database).ExternalName(), e.SQLName("moved"))
	oid := e.kinds.databaseOID("moved")

	e.Patch(database, "spec: {forProvider: {connectionLimit: 5}}")
	e.kinds.waitField(database, "status.atProvider.connectionLimit", "5")
	expect.Equal(e.t, "the database", e.kinds.databaseOID("moved"), oid)
	e.remove(database)
	expect.Equal(e.t, "the old shard's changes", e.changes(e.Provider, database), []string{"create"})
	expect.Equal(e.t, "the new shard's changes", e.changes(e.blue, database), []string{"update", "delete"})
	expect.Equal(e.t, "the database after its deletion", e.kinds.databaseOID("moved"), "")
}

func planMovesBeforeApproval(e shardEnv) {
	n := &notifyEnv{runsEnv: e.runsEnv, webhook: newHook(e.t, http.StatusOK)}
	e.putSecret("hook", map[string]string{"hmacKey": hookKey, "url": n.webhook.url})
	notifier := n.notifier("hook", "type: Webhook, labelSelector: {matchLabels: {notify: hook}}")
	ws := e.inline("waiting", valueModule, e.config("local", "{}"), "approval: Manual", "labels: {notify: hook}")
	planned := e.waitRun(ws, "AwaitingApproval")
	n.wantNext("AwaitingApproval.began waiting")

	e.move(ws, blue)
	n.webhook.answer(http.StatusServiceUnavailable)
	approval := e.NewUser("reviewer", harness.RoleReviewer).Approve(ws, planned.PlanID)
	applied := e.waitRun(ws, "Succeeded")
	expect.Equal(e.t, "the run and its plan", []string{applied.ID, applied.PlanID}, []string{planned.ID, planned.PlanID})
	e.WaitFor(approval, "an owner", func(o harness.Object) bool { return len(o.GetOwnerReferences()) == 1 })
	e.WaitCondition(approval, "Verified", metav1.ConditionTrue)

	expect.Equal(e.t, "Ready", e.WaitCondition(notifier, "Ready.blue", metav1.ConditionFalse, "503").Condition("Ready").Status, metav1.ConditionTrue)
	n.webhook.answer(http.StatusOK)
	e.wantText("the end of the wait", n.wantNext("AwaitingApproval.resolved waiting").Data.Message, "approved by reviewer")
	e.WaitFor(notifier, "the shard's condition to go", func(o harness.Object) bool { return o.Condition("Ready.blue").Status == "" })

	// The old shard would end the incident a second time, if it still held it.
	e.move(ws, shard.Default)
	e.setVars(ws, "{value: second}")
	n.wantNext("AwaitingApproval.began waiting")
}

func outputsCrossShards(e shardEnv) {
	const output = "outputRef: {workspace: network, output: value}"
	local := e.config("local", "{}")
	app := e.inline("app", valueModule, local, "varsFrom: [{name: value, "+output+"}]")
	pet := e.kinds.create("random.Pet", "named", "forProvider: {}", "fieldsFrom: [{field: prefix, "+output+"}]")
	e.Annotate(pet, allowReplaceKey, "true")
	network := e.inline("network", valueModule, local, inBlue, "vars: {value: first}")
	for _, value := range []string{"first", "second"} {
		e.setVars(network, "{value: "+value+"}")
		e.waitOutput(app, "value", `"`+value+`"`)
		e.kinds.waitField(pet, "status.atProvider.prefix", value)
	}

	e.Delete(network)
	e.WaitCondition(network, "Ready", metav1.ConditionFalse, "depend on this one to be deleted: app")
	e.remove(app)
	e.WaitCondition(network, "Ready", metav1.ConditionFalse, "Pet named")
	e.remove(pet)
	e.WaitGone(network)
}

func referencesCrossShards(e shardEnv) {
	role := func(name string) harness.Object {
		return e.Patch(e.createInBlue("postgresql.Role", name, viaDB, "forProvider: {name: "+e.SQLName(name)+"}"), "metadata: {labels: {owns: data}}")
	}
	database := e.kinds.create("postgresql.Database", "data", viaDB, fmt.Sprintf("forProvider: {name: %s, ownerSelector: {matchLabels: {owns: data}}}", e.SQLName("data")))
	e.WaitCondition(database, "Synced", metav1.ConditionFalse, "waiting for a Role that matches")
	owner := role("ownerb")
	e.kinds.waitField(database, "status.atProvider.owner", e.SQLName("ownerb"))

	// A selector keeps its choice through a move, although another Role comes first by name.
	other := e.WaitReady(role("ownera"))
	e.move(owner, shard.Default)
	e.move(owner, blue)
	e.kinds.wantStable(database)
	e.Patch(owner, "metadata: {labels: {owns: null}}")
	e.kinds.waitField(database, "status.atProvider.owner", e.SQLName("ownera"))

	e.Patch(database, "metadata: {finalizers: [finalizer.managedresource.crossplane.io, example.org/hold]}")
	e.Delete(database)
	e.Delete(other)
	e.WaitCondition(other, "Ready", metav1.ConditionFalse, "Database data")
	e.Patch(database, "metadata: {finalizers: [finalizer.managedresource.crossplane.io]}")
	e.WaitGone(other)
	expect.Equal(e.t, "the database", e.kinds.databaseOID("data"), "")
}

func oneOwnerAmongShards(e shardEnv) {
	name := e.SQLName("shared")
	e.Postgres().Exec(e.t, "CREATE ROLE "+name)
	claim := func(object, labels string, limit int) harness.Object {
		metadata := fmt.Sprintf("{name: %s, %s, annotations: {%s: %s}}", object, labels, externalNameKey, name)
		return e.Apply(kindManifest("postgresql.Role", metadata, viaDB, fmt.Sprintf("forProvider: {name: %s, connectionLimit: %d}", name, limit)))
	}
	first, second := claim("claim-a", inBlue, 1), claim("claim-b", "labels: {}", 2)
	e.kinds.waitField(first, "status.atProvider.connectionLimit", "1")
	e.kinds.waitFailure(second, "AlreadyManaged", "Role "+e.Namespace+"/claim-a")
	e.remove(second)
	e.kinds.wantRoleColumn("shared", "rolconnlimit", "1")
}

// installInShards is a step of TestTerraformProviders.
func installInShards(e installEnv) {
	e.NewShard("--shard=" + string(blue)).Start()
	provider := e.install("sharded", "null", "include: [null_resource]")
	resource := e.WaitReady(e.Apply(kindManifest("sharded.Resource", "{name: in-blue, "+inBlue+"}", "forProvider: {}")))
	expect.Equal(e.t, "the first deployment's reconciles", reconciles(e.Provider, resource), 0)

	e.Delete(provider)
	e.waitReason(provider, "ObjectsExist", e.Namespace+"/in-blue")
	e.remove(resource)
	e.WaitGone(provider)
}
