package memory

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"
)

func gcPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestTheCollectorRunsMoreOftenWhileTheHeapIsLarge(t *testing.T) {
	const usual = 123
	defer debug.SetGCPercent(debug.SetGCPercent(usual))
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go LimitHeapGrowth(ctx)
		want := func(when string, percent uint64) {
			t.Helper()
			runtime.GC()
			time.Sleep(heapCheckInterval)
			synctest.Wait()
			if got := gcPercent(); got != percent {
				t.Errorf("%s, the GC percentage is %d, want %d", when, got, percent)
			}
		}
		want("with a small heap", usual)

		held := make([]byte, largeHeap)
		want("with a large heap", largeHeapGCPercent)
		restoreGC := collectEagerly()
		want("while a large file is parsed", eagerGCPercent)
		restoreGC()
		want("after that", largeHeapGCPercent)
		runtime.KeepAlive(held)

		want("once the heap is small again", usual)
	})
}
