package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/testenv/program"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// notingEngine stands first on PATH. When an apply exits, it leaves a file that
// is named after the working directory, whose time is then the operation's end.
const notingEngine = `#!/bin/sh
here=${0%/*}
[ "$1" = apply ] || exec "$here/real" "$@"
cd -P . || exit
"$here/real" "$@" && : > "$here/${PWD##*/}"
`

// Without late initialisation, the apply is an operation's last command.
const benchedPet = `
apiVersion: random.terraplane.crossplane.io/v1alpha1
kind: Pet
metadata: {name: %s, annotations: {crossplane.io/paused: "%t"}}
spec: {managementPolicies: [Observe, Create, Update, Delete], forProvider: {}}
`

// BenchmarkReport measures the time from an engine's exit to the result in
// status, as a watcher sees it, with --poll=10m. A hundred creates arrive at
// once, so engines keep the machine busy. The baseline is a bare status write,
// made under the same load and seen through the same watch.
func BenchmarkReport(b *testing.B) {
	const burst = 100
	bin := b.TempDir()
	if err := os.Symlink(program.Tofu(b), filepath.Join(bin, "real")); err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(bin, "tofu"), []byte(notingEngine), 0o700); err != nil {
		b.Fatal(err)
	}
	e := harness.New(b, harness.WithPoll(10*time.Minute), harness.WithEnv("PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH")))
	bare := e.WaitCondition(e.Applyf(benchedPet, "bare", true), "Synced", metav1.ConditionFalse)
	seen := watchStatus(b, e, bare)

	delays := map[string][]time.Duration{}
	for round := 0; b.Loop(); round++ {
		names := make([]string, burst)
		for i := range names {
			names[i] = fmt.Sprintf("pet-%d-%d", round, i)
			e.Applyf(benchedPet, names[i], false)
		}
		for _, name := range names {
			reported, ready := seen(name, "LastAsyncOperation"), seen(name, "Ready")
			mark, err := os.Stat(filepath.Join(bin, store.Key{Namespace: e.Namespace, Kind: "random_pet", Name: name}.ID()))
			if err != nil {
				b.Fatal(err)
			}
			delays["result"] = append(delays["result"], reported.Sub(mark.ModTime()))
			delays["ready"] = append(delays["ready"], ready.Sub(mark.ModTime()))

			patch := client.RawPatch(types.MergePatchType, []byte(`{"status": {"atProvider": {"id": `+strconv.Quote(name)+`}}}`))
			start := time.Now()
			if err := e.Client.Status().Patch(b.Context(), bare.Unstructured, patch); err != nil {
				b.Fatal(err)
			}
			delays["baseline"] = append(delays["baseline"], seen("bare", name).Sub(start))
		}
	}
	b.ReportMetric(0, "ns/op")
	for what, all := range delays {
		slices.Sort(all)
		for _, p := range []int{50, 99} {
			b.ReportMetric(all[(len(all)*p+99)/100-1].Seconds()*1000, fmt.Sprintf("%s-p%d-ms", what, p))
		}
	}
}

// watchStatus watches the kind of like. The function that it returns waits for
// an object to show a true condition or an ID, and says when it first did.
func watchStatus(b *testing.B, e *harness.Env, like harness.Object) func(name, what string) time.Time {
	b.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(like.GroupVersionKind())
	w, err := e.Client.Watch(b.Context(), list, &client.ListOptions{Namespace: e.Namespace, Raw: &metav1.ListOptions{ResourceVersion: like.GetResourceVersion()}})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(w.Stop)

	var mu sync.Mutex
	first := map[[2]string]time.Time{}
	go func() {
		for event := range w.ResultChan() {
			now := time.Now()
			u, ok := event.Object.(*unstructured.Unstructured)
			if !ok {
				continue
			}
			o := harness.Object{Unstructured: u}
			shown := slices.DeleteFunc([]string{"LastAsyncOperation", "Ready"}, func(c string) bool { return o.Condition(c).Status != metav1.ConditionTrue })
			mu.Lock()
			for _, what := range append(shown, o.Text("status.atProvider.id")) {
				if key := [2]string{o.GetName(), what}; first[key].IsZero() {
					first[key] = now
				}
			}
			mu.Unlock()
		}
	}()
	return func(name, what string) (at time.Time) {
		e.Eventually(name+" to show "+what, func() bool {
			mu.Lock()
			defer mu.Unlock()
			at = first[[2]string{name, what}]
			return !at.IsZero()
		})
		return at
	}
}
