package bench

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/test/harness"
)

const randomAPI = "random.terraplane.crossplane.io/v1alpha1"

// generated returns the i-th object of a benchmark. A quarter are Bytes with a
// connection Secret, and the rest are Pets.
func generated(e *harness.Env, i int) *unstructured.Unstructured {
	name := fmt.Sprint("generated-", i)
	kind, spec := "Pet", map[string]any{"forProvider": map[string]any{}}
	if i%4 == 0 {
		kind, spec = "Bytes", map[string]any{"forProvider": map[string]any{"length": int64(32)}, "writeConnectionSecretToRef": map[string]any{"name": name}}
	}
	u := e.Ref(randomAPI, kind, name).Unstructured
	u.Object["spec"] = spec
	return u
}

// forEach makes n requests, as fast as a few clients can.
func forEach(b *testing.B, n int, request func(i int) error) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(4)
	for i := range n {
		group.Go(func() error { return request(i) })
	}
	must(b, group.Wait())
}

// createAll returns the names of the objects that it has created.
func createAll(b *testing.B, e *harness.Env, n int, object func(i int) client.Object) []string {
	b.Helper()
	names := make([]string, n)
	forEach(b, n, func(i int) error {
		obj := object(i)
		names[i] = obj.GetName()
		return e.Client.Create(b.Context(), obj)
	})
	return names
}

// BenchmarkGeneratedScale creates many generated resources at once, restarts the
// controller, lets it poll them all, and deletes them. The baseline is a tenth as
// many.
func BenchmarkGeneratedScale(b *testing.B) {
	b.Run("tenth", func(b *testing.B) { measureScale(b, "tenth", *objects/10) })
	b.Run("all", func(b *testing.B) { measureScale(b, "all", *objects) })
}

func measureScale(b *testing.B, prefix string, n int) {
	e := newEnv(b)
	peak := watchMemory(b, e)
	first, paused := e.WaitReady(e.Applyf("{apiVersion: %s, kind: Bytes, metadata: {name: first}, spec: {forProvider: {length: 1}}}", randomAPI)), pausedPet(e)
	report(b, prefix+"-objects", float64(n))
	empty := peak()
	report(b, prefix+"-empty-MiB", empty)

	seen := newTimeline(b, e, first, paused)
	seen.followStore()
	bareWrites := seen.timeBareWrites(paused)
	start, cpu := time.Now(), cpuSeconds(b, e)
	names := createAll(b, e, n, func(i int) client.Object { return generated(e, i) })
	report(b, prefix+"-create-s", seen.whenAll(names, ready).Sub(start).Seconds())
	report(b, prefix+"-create-cpu-s", cpuSeconds(b, e)-cpu)
	report(b, prefix+"-bare-write-p99-ms", p99Milliseconds(b, bareWrites()))
	var delays []time.Duration
	for _, name := range names {
		delays = append(delays, seen.when(name, ready).Sub(seen.when(name, stored)))
	}
	report(b, prefix+"-ready-p99-ms", p99Milliseconds(b, delays))
	created := e.Provider.Samples()
	if made := created.Sum(applies); made != float64(n+1) {
		b.Fatalf("the metrics count %v applies, want %d", made, n+1)
	}
	report(b, prefix+"-create-reads/object", created.Sum(reads)/float64(n))
	report(b, prefix+"-create-writes/object", created.Sum(writes)/float64(n))
	largest := peak()
	e.Delete(first)
	e.WaitGone(first)
	e.Patch(paused, "metadata: {finalizers: null}")
	e.Delete(paused)
	waitCounted(e, n)

	// The larger the population, the longer a controller takes to go through it.
	minDuration := time.Duration(max(n/100, 2)) * time.Second
	report(b, prefix+"-restart-s", minDuration.Seconds())
	report(b, prefix+"-restart-due", float64(n)*minDuration.Seconds()/defaultPoll.Seconds())
	reportRestart(b, e, prefix, n, minDuration)

	e.Provider.SetPoll(minDuration)
	e.Provider.Restart()
	peak = watchMemory(b, e)
	waitMetric(e, operations, 1.2*float64(n))
	polled := e.Provider.Samples()
	if polled.Sum(failures)+polled.Sum(applies) > 0 {
		b.Fatal("not every poll was idle")
	}
	report(b, prefix+"-idle-writes", polled.Sum(writes))
	report(b, prefix+"-idle-polls", polled.Sum(operations))
	largest = max(largest, peak())
	report(b, prefix+"-peak-MiB", largest)
	report(b, prefix+"-added-MiB", largest-empty)

	e.Provider.SetPoll(defaultPoll)
	e.Provider.Restart()
	start = time.Now()
	forEach(b, n, func(i int) error { return e.Client.Delete(b.Context(), generated(e, i)) })
	report(b, prefix+"-delete-s", seen.whenAll(names, gone).Sub(start).Seconds())
}

// waitCounted waits for the default configuration's count of its users, which is
// the last write that a change in their number causes.
func waitCounted(e *harness.Env, users int) {
	config := e.Ref("terraplane.crossplane.io/v1alpha1", "ClusterProviderConfig", "default")
	config.SetNamespace("")
	e.WaitFor(config, "its users to be counted", func(o harness.Object) bool { return o.Text("status.users") == fmt.Sprint(users) })
}
