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
	samples := e.Provider.Samples()
	u := usage{controllerCPU: cpuSeconds(b, e), requests: requestsIn(samples), ownCPU: samples.Sum("process_cpu_seconds_total")}
	ofController := processTreeCPU(e.Provider.PID())
	for pid, seconds := range processTreeCPU(os.Getpid()) {
		if _, counted := ofController[pid]; !counted && pid != os.Getpid() {
			u.controlPlaneCPU += seconds
		}
	}
	return u
}

func requestsIn(samples harness.Samples) float64 { return samples.Sum(reads) + samples.Sum(writes) }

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

// waitQuiet waits until a controller has made no API request for a second.
func waitQuiet(e *harness.Env) {
	e.Eventually("the controller's requests to end", func() bool {
		before := requestsIn(e.Provider.Samples())
		time.Sleep(time.Second)
		return requestsIn(e.Provider.Samples()) == before
	})
}
