package bench

import (
	"os"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/test/harness"
)

// A usage is what a controller has cost so far.
type usage struct {
	// controllerCPU includes its engines and plugins. controlPlaneCPU is that of the API
	// server, etcd and the controller manager. Both are in seconds.
	controllerCPU, controlPlaneCPU float64
	requests                       float64

	// ownCPU is controllerCPU without the engines and plugins.
	ownCPU float64
}

func usageOf(b *testing.B, e *harness.Env) usage {
	b.Helper()
	u := usage{requests: e.Provider.Samples().Sum(allRequests), controllerCPU: cpuSeconds(b, e), ownCPU: statOf(e.Provider.PID()).own}
	ofController := processTreeCPU(e.Provider.PID())
	for pid, seconds := range processTreeCPU(os.Getpid()) {
		if _, counted := ofController[pid]; !counted && pid != os.Getpid() {
			u.controlPlaneCPU += seconds
		}
	}
	return u
}

func (u usage) since(before usage) usage {
	return usage{u.controllerCPU - before.controllerCPU, u.controlPlaneCPU - before.controlPlaneCPU, u.requests - before.requests, u.ownCPU - before.ownCPU}
}

// reportEach reports the share of one among n objects or polls.
func (u usage) reportEach(b *testing.B, prefix string, n float64) {
	b.Helper()
	report(b, prefix+"-cpu-ms", 1000*u.controllerCPU/n)
	report(b, prefix+"-own-cpu-ms", 1000*u.ownCPU/n)
	report(b, prefix+"-control-plane-cpu-ms", 1000*u.controlPlaneCPU/n)
	report(b, prefix+"-total-cpu-ms", 1000*(u.controllerCPU+u.controlPlaneCPU)/n)
	report(b, prefix+"-requests", u.requests/n)
}

// waitQuiet waits until a controller has made none of some API requests for a second.
func waitQuiet(e *harness.Env, series string) {
	e.Eventually("the controller's requests to end", func() bool {
		before := e.Provider.Samples().Sum(series)
		time.Sleep(time.Second)
		return e.Provider.Samples().Sum(series) == before
	})
}
