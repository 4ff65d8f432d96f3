// Package generated reconciles every generated kind. A reconcile works out what
// is wanted, submits an operation if one is due, and shows what the last one
// found. The operation does all the rest.
package generated

import (
	"context"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/kind"
	"github.com/terraplane/provider-terraplane/internal/run"
	"github.com/terraplane/provider-terraplane/internal/store"
)

const (
	shortestRetry = 2 * time.Second
	longestRetry  = 5 * time.Minute

	// How soon to look again at a record that another process is using.
	contentionPause = time.Second

	// A poll comes early by up to one part in this many, so that objects which
	// were created together are not checked together.
	jitterShare = 10

	// So that nothing holds a slot for ever. Some databases take over an hour.
	operationTimeout = 3 * time.Hour
)

var errDeleted = errors.New("the object was deleted")

// Setup adds a generated kind's controller to a manager.
func Setup(mgr manager.Manager, rt *lifecycle.Runtime, d driver.Driver, k kind.Kind) error {
	return lifecycle.Setup(mgr, rt, lifecycle.Kind[kind.Object]{GVK: k.GVK, New: k.New, NewList: k.NewList},
		func(c *lifecycle.Controller) lifecycle.Handler[kind.Object] {
			return &handler{Controller: c, kind: k, driver: d}
		})
}

type handler struct {
	*lifecycle.Controller
	kind   kind.Kind
	driver driver.Driver
	memos  lifecycle.Memos[memo]
}

// A memo is what this process knows of an object's last operation. It is only a
// cache: without it, an operation runs and finds everything out again.
type memo struct {
	digest   string // Of what the operation was asked for.
	due      time.Time
	failures int
	err      error
	found    *finding

	// destroying is true once the destroy has been submitted.
	destroying bool

	// reconciles counts those that have begun.
	reconciles int
}

func (h *handler) storeKey(name types.NamespacedName) store.Key {
	return store.Key{Namespace: name.Namespace, Kind: h.kind.Type, Name: name.Name}
}

func (h *handler) Forget(name types.NamespacedName) { h.memos.Forget(name) }

func (h *handler) Observe(ctx context.Context, obj kind.Object) (managed.ExternalObservation, error) {
	key := h.Key(client.ObjectKeyFromObject(obj))
	if h.memos.Get(obj).reconciles == 0 {
		h.recall(ctx, obj)
	}
	// In this order, an operation that ends in between is not missed.
	h.memos.Update(key.NamespacedName, obj.GetUID(), func(m *memo) { m.begin(obj.GetUID(), h.PollInterval(obj)) })
	running := h.Pool.Status(key) == async.Running
	last := h.memos.Get(obj)

	observation, err := h.show(ctx, obj, last.found)
	if err != nil {
		return observation, err
	}
	reader := h.Inputs.For(key)
	want, err := h.resolve(ctx, reader, obj)
	if err != nil {
		h.Pool.Withdraw(key)
		return observation, err
	}
	digest := want.digest()
	if want.Delete && !running && last.found != nil && last.found.destroyed {
		return managed.ExternalObservation{}, nil
	}
	if want.Delete && !running {
		if waiting, err := h.referrersToWaitFor(ctx, reader, obj); err != nil || waiting != "" {
			h.Pool.Withdraw(key)
			obj.SetConditions(xpv2.Deleting().WithMessage(waiting))
			return observation, err
		}
	}
	switch wait := time.Until(last.due); {
	case running && want.Delete && h.kind.Provider.StateOnly && !last.destroying:
		h.Pool.Interrupt(key, errDeleted) // Such a create leaves nothing behind.
	case running:
	case digest != last.digest || wait <= 0:
		h.submit(obj, want, digest, last)
	default:
		h.Pool.Withdraw(key) // The change that it was for has been undone.
		h.Queues.WakeAfter(key, wait)
	}

	// A failure stands until an operation succeeds, also across a restart.
	if last.err != nil {
		return observation, last.err
	}
	if c := obj.GetCondition(async.TypeLastAsyncOperation); last.found == nil && c.Status == corev1.ConditionFalse {
		return observation, errors.New(c.Message)
	}
	return observation, nil
}

// settled reports whether an object was in line when it was last looked at.
func settled(obj kind.Object) bool {
	ready := obj.GetCondition(xpv2.TypeReady)
	return ready.Status == corev1.ConditionTrue && !meta.WasDeleted(obj) &&
		obj.GetCondition(xpv2.TypeSynced).ObservedGeneration == obj.GetGeneration()
}

