package bench

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/terraplane/provider-terraplane/test/harness"
)

// notAwaited matches the requests of a Workspace that Ready does not wait for. They delete the
// store's spare Secrets, and publish the view of the state.
var notAwaited = regexp.MustCompile(`^DELETE .*/secrets/|^POST .*/secrets$`)

// BenchmarkRequestsUntilReady creates objects one at a time, and counts the API requests
// between the write that stores a create's result and the one that shows Ready. The
// baseline is all requests of that create.
func BenchmarkRequestsUntilReady(b *testing.B) {
	e := newEnv(b, harness.Stopped())
	requests := e.LogRequests()
	e.PostgresConfig("db")
	e.Provider.Start()
	for prefix, apply := range map[string]func(*harness.Env, string) harness.Object{
		"role": applyRole,
		"bytes": func(e *harness.Env, name string) harness.Object {
			return e.Applyf("{apiVersion: %s, kind: Bytes, metadata: {name: %s}, spec: {forProvider: {length: 8}, writeConnectionSecretToRef: {name: %[2]s}}}", randomAPI, name)
		},
		"workspace": func(e *harness.Env, name string) harness.Object {
			return e.Applyf(`{apiVersion: terraplane.crossplane.io/v1alpha1, kind: Workspace, metadata: {name: %s}, spec: {forProvider: {source: {inline: 'resource "terraform_data" "a" {}'}}}}`, name)
		},
	} {
		var all, afterResult, alongside []float64
		for i := range 11 {
			requests.Take()
			e.WaitReady(apply(e, fmt.Sprint(prefix, "-", i)))
			whole, last := requests.TakeUntilReady()
			if len(last) == 0 {
				b.Fatalf("the requests for a %s lack its result or its Ready", prefix)
			}
			if i == 1 {
				b.Log(prefix, last)
			}
			awaited := slices.DeleteFunc(slices.Clone(last), func(request string) bool { return prefix == "workspace" && notAwaited.MatchString(request) })
			all, afterResult, alongside = append(all, float64(len(whole))), append(afterResult, float64(len(awaited))), append(alongside, float64(len(last)-len(awaited)))
		}
		report(b, prefix+"-create-requests", median(all))
		report(b, prefix+"-ready-requests", median(afterResult))
		report(b, prefix+"-alongside-requests", median(alongside))
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
