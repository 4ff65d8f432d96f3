// Package lifecycle runs a kind under crossplane-runtime's managed reconciler,
// which brings Crossplane's conventions, and adds what asynchronous kinds share.
package lifecycle

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/go-logr/logr"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/inputs"
	"github.com/terraplane/provider-terraplane/internal/metrics"
	"github.com/terraplane/provider-terraplane/internal/store"
)

// A Runtime is what all controllers share.
type Runtime struct {
	// Live reads from the API server. Deciding from a stale copy of an object
	// could repeat an operation, or undo what a callback just wrote.
	Live client.Client

	Store   *store.Store
	Pool    *async.Pool
	Inputs  *inputs.Resolver
	Queues  *Queues
	Metrics *metrics.Metrics
	Log     logr.Logger
	Poll    time.Duration

	mu    sync.Mutex
	kinds map[schema.GroupVersionKind]func() resource.ManagedList
}

// Kinds returns the kinds of a group that have a controller, each with the
// constructor of its list.
func (rt *Runtime) Kinds(group string) map[schema.GroupVersionKind]func() resource.ManagedList {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	kinds := maps.Clone(rt.kinds)
	maps.DeleteFunc(kinds, func(gvk schema.GroupVersionKind, _ func() resource.ManagedList) bool { return gvk.Group != group })
	return kinds
}

func (rt *Runtime) register(gvk schema.GroupVersionKind, newList func() resource.ManagedList) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.kinds == nil {
		rt.kinds = map[schema.GroupVersionKind]func() resource.ManagedList{}
	}
	rt.kinds[gvk] = newList
}

// Queues requeues objects of any kind. The zero value is ready to use.
type Queues struct {
	mu     sync.RWMutex
	byKind map[string]workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Wake reconciles an object at once.
func (q *Queues) Wake(key async.Key) { q.WakeAfter(key, 0) }

// WakeAfter reconciles an object after a delay at the latest. Any earlier
// reconcile takes its place, and must ask again.
func (q *Queues) WakeAfter(key async.Key, delay time.Duration) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	if queue, ok := q.byKind[key.Kind]; ok {
		queue.AddAfter(reconcile.Request{NamespacedName: key.NamespacedName}, delay)
	}
}

func (q *Queues) source(kind string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.byKind == nil {
			q.byKind = map[string]workqueue.TypedRateLimitingInterface[reconcile.Request]{}
		}
		q.byKind[kind] = queue
		return nil
	})
}

// ErrRetry ends a reconcile that lost a race. The managed reconciler knows it
// as a conflict, and requeues without a word in the object's conditions.
var ErrRetry error = kerrors.NewConflict(schema.GroupResource{}, "", store.ErrConflict)