func (h *handler) submit(obj kind.Object, want *desired, digest string, last memo) {
	name, uid, poll := client.ObjectKeyFromObject(obj), obj.GetUID(), h.PollInterval(obj)
	h.memos.Update(name, uid, func(m *memo) { m.destroying = want.Delete })
	work := func(ctx context.Context) error {
		started := time.Now()
		op := &operation{
			kind: h.kind, want: want, store: h.Store, driver: h.driver, key: h.storeKey(name),
			owner: store.Owner{Name: name.Name, UID: uid}, log: h.Log.WithValues("kind", h.kind.GVK.Kind, "object", name.String()),
			current: func(ctx context.Context) (client.Object, error) {
				obj := h.kind.New()
				return obj, errors.WithStack(h.Live.Get(ctx, name, obj))
			},
		}
		bounded, cancel := context.WithTimeout(ctx, operationTimeout)
		defer cancel()
		found, err := op.run(bounded)
		if bounded.Err() != nil && ctx.Err() == nil {
			err = errors.Wrapf(err, "the operation was interrupted after %s", operationTimeout)
		}
		for _, e := range op.events {
			h.Events.Event(h.reference(name, uid), e)
		}
		// An operation that was kept from its work has not failed at it.
		if store.Contended(err) || err != nil && ctx.Err() != nil || errors.Is(err, store.ErrLeaseLost) {
			h.memos.Update(name, uid, func(m *memo) { m.digest, m.due = digest, time.Now().Add(contentionPause) })
			return async.ErrNoResult
		}
		h.Metrics.Operation(h.kind.Type, op.name(), started, err)
		op.log.V(1).Info("Operation ended", "operation", op.name(), "failed", err != nil, "requestedAt", want.Request, "duration", time.Since(started))
		// Our own write to the object must not set off another operation: a
		// resource that always wants replacing would never rest.
		answered := digest
		if err == nil && found != nil && found.attributes != nil && !op.unfinished {
			answered = op.stored.Answered
		}
		h.memos.Update(name, uid, func(m *memo) { m.record(answered, found, err, poll) })
		return err
	}

	report, succeeding := h.Reporter(obj), obj.GetCondition(async.TypeLastAsyncOperation).Status == corev1.ConditionTrue
	done := func(ctx context.Context, result error) {
		var now memo
		h.memos.Update(name, uid, func(m *memo) { now = *m })
		// Most polls end here, and cost no request and no second reconcile.
		if result == nil && succeeding && now.nothingNewSince(last) {
			h.Queues.WakeAfter(h.Key(name), time.Until(now.due))
			return
		}
		report(ctx, result)
	}
	routine := digest == last.digest || last.digest == "" && settled(obj)
	h.Pool.Submit(async.Operation{Key: h.Key(name), Routine: routine, Run: work, Done: done})
}

// begin counts a reconcile, and heeds a poll interval that has been shortened.
func (m *memo) begin(uid types.UID, poll time.Duration) {
	if m.reconciles++; m.failures == 0 && time.Until(m.due) > max(poll, contentionPause) {
		m.due = nextTurn(uid, poll, time.Now())
	}
}

// nothingNewSince reports whether the object already shows all that m knows. A
// reconcile that came in between may have left a change for the operation's end.
func (m *memo) nothingNewSince(last memo) bool {
	return m.reconciles == last.reconciles && m.digest == last.digest && last.err == nil && reflect.DeepEqual(m.found, last.found)
}

func (m *memo) record(digest string, found *finding, err error, poll time.Duration) {
	if digest != m.digest || err == nil {
		m.failures = 0
	}
	m.digest, m.err = digest, err
	if found != nil {
		m.found = found
	}
	pause := poll - rand.N(poll/jitterShare+1) //nolint:gosec // Not a secret.
	if err != nil {
		m.failures++
		pause = run.Backoff(m.failures, shortestRetry, longestRetry)
	}
	m.due = time.Now().Add(pause)
}

// reference returns enough of an object to attach an event to.
func (h *handler) reference(name types.NamespacedName, uid types.UID) kind.Object {
	obj := h.kind.New()
	obj.SetNamespace(name.Namespace)
	obj.SetName(name.Name)
	obj.SetUID(uid)
	return obj
}

// Release removes the record, unless it holds the state of an orphan that a
// later object of the same name should adopt.
func (h *handler) Release(ctx context.Context, obj kind.Object) error {
	name := client.ObjectKeyFromObject(obj)
	if h.Pool.Status(h.Key(name)) == async.Running {
		return errors.New("waiting for a running operation to end")
	}
	record, err := h.Store.Load(ctx, h.storeKey(name))
	if err != nil {
		return err
	}
	var stored resourceRecord
	if err := record.GetJSON(ctx, resourcePart, &stored); err != nil && lifecycle.Policies(obj).ShouldDelete() {
		return err
	} else if err != nil || stored.Pending != nil || stored.State != nil && stored.Changed {
		h.driver.Forget(record.Key().ID())
		return nil //nolint:nilerr // A damaged record is kept too, and holds no orphan up.
	}
	// With this mark and no record, the object would seem to have lost its state.
	if err := h.Edit(ctx, obj, func() { meta.RemoveAnnotations(obj, meta.AnnotationKeyExternalCreateSucceeded) }); err != nil {
		return err
	}
	h.driver.Forget(record.Key().ID())
	return record.Delete(ctx)
}
