// Package lifecycle has what the controllers of all managed resources share: it
// starts and stops each with its CRD, reconciles objects by Crossplane's conventions,
// and schedules their operations. A Handler does what is particular to a kind.
package lifecycle

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/internal/store"
)

// A Runtime is what all controllers share.
type Runtime struct {
	// Live reads from the API server. Deciding from a stale copy of an object
	// could repeat an operation, or undo what a callback just wrote.
	Live client.Client
	// LiveWatch is Live for those that also watch.
	LiveWatch client.WithWatch

	// These are client-go's clients, which have no cache either.
	Typed    kubernetes.Interface
	Metadata metadata.Interface
	Dynamic  dynamic.Interface

	Store   *store.Store
	Pool    *async.Pool
	Inputs  *inputs.Resolver
	Queues  *Queues
	Metrics *metrics.Metrics
	Log     logr.Logger
	Poll    time.Duration

	// Namespaces are those of --watch-namespace. Empty means all.
	Namespaces []string

	// Shard is that of --shard, and Shards says whether there are others.
	Shard  shard.Name
	Shards *shard.Registry

	Controllers *Supervisor
	Policies    PolicySource
}

// Serves reports whether this controller serves a namespace.
func (rt *Runtime) Serves(namespace string) bool {
	return len(rt.Namespaces) == 0 || slices.Contains(rt.Namespaces, namespace)
}

// Queues requeues objects of any kind. The zero value is ready to use.
type Queues struct {
	mu     sync.RWMutex
	byKind map[string]priorityqueue.PriorityQueue[reconcile.Request]
}

// Priorities of a reconcile.
const (
	ordinaryPriority = iota
	resultPriority
)

// Wake reconciles an object at once.
func (q *Queues) Wake(key async.Key) { q.WakeAfter(key, 0) }

// WakeAfter reconciles an object after a delay at the latest. The queue holds an object
// once, so an earlier reconcile cancels this request and must repeat it.
func (q *Queues) WakeAfter(key async.Key, delay time.Duration) {
	q.add(key, priorityqueue.AddOpts{After: delay})
}

// wakeWithPriority puts an object at the front of the queue, so that an operation's
// result does not wait for a backlog of polls.
func (q *Queues) wakeWithPriority(key async.Key) {
	q.add(key, priorityqueue.AddOpts{Priority: ptr.To(resultPriority)})
}

func (q *Queues) add(key async.Key, opts priorityqueue.AddOpts) {
	q.mu.RLock()
	defer q.mu.RUnlock()
	if queue, ok := q.byKind[key.Kind]; ok {
		queue.AddWithOpts(opts, reconcile.Request{NamespacedName: key.NamespacedName})
	}
}

// Source registers a controller's queue as the one that Wake uses for a kind.
func (q *Queues) Source(kind string) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		prioritised, ok := queue.(priorityqueue.PriorityQueue[reconcile.Request])
		if !ok {
			return errors.Errorf("the queue of %s has no priorities", kind)
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.byKind == nil {
			q.byKind = map[string]priorityqueue.PriorityQueue[reconcile.Request]{}
		}
		q.byKind[kind] = prioritised
		return nil
	})
}
