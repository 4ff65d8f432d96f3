package bench

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/test/harness"
)

var idleWorkspaces = flag.Int("idle-workspaces", 1000, "how many Workspaces to leave idle")

// idleModule needs no plugin, so that a thousand can be applied in a few minutes.
const idleModule = `
resource "terraform_data" "name" { input = %q }
output "name" { value = terraform_data.name.output }
`

// BenchmarkIdleWorkspaces creates Workspaces, each with a module of its own, and lets the
// same controller poll them. Its memory is the most that it has held since its start. A drift
// check is a run, and is recorded, so none falls due meanwhile and its writes are counted apart.
func BenchmarkIdleWorkspaces(b *testing.B) {
	n := *idleWorkspaces
	poll := time.Duration(max(n/25, 2)) * time.Second
	e := newEnv(b, harness.WithPoll(poll))
	e.Timeout = 2 * waitTimeout
	first := e.WaitReady(applyWorkspace(e, "first", fmt.Sprintf(idleModule, "first")))
	report(b, "idle-workspaces", float64(n))
	report(b, "idle-workspaces-one-MiB", peakMiB(e.Provider.PID()))

	report(b, "drift-check-writes", writesPerDriftCheck(e, first))

	seen, start := newTimeline(b, e, first), time.Now()
	names := createAll(b, e, n, func(i int) client.Object {
		ws := e.Ref(first.GetAPIVersion(), first.GetKind(), fmt.Sprint("idle-", i)).Unstructured
		ws.Object["spec"] = map[string]any{"forProvider": map[string]any{
			"source": map[string]any{"inline": fmt.Sprintf(idleModule, ws.GetName())}, "drift": map[string]any{"interval": "24h"},
		}}
		return ws
	})
	report(b, "idle-workspaces-create-s", seen.whenAll(names, ready).Sub(start).Seconds())
	waitCounted(e, n+1)
	waitQuiet(e, writes) // The last events are written after Ready.

	// The window is longer than the interval, so it has a poll of each.
	before, used := e.Provider.Samples(), usageOf(b, e)
	time.Sleep(poll * 3 / 2)
	used, after := usageOf(b, e).since(used), e.Provider.Samples()
	grown := func(series string) float64 { return after.Sum(series) - before.Sum(series) }
	if grown(reconciles) < float64(n) {
		b.Fatalf("%v polls of %d Workspaces", grown(reconciles), n)
	}
	report(b, "idle-workspaces-polls", grown(reconciles))
	report(b, "idle-workspaces-writes", grown(writes))
	report(b, "idle-workspaces-peak-MiB", peakMiB(e.Provider.PID()))
	used.reportEach(b, "idle-workspaces-poll", grown(reconciles))
}

// writesPerDriftCheck lets a few drift checks of a Workspace find nothing, and then puts
// off its next check.
func writesPerDriftCheck(e *harness.Env, ws harness.Object) float64 {
	const checks = 3
	// The first check only marks the start, so that the writes for the edit are not counted.
	ws = waitDriftChecks(e, e.Patch(ws, "spec: {forProvider: {drift: {interval: 4s}}}"), 1)
	waitQuiet(e, writes)
	before := e.Provider.Samples().Sum(writes)
	waitDriftChecks(e, ws, checks)
	waitQuiet(e, writes)
	written := e.Provider.Samples().Sum(writes) - before
	e.WaitReady(e.Patch(ws, "spec: {forProvider: {drift: {interval: 24h}}}"))
	return written / checks
}
