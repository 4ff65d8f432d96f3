package generated

import (
	"time"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/store"
)

// Nearly every poll finds that nothing has changed. Such a poll keeps what it has read from
// the API server, and the following polls use that and make no request. This lasts until
// the object, an input or the record changes, or until a poll finds something new.

// errReconcileFirst ends a poll from memory that has planned a change. Whatever is applied
// is decided from what the API server holds, so the object is reconciled and planned again.
var errReconcileFirst = errors.New("the change must be planned from the live object")

// idleInputs are what a poll that found nothing new had read.
type idleInputs struct {
	want   *desired
	record *store.Record
}

// Poll submits a poll from memory if one is due.
func (h *handler) Poll(obj *object) bool {
	scheduler := h.controller.SchedulerFor(obj)
	status := scheduler.Status() // Before the cache, as in Reconcile.
	last := h.cache.For(obj).Get()
	switch wait := time.Until(last.due); {
	case last.idle == nil:
		return false
	case status != async.Idle: // The last poll's callback will requeue the object.
	case wait > 0:
		scheduler.RequeueAfter(wait)
	default:
		h.submit(obj, last.idle.want, last.hash, last)
	}
	return true
}

// inputsToKeep returns what the next poll may use, after an operation that found nothing
// new. It returns nil for an object that waits for something.
func (o *operation) inputsToKeep() *idleInputs {
	if o.pending != nil || o.change != nil || o.unfinished || o.action != "" || o.exists == nil || !*o.exists || !o.record.Exists() {
		return nil
	}
	return &idleInputs{want: o.want, record: o.record}
}
