// Package notifier runs Notifiers. One controller (collector.go) compares the status of
// a namespace's objects with what has been announced, and stores the messages that are
// due. Another (deliverer.go) posts them, and sets the Notifier's condition. Neither uses
// the pool, and no other controller waits for them. Each shard runs both for its own objects
// (shards.go).
package notifier

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/notify"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

// The names of the two controllers, and of their queues.
const (
	collectorName = "notifier/collector"
	delivererName = "notifier/deliverer"
)

const (
	workers = 2

	// The backoff of reconciles that end in an error.
	shortestRequeue = 250 * time.Millisecond
	longestRequeue  = 30 * time.Second
)

// Serve has Notifiers run whenever the API server serves them.
func Serve(mgr manager.Manager, rt *lifecycle.Runtime) {
	rt.Controllers.Add(lifecycle.Definition{
		GVK: v1alpha1.GroupVersion.WithKind(v1alpha1.NotifierKind), Plural: "notifiers", Cached: &v1alpha1.Notifier{},
		Optional: true, // The role of an earlier release does not cover the kind.
		Run: func(ctx context.Context, informer cache.Informer) error {
			group, ctx := errgroup.WithContext(ctx)
			all := &notifiers{rt: rt, cached: mgr.GetClient(), byName: map[types.NamespacedName]*state{}}
			d := &deliverer{notifiers: all, sender: notify.NewSender(), events: lifecycle.Recorder(mgr, "notifier"), lifetime: ctx}
			defer rt.Metrics.Notifications.Reset()
			defer d.attempts.Wait()
			for name, r := range map[string]reconcile.Reconciler{collectorName: collector{all}, delivererName: d} {
				group.Go(func() error { return runController(ctx, rt, name, r, informer) })
			}
			return errors.WithStack(group.Wait())
		},
	})
}

func runController(ctx context.Context, rt *lifecycle.Runtime, name string, r reconcile.Reconciler, informer cache.Informer) error {
	options := controller.Options{
		Reconciler: r, MaxConcurrentReconciles: workers, UsePriorityQueue: new(true),
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](shortestRequeue, longestRequeue),
	}
	specChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
	}}
	return rt.RunController(ctx, name, options,
		&source.Informer{Informer: informer, Handler: &handler.EnqueueRequestForObject{}, Predicates: []predicate.Predicate{specChanged}},
		rt.Queues.Source(name))
}

// notifiers is what the two controllers share.
type notifiers struct {
	rt     *lifecycle.Runtime
	cached client.Reader

	mu     sync.Mutex
	byName map[types.NamespacedName]*state
}

// A state is what this process knows of one Notifier. Its lock is never held during a
// request to the receiver.
type state struct {
	uid   types.UID
	shard shard.Name

	mu       sync.Mutex
	outbox   storedOutbox
	lastScan time.Time
	delivery delivery
}

// get returns a Notifier and its state. If the Notifier is gone it returns nil, and drops
// the state and the watches of the controller that asks.
func (all *notifiers) get(ctx context.Context, key async.Key) (*v1alpha1.Notifier, *state, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	n := &v1alpha1.Notifier{}
	switch err := all.cached.Get(ctx, key.NamespacedName, n); {
	case kerrors.IsNotFound(err), err == nil && n.DeletionTimestamp != nil:
		delete(all.byName, key.NamespacedName)
		all.rt.Inputs.Watcher.Forget(key)
		return nil, nil, nil
	case err != nil:
		return nil, nil, errors.Wrap(err, "cannot read the Notifier")
	}
	s := all.byName[key.NamespacedName]
	if s == nil || s.uid != n.UID {
		s = &state{uid: n.UID, shard: all.rt.Shard, outbox: newStoredOutbox(all.rt.Live, n, all.rt.Shard)}
		all.byName[key.NamespacedName] = s
	}
	return n, s, nil
}
