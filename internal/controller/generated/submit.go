package generated

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/async/pacing"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/resource/driver"
	"github.com/terraplane/provider-terraplane/internal/store"
)

const (
	// operationTimeout keeps an operation from holding its slot for ever. Some databases
	// take over an hour to create.
	operationTimeout = 3 * time.Hour

	// An operation gives up its slot if its plugin has been starting for this long,
	// as during a download, and comes back after as long again.
	pluginStartWait = 5 * time.Second

	// After an interrupted create, no Terraform provider waits for the resource to be
	// complete, so the resource is polled every resumedPoll for resumedFor. A database,
	// for example, has no address until it is complete.
	resumedPoll, resumedFor = 30 * time.Second, time.Hour
)

// errNoChangeSlot ends an operation that has planned a change while the change lane is
// full. Waiting in the read lane would block reads and let the plan go stale, so the
// operation is submitted again, to the change lane.
var errNoChangeSlot = errors.New("no slot is free for a change")

func (h *handler) submit(obj *object, want *desired, hash string, last cachedState) {
	scheduler, cached := h.controller.SchedulerFor(obj), h.cache.For(obj)
	cached.Update(func(c *cachedState) { c.destroying = want.Delete })

	op := h.newOperation(obj, want)
	poll := hash == last.hash && obj.GetCondition(async.TypeLastAsyncOperation).Status == corev1.ConditionTrue
	switch {
	case last.idle != nil:
		op.record, op.fromMemory = last.idle.record, true
	case poll: // The record may be kept for later polls, so a change to it must be noticed.
		h.controller.Inputs.WatchSecret(scheduler.Key, h.controller.Store.Namespace(), op.key.SecretName())
	}
	done := func(ctx context.Context, result error) {
		var nothingNew bool
		cached.Update(func(c *cachedState) {
			c.idle = nil
			if nothingNew = result == nil && poll && c.nothingNewSince(last) && !cached.Forgotten(); nothingNew {
				c.idle = op.inputsToKeep()
			}
		})
		if nothingNew { // Most polls need no status write and no second reconcile.
			scheduler.RequeueAfter(time.Until(cached.Get().due))
			return
		}
		scheduler.Report(ctx, result)
	}

	lane := h.kinds.options.ReadLane
	if last.waitingChange == hash {
		lane = h.kinds.options.ChangeLane
	}
	scheduler.Submit(async.Operation{
		Lane: lane, Routine: hash == last.hash && !last.releasing || last.hash == "" && wasUpToDate(obj),
		Run: func(ctx context.Context) error {
			if last.releasing {
				defer cached.Update((*cachedState).countRelease)
			}
			return h.runOperation(ctx, cached, op, hash)
		},
		Done: done,
	})
}

// wasUpToDate reports whether status says that the object is Ready, and was reconciled
// at its current generation.
func wasUpToDate(obj *object) bool {
	ready := obj.GetCondition(xpv2.TypeReady)
	return ready.Status == corev1.ConditionTrue && !meta.WasDeleted(obj) &&
		obj.GetCondition(xpv2.TypeSynced).ObservedGeneration == obj.GetGeneration()
}

func (h *handler) newOperation(obj *object, want *desired) *operation {
	name := client.ObjectKeyFromObject(obj)
	self, scheduler, cached := ownerOf(obj), h.controller.SchedulerFor(obj), h.cache.For(obj)
	copied := obj.withoutStatus()
	return &operation{
		object: copied, config: self.config, policies: h.controller.Policies,
		announce: func(pending *pendingChange, events []event.Event) {
			for _, e := range events {
				h.controller.Events.Event(copied, e)
			}
			wasShown := false
			cached.Update(func(c *cachedState) { wasShown, c.pending, c.pendingKnown = c.pending != nil, pending, true })
			if wasShown || pending != nil {
				scheduler.Requeue()
			}
		},
		kind: h.kind, want: want, poll: h.controller.PollInterval(obj), key: RecordKey(h.kind, name), owner: store.Owner{Name: name.Name, UID: obj.GetUID()},
		store: h.controller.Store, driver: h.kinds.options.Driver, changeLane: h.kinds.options.ChangeLane, claims: h.claims,
		log: h.controller.Log.WithValues("kind", h.kind.GVK.Kind, "object", name.String()),
		current: func(ctx context.Context) (client.Object, error) {
			obj := newObject(h.kind.GVK)
			return obj, errors.WithStack(h.controller.Live.Get(ctx, name, obj))
		},
		restoreDeadline: restoreDeadline(obj),
		retryResult: func(ctx context.Context) func(error) bool {
			return scheduler.RetryResult(ctx, func(err error) { cached.Update(func(c *cachedState) { c.storeErr = err }) })
		},
		otherOwners: func(ctx context.Context, resourceNames []string, inAllShards bool) ([]otherOwner, error) {
			return h.otherOwners(ctx, self, resourceNames, inAllShards)
		},
	}
}

// runOperation runs an operation in the pool, and puts its outcome in the object's cache
// entry.
func (h *handler) runOperation(ctx context.Context, cached *lifecycle.CacheEntry[cachedState], op *operation, hash string) error {
	started := time.Now()
	cached.Update(func(c *cachedState) { c.awaitingResult = c.awaitingResult || hash != c.hash })
	bounded, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	found, err := op.run(bounded)
	if bounded.Err() != nil && ctx.Err() == nil {
		err = errors.Wrapf(err, "the operation was interrupted after %s", operationTimeout)
	}
	if store.Unwritable(err) {
		err = async.ReplaceReason(lifecycle.ReasonStoreFailure, err)
	}
	cached.Update(func(c *cachedState) { c.storeErr, c.recordMissing = nil, op.recordIsMissing() })
	for _, e := range op.events {
		h.controller.Events.Event(op.object, e)
	}

	// An operation that could not do its work is postponed, and does not count as a
	// failure.
	switch {
	case errors.Is(err, errNoChangeSlot):
		cached.Update(func(c *cachedState) { c.waitingChange, c.due = hash, time.Now() })
		return async.ErrNoResult
	case errors.Is(err, errReconcileFirst):
		cached.Update(func(c *cachedState) { c.idle, c.due = nil, time.Now() })
		return async.ErrNoResult
	case errors.Is(err, driver.ErrStarting):
		cached.Update(func(c *cachedState) {
			c.hash, c.due, c.lastPluginWait = hash, time.Now().Add(pluginStartWait), time.Now()
		})
		return async.ErrNoResult
	case lifecycle.Postponed(ctx, err):
		cached.Update(func(c *cachedState) { c.hash, c.due = hash, time.Now().Add(lifecycle.BusyPause) })
		return async.ErrNoResult
	}
	h.controller.Metrics.Operation(op.key.Kind, op.name(), started, err)
	op.log.V(1).Info("Operation ended", "operation", op.name(), "failed", err != nil, "requestedAt", op.want.Request, "duration", time.Since(started))

	// The next reconcile writes the external name and late-initialised values to the
	// object. Cache the hash that the object will then have, or that write would start
	// another operation, endlessly for a resource whose plan always replaces it.
	if err == nil && found != nil && found.attributes != nil && !op.unfinished {
		hash = op.stored.LastSyncedHash
	}
	poll := op.poll
	if time.Since(op.stored.Resumed) < resumedFor {
		poll = min(poll, resumedPoll)
	}
	if op.awaitsRestore() {
		poll = min(poll, max(time.Until(op.restoreDeadline), time.Second))
	}
	cached.Update(func(c *cachedState) {
		c.recordResult(hash, found, err, pacing.OwnInterval(string(op.owner.UID), poll))
		c.recordPending(op)
	})
	return err
}
