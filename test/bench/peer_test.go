package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/manager"
	"github.com/terraplane/provider-terraplane/test/harness"
)

var peerObjects = flag.Int("peer-objects", 500, "how many resources Terraplane and upjet's runtime each create")

// BenchmarkPeer has Terraplane, and then upjet's in-process runtime, create and poll the same
// resources of the Terraform provider in peer/provider. Each has a control plane of its own.
func BenchmarkPeer(b *testing.B) {
	b.Run("terraplane", func(b *testing.B) {
		mirror := b.TempDir()
		platform := runtime.GOOS + "_" + runtime.GOARCH
		build(b, "./peer/terraform-provider-bench", filepath.Join(mirror, "registry.opentofu.org/terraplane/bench/1.0.0", platform, "terraform-provider-bench_v1.0.0"))
		e := newEnv(b, harness.WithOwnControlPlane(), harness.WithPluginDir(mirror))
		e.GrantKindsOf("bench")
		e.WaitCondition(e.Applyf(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec: {providers: {bench: {configFrom: [{secretRef: {name: bench, namespace: %s}}]}}}
---
apiVersion: terraplane.crossplane.io/v1alpha1
kind: TerraformProvider
metadata: {name: bench}
spec: {source: terraplane/bench, version: 1.0.0, include: [bench_pet]}
`, e.Namespace), "Ready", metav1.ConditionTrue)
		measurePeer(b, e, "peer-terraplane", "bench.terraplane.crossplane.io/v1alpha1")
	})
	b.Run("upjet", func(b *testing.B) {
		program := filepath.Join(b.TempDir(), "upjet")
		build(b, "./peer/upjet", program)
		// Upjet reads a resource in its reconcile, and Terraplane in a slot of its pool.
		workers := fmt.Sprint("--workers=", manager.DefaultPoolOptions.Slots.Short)
		e := harness.New(b, harness.WithOwnControlPlane(), harness.WithProgram(program), harness.WithArgs(workers), harness.WithoutDebug(), harness.WithMaxConcurrentRuns(0))
		e.Timeout = waitTimeout
		measurePeer(b, e, "peer-upjet", randomAPI)
	})
}

// build compiles a program as the harness compiles the controller.
func build(b *testing.B, pkg, target string) {
	b.Helper()
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-race=false", "-buildvcs=false", "-ldflags=-s -w", "-o", target, pkg).CombinedOutput(); err != nil {
		b.Fatalf("cannot build %s: %v\n%s", pkg, err, out)
	}
}

// peerPet sets every argument, so that upjet has none to write back to the spec.
func peerPet(e *harness.Env, apiVersion, name string) client.Object {
	pet := e.Ref(apiVersion, "Pet", name).Unstructured
	pet.Object["spec"] = map[string]any{"forProvider": map[string]any{
		"keepers": map[string]any{"team": "a", "stage": "test"}, "length": int64(2), "prefix": name, "separator": "-",
	}}
	return pet
}

func measurePeer(b *testing.B, e *harness.Env, prefix, apiVersion string) {
	n, dir := *peerObjects, b.TempDir()
	report(b, "peer-objects", float64(n))
	e.Applyf("{apiVersion: v1, kind: Secret, metadata: {name: bench}, stringData: {dir: %q}}", dir)
	e.Eventually("the kind to be served", func() bool { return e.Client.Create(b.Context(), peerPet(e, apiVersion, "first")) == nil })
	first := e.WaitCondition(e.Ref(apiVersion, "Pet", "first"), "Ready", metav1.ConditionTrue)
	peak, seen := watchMemory(b, e), newTimeline(b, e, first)

	before, start := usageOf(b, e), time.Now()
	names := createAll(b, e, n, func(i int) client.Object { return peerPet(e, apiVersion, fmt.Sprint("pet-", i)) })
	report(b, prefix+"-create-s", seen.whenAll(names, ready).Sub(start).Seconds())
	waitQuiet(e, allRequests) // Events, and writes that follow Ready, are part of the cost.
	usageOf(b, e).since(before).reportEach(b, prefix+"-create", float64(n))
	largest := peak()

	const rounds = 3
	poll := time.Duration(max(n/100, 1)) * time.Second
	polls := func() float64 {
		info, err := os.Stat(filepath.Join(dir, "reads"))
		if err != nil {
			return 0
		}
		return float64(info.Size())
	}
	// The first poll after a start has nothing cached, and is left out.
	warm := polls() + 2*float64(n)
	e.Provider.SetPoll(poll)
	e.Provider.Restart()
	peak = watchMemory(b, e)
	e.Eventually("two polls of each resource", func() bool { return polls() >= warm })
	before, polled := usageOf(b, e), polls()
	time.Sleep(rounds * poll)
	used, polled := usageOf(b, e).since(before), polls()-polled
	if polled < float64(n) {
		b.Fatalf("%v polls of %d resources", polled, n)
	}
	used.reportEach(b, prefix+"-poll", polled)
	report(b, prefix+"-peak-MiB", max(largest, peak()))

	if made, _ := filepath.Glob(filepath.Join(dir, "*.json")); len(made) != n+1 {
		b.Fatalf("%d resources exist, want %d", len(made), n+1)
	}
}
