package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/test/harness"
)

// Series of the controller's metrics.
const (
	operations = `terraplane_operations_total\{`
	applies    = operations + `.*operation="(create|update|replace|delete|apply)"`
	failures   = operations + `.*result="failure"`
	inPool     = `terraplane_operations_(queued|running)`
	reconciles = `controller_runtime_reconcile_total\{controller="managed/`
	reads      = `rest_client_requests_total\{.*method="GET"`
	writes     = `rest_client_requests_total\{.*method="(POST|PUT|PATCH|DELETE)"`

	allRequests = `(?:` + reads + `|` + writes + `)`
)

// A processStat is what /proc says of a process.
type processStat struct {
	parent int

	// own is its CPU time in seconds, and waited that of the children that it has waited for.
	own, waited float64
}

// statOf returns zero for a process that has ended.
func statOf(pid int) processStat {
	const ticksPerSecond = 100
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) == 0 {
		return processStat{}
	}
	number := func(i int) float64 {
		value, _ := strconv.ParseFloat(fields[i], 64)
		return value
	}
	return processStat{parent: int(number(1)), own: (number(11) + number(12)) / ticksPerSecond, waited: (number(13) + number(14)) / ticksPerSecond}
}

// processTreeCPU returns the CPU seconds of a process and of each running
// descendant, by process ID. Each figure includes the children that the process has
// waited for.
func processTreeCPU(root int) map[int]float64 {
	children, seconds := map[int][]int{}, map[int]float64{}
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		pid, _ := strconv.Atoi(filepath.Base(path))
		stat := statOf(pid)
		children[stat.parent], seconds[pid] = append(children[stat.parent], pid), stat.own+stat.waited
	}
	members := map[int]float64{}
	for todo := []int{root}; len(todo) > 0; todo = append(todo[1:], children[todo[0]]...) {
		members[todo[0]] = seconds[todo[0]]
	}
	return members
}

// cpuSeconds is what the controller and all its processes have used.
func cpuSeconds(b *testing.B, e *harness.Env) (total float64) {
	b.Helper()
	for _, seconds := range processTreeCPU(e.Provider.PID()) {
		total += seconds
	}
	if total == 0 {
		b.Fatal("cannot read the provider's CPU time: the benchmarks need Linux's /proc")
	}
	return total
}

// peakMiB is the most memory that a process has had resident.
func peakMiB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib) // One that has ended has none.
	return kib / 1024
}

// watchMemory samples the controller and its descendants. Each sample adds up the
// peak memory of the processes that are running then. The function that it returns
// gives the largest sample so far.
func watchMemory(b *testing.B, e *harness.Env) func() float64 {
	b.Helper()
	var mu sync.Mutex
	root, largest := e.Provider.PID(), 0.0
	sample := func() float64 {
		sum := 0.0
		for pid := range processTreeCPU(root) {
			sum += peakMiB(pid)
		}
		mu.Lock()
		defer mu.Unlock()
		largest = max(largest, sum)
		return largest
	}
	go func() {
		for b.Context().Err() == nil && peakMiB(root) > 0 {
			sample()
			time.Sleep(time.Second)
		}
	}()
	return sample
}

// waitMetric waits for series to add up to at least want. It asks seldom,
// because each answer costs the controller CPU.
func waitMetric(e *harness.Env, series string, want float64) {
	e.Eventually(fmt.Sprintf("%s to reach %v", series, want), func() bool {
		time.Sleep(time.Second)
		return e.Provider.Samples().Sum(series) >= want
	})
}

// reportRestart restarts a controller whose n objects are all Ready. It reports what
// the controller does until it has reconciled each of them and minDuration has
// passed.
func reportRestart(b *testing.B, e *harness.Env, prefix string, n int, minDuration time.Duration) {
	b.Helper()
	e.Provider.Restart()
	end := time.Now().Add(minDuration)
	waitMetric(e, reconciles, float64(n))
	time.Sleep(time.Until(end))
	after := e.Provider.Samples()
	if after.Sum(reads) < float64(n) {
		b.Fatal("the metrics do not count the API requests")
	}
	report(b, prefix+"-restart-applies", after.Sum(applies))
	report(b, prefix+"-restart-operations", after.Sum(operations)+after.Sum(inPool))
	report(b, prefix+"-restart-writes", after.Sum(writes))
}
