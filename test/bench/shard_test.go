package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/test/harness"
)

var shardedObjects = flag.Int("sharded-objects", 720, "how many generated resources to divide among shards")

// BenchmarkShards has one deployment, and then three, create the same objects, check each
// once more, and delete them. Every tenth object takes a value from the one before it, which
// with three shards is in another. The figures are those of the busiest deployment.
func BenchmarkShards(b *testing.B) {
	b.Run("one", func(b *testing.B) { measureShards(b, "one-shard", shard.Default) })
	b.Run("three", func(b *testing.B) { measureShards(b, "three-shards", shard.Default, "b", "c") })
}

// work is what one deployment has done since it started.
type work struct{ cpu, reconciles, requests float64 }

func workOf(p *harness.Provider) work {
	samples := p.Samples()
	w := work{reconciles: samples.Sum(reconciles), requests: samples.Sum(allRequests)}
	for _, seconds := range processTreeCPU(p.PID()) {
		w.cpu += seconds
	}
	return w
}

func shardedObject(e *harness.Env, i int, shards []shard.Name) client.Object {
	u := generated(e, i)
	if name := shards[i%len(shards)]; name != shard.Default {
		u.SetLabels(map[string]string{shard.Label: string(name)})
	}
	if i%20 == 2 || i%20 == 11 { // These are Pets, and so is the object before each.
		source := map[string]any{"apiVersion": randomAPI, "kind": "Pet", "name": generated(e, i-1).GetName(), "attribute": "id"}
		u.Object["spec"] = map[string]any{"forProvider": map[string]any{}, "fieldsFrom": []any{map[string]any{"field": "prefix", "resourceRef": source}}}
	}
	return u
}

func measureShards(b *testing.B, prefix string, shards ...shard.Name) {
	e, n := newEnv(b), *shardedObjects
	deployments := []*harness.Provider{e.Provider}
	for _, name := range shards[1:] {
		p := e.NewShard("--shard=" + string(name))
		p.Start()
		deployments = append(deployments, p)
	}
	total := func(series string) (sum float64) {
		for _, p := range deployments {
			sum += p.Samples().Sum(series)
		}
		return sum
	}
	// Each deployment starts its controllers and its plugin before it is measured.
	var before []work
	for i, p := range deployments {
		e.WaitReady(e.Apply(fmt.Sprintf("{apiVersion: %s, kind: Pet, metadata: {name: first-%d, labels: %s}, spec: {forProvider: {}}}", randomAPI, i, labelsOf(shards[i]))))
		before = append(before, workOf(p))
	}
	seen := newTimeline(b, e, e.Ref(randomAPI, "Pet", ""), e.Ref(randomAPI, "Bytes", ""))

	names := createAll(b, e, n, func(i int) client.Object { return shardedObject(e, i, shards) })
	seen.whenAll(names, ready)
	if made := total(applies); made != float64(n+len(shards)) {
		b.Fatalf("the metrics count %v applies, want %d", made, n+len(shards))
	}
	created := total(operations)
	check := client.RawPatch(client.Merge.Type(), []byte(`{"metadata": {"annotations": {"crossplane.io/reconcile-requested-at": "now"}}}`))
	forEach(b, n, func(i int) error { return e.Client.Patch(b.Context(), generated(e, i), check) })
	// Reading the metrics costs each shard as much CPU as it costs the one, so it is put off.
	e.WaitFor(harness.Object{Unstructured: generated(e, n-1)}, "its check", func(o harness.Object) bool { return o.Text("status.lastHandledReconcileAt") != "" })
	e.Eventually("a check of each object", func() bool {
		time.Sleep(time.Second)
		return total(operations) >= created+float64(n)
	})
	forEach(b, n, func(i int) error { return e.Client.Delete(b.Context(), generated(e, i)) })
	seen.whenAll(names, gone)

	var cpu, reconciled, requests []float64
	for i, p := range deployments {
		after := workOf(p)
		cpu = append(cpu, after.cpu-before[i].cpu)
		reconciled = append(reconciled, after.reconciles-before[i].reconciles)
		requests = append(requests, after.requests-before[i].requests)
	}
	report(b, prefix+"-objects", float64(n))
	report(b, prefix+"-cpu-s", slices.Max(cpu))
	report(b, prefix+"-reconciles", slices.Max(reconciled))
	report(b, prefix+"-requests", slices.Max(requests))
}

func labelsOf(name shard.Name) string {
	if name == shard.Default {
		return "{}"
	}
	return "{" + shard.Label + ": " + string(name) + "}"
}
