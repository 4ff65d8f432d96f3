package generated

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
	"github.com/terraplane/provider-terraplane/internal/resource/kind"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
)

var errDeleted = errors.New("the object was deleted")

// A handler reconciles the objects of one kind.
type handler struct {
	kind       kind.Kind
	controller *lifecycle.Controller

	// kinds has the driver, and the other kinds that references may lead to.
	kinds *Kinds

	// When a TerraformProvider is upgraded, the kind's new handler takes over cache and
	// claims, because operations of the old handler may still be running.
	cache  *lifecycle.ObjectCache[cachedState]
	claims *sync.Mutex
}

func (h *handler) Forget(name types.NamespacedName) { h.cache.Forget(name) }

func (h *handler) Reconcile(ctx context.Context, obj *object) (result lifecycle.Result, err error) {
	scheduler, cached := h.controller.SchedulerFor(obj), h.cache.For(obj)
	if cached.Get().reconciles == 0 {
		h.restoreFromStore(ctx, obj)
	}
	reader := h.readerFor(obj, cached.Get())
	// Ask the pool before reading the cache. The other way round, an operation that ends
	// in between would seem neither to run nor to have left a result.
	cached.Update(func(c *cachedState) { c.begin(obj.GetUID(), h.controller.PollInterval(obj)) })
	running := scheduler.Status() == async.Running
	last := cached.Get()

	if result, err = h.showObservation(ctx, obj, last.observed); err != nil {
		return result, err
	}
	resolver := &resolver{kind: h.kind, obj: obj, reader: reader, kinds: h.kinds}
	want, err := resolver.desired(ctx)
	if err != nil {
		scheduler.Withdraw()
		return lifecycle.Result{Progress: progress.FromError(err)}, err
	}

	if want.Delete && !running {
		if last.observed != nil && last.observed.destroyed {
			return lifecycle.Result{Destroyed: true}, nil
		}
		if waiting, err := h.referrersToWaitFor(ctx, reader, obj); err != nil || waiting != "" {
			scheduler.Withdraw()
			obj.SetConditions(xpv2.Deleting().WithMessage(waiting))
			if text(obj.at("status", pendingChangeField), "action") != actionNames[engine.Delete] {
				obj.showPendingChange(nil)
			}
			return result, err
		}
		if h.kind.DataSource {
			return lifecycle.Result{Destroyed: true}, nil
		}
	}
	if last.recordMissing && !running && h.recordHasReturned(ctx, obj) {
		last.due = time.Now()
	}
	h.reconsider(obj, want, &last)
	if last.pendingKnown {
		obj.showPendingChange(last.pending)
	}
	if underWay := h.schedule(obj, want, last, running); underWay {
		cached.Update(func(c *cachedState) { c.reader, c.readerGeneration = &reader, obj.GetGeneration() })
	}
	if err := showStoreFailure(obj, last, running); err != nil {
		return lifecycle.Result{Progress: progress.FromError(err)}, err
	}
	result.Progress, result.Warning = h.progress(obj, want, last), cmp.Or(resolver.stale, result.Warning)

	// After a restart, only the LastAsyncOperation condition remembers a failure. Keep
	// reporting the failure until an operation succeeds.
	lastOperation := obj.GetCondition(async.TypeLastAsyncOperation)
	if last.err == nil && last.observed == nil && lastOperation.Status == corev1.ConditionFalse {
		return result, errors.New(lastOperation.Message)
	}
	return result, last.err
}

// readerFor returns the Reader of a reconcile. While an operation is under way, and for its
// result, inputs that have not changed are not read again.
func (h *handler) readerFor(obj *object, last cachedState) inputs.Reader {
	if last.reader != nil && last.readerGeneration == obj.GetGeneration() {
		return last.reader.Again()
	}
	return h.controller.Inputs.For(h.controller.SchedulerFor(obj).Key)
}

// showStoreFailure returns the error that keeps a running operation from storing its
// result, if any, and shows it in LastAsyncOperation. The operation's callback would do
// so only when the operation ends.
func showStoreFailure(obj *object, last cachedState, running bool) error {
	shown := obj.GetCondition(async.TypeLastAsyncOperation).Reason == lifecycle.ReasonStoreFailure
	switch {
	case last.storeErr != nil:
		obj.SetConditions(async.Condition(last.storeErr))
	case shown && !running && (last.observed != nil || last.err != nil):
		obj.SetConditions(async.Condition(last.err)) // The condition may have overwritten the callback's result.
	}
	return last.storeErr
}

// schedule submits an operation if one is due, and otherwise requeues the object for the
// time when one will be. It reports whether an operation is under way that is no poll.
func (h *handler) schedule(obj *object, want *desired, last cachedState, running bool) bool {
	scheduler, hash := h.controller.SchedulerFor(obj), want.hash()
	switch wait := time.Until(last.due); {
	case running && want.Delete && h.kind.Provider.StateOnly && !last.destroying:
		scheduler.Interrupt(errDeleted) // The resource exists only in its state, so nothing is left behind.
	case running:
	case hash != last.hash || wait <= 0:
		h.submit(obj, want, hash, last)
	default:
		scheduler.Withdraw() // A queued operation is for an edit that has since been undone.
		scheduler.RequeueAfter(wait)
	}
	return hash != last.hash || last.awaitingResult
}

// Release removes the record, unless it holds the state of an orphan that a
// later object of the same name should adopt.
func (h *handler) Release(ctx context.Context, obj *object, crdDeleted bool) error {
	if h.controller.SchedulerFor(obj).Status() == async.Running {
		return errors.New("waiting for a running operation to end")
	}
	record, stored, readErr := loadRecord(ctx, h.controller.Store, RecordKey(h.kind, client.ObjectKeyFromObject(obj)))
	if record == nil || readErr != nil && lifecycle.Policies(obj).ShouldDelete() && !h.kind.DataSource {
		return readErr
	}
	h.kinds.options.Driver.Forget(record.Key().ID())
	// An orphan's record is kept even if it is damaged, and does not block the deletion.
	keep := readErr != nil || stored.Pending != nil || stored.State != nil && (stored.Changed || crdDeleted)
	if keep && !h.kind.DataSource {
		return nil
	}
	// An object that has this annotation and no record would seem to have lost its state.
	if err := lifecycle.Edit(ctx, h.controller.Live, obj, func() { meta.RemoveAnnotations(obj, meta.AnnotationKeyExternalCreateSucceeded) }); err != nil {
		return err
	}
	return record.Delete(ctx)
}
