package memory

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// By default Go lets the heap grow to twice what is in use before it collects garbage. This
// file lowers that allowance while it is worth the CPU. A fixed GOMEMLIMIT would also work, but
// would have the collector run without pause in a controller that has many objects.

const (
	// eagerGCThreshold is the number of bytes from which extra garbage collections are
	// worth their time.
	eagerGCThreshold = 16 << 20
	eagerGCPercent   = 10

	// A heap of largeHeap bytes holds some 7,000 small resources that are being polled.
	largeHeap          = 128 << 20
	largeHeapGCPercent = 50
	heapCheckInterval  = 2 * time.Second
)

var collector struct {
	sync.Mutex
	collectorState

	// usualPercent is the setting to go back to, once collectorState is zero again.
	usualPercent int
}

type collectorState struct {
	eagerUsers  int
	heapIsLarge bool
}

// updateCollector changes the collector's state, and gives Go the setting that follows.
func updateCollector(change func(*collectorState)) {
	collector.Lock()
	defer collector.Unlock()
	before := collector.collectorState
	if change(&collector.collectorState); collector.collectorState == before {
		return
	}
	percent := collector.usualPercent
	switch {
	case collector.eagerUsers > 0:
		percent = eagerGCPercent
	case collector.heapIsLarge:
		percent = largeHeapGCPercent
	}
	if was := debug.SetGCPercent(percent); before == (collectorState{}) {
		collector.usualPercent = was
	}
}

// collectEagerly makes the garbage collector run often until restoreGC is called, so that
// garbage does not double the budget.
func collectEagerly() (restoreGC func()) {
	updateCollector(func(s *collectorState) { s.eagerUsers++ })
	return func() {
		runtime.GC() // Otherwise the next collection would wait for a heap goal that still counts the dropped data.
		updateCollector(func(s *collectorState) { s.eagerUsers-- })
	}
}

// LimitHeapGrowth lets a large heap grow by only half between garbage collections, until ctx
// ends. A small heap is left alone, because it would be collected very often to save little.
func LimitHeapGrowth(ctx context.Context) {
	defer updateCollector(func(s *collectorState) { s.heapIsLarge = false })
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	wait.UntilWithContext(ctx, func(context.Context) {
		metrics.Read(live)
		updateCollector(func(s *collectorState) { s.heapIsLarge = live[0].Value.Uint64() >= largeHeap })
	}, heapCheckInterval)
}
