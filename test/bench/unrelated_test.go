package bench

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/test/harness"
)

// unrelatedObjects is how many Secrets there are, and how many ConfigMaps.
const unrelatedObjects = 2000

// BenchmarkUnrelatedSecrets measures the controller's own memory in a namespace
// full of Secrets and ConfigMaps that it has no use for. Half are there when it
// starts, and half come later. The baseline is the same work without them.
func BenchmarkUnrelatedSecrets(b *testing.B) {
	const population, size = 40, 16 << 10
	content := map[string]string{"content": strings.Repeat("x", size)}
	measure := func(b *testing.B, name string, n int) {
		e := newEnv(b, harness.Stopped())
		clutter := func(prefix string) {
			createAll(b, e, n, func(i int) client.Object {
				metadata := metav1.ObjectMeta{Namespace: e.Namespace, Name: fmt.Sprint(prefix, i)}
				if i%2 == 0 {
					return &corev1.Secret{ObjectMeta: metadata, StringData: content}
				}
				return &corev1.ConfigMap{ObjectMeta: metadata, Data: content}
			})
		}
		clutter("before-")
		e.Provider.Start()
		clutter("after-")
		for i := range population {
			obj := generated(e, i)
			must(b, e.Client.Create(b.Context(), obj))
			e.WaitReady(harness.Object{Unstructured: obj})
		}
		report(b, name+"-MiB", peakMiB(e.Provider.PID()))
		report(b, name+"-objects", float64(2*n))
	}
	b.Run("without", func(b *testing.B) { measure(b, "uncluttered", 0) })
	b.Run("with", func(b *testing.B) { measure(b, "cluttered", unrelatedObjects) })
}
