package workspace

import (
	"context"
	"time"

	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

// handOverLifetime is how long a reconcile may use a handed-over record, and how soon after
// that the record is read from the store again.
const handOverLifetime = 2 * time.Second

// A handedOverRecord is the record as an operation has just stored it. It lets the next
// reconcile show the result without a read. If someone has written the record since, that
// reconcile's own write is refused, and the work that it submits loads the record afresh.
type handedOverRecord struct {
	record  *store.Record
	expires time.Time
}

// handOverRecord leaves out work that no reconcile follows anyway, such as a drift check,
// because the later read would cost more than is saved.
func (op *operation) handOverRecord() {
	changes := op.work.Action == run.DoApply || op.work.Action == run.DoPlan && op.request.Run.Type == run.Apply
	if changes && op.executor.Mode() == executor.InProcess {
		op.cacheEntry.Update(func(c *cachedState) {
			c.handedOver = handedOverRecord{record: op.record.Record, expires: time.Now().Add(handOverLifetime)}
		})
	}
}

// loadCurrent loads the record for a reconcile. Only the first reconcile after an operation
// can get the handed-over one, so status never goes back to it from a newer version.
func (r records) loadCurrent(ctx context.Context, s *scope) (*workspaceRecord, error) {
	var taken handedOverRecord
	s.cacheEntry.Update(func(c *cachedState) { taken, c.handedOver = c.handedOver, handedOverRecord{} })
	key := recordKey(s.ws)
	if s.running || s.ws.DeletionTimestamp != nil || time.Now().After(taken.expires) || taken.record.Key() != key {
		return r.load(ctx, key)
	}
	s.scheduler.RequeueAfter(handOverLifetime)
	return decodeRecord(ctx, taken.record)
}
