package lifecycle

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrlevent "sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
)

const (
	workers = 4

	// The backoff of reconciles that end in an error. Failed operations have a backoff of
	// their own.
	shortestRequeue = 250 * time.Millisecond
	longestRequeue  = 30 * time.Second

	shortestPoll        = time.Second
	stateMetricInterval = 15 * time.Second
)

// A Kind is a managed resource kind.
type Kind[T resource.ModernManaged] struct {
	// Definition lacks Run, which Serve supplies.
	Definition

	New     func() T
	NewList func() resource.ManagedList

	// Companions start and stop with the kind's own controller.
	Companions []Companion
}

// A Companion is a further controller of a kind. It runs until ctx ends.
type Companion func(ctx context.Context, informer cache.Informer) error

// A Controller has what the Handler of one kind is built from.
type Controller struct {
	*Runtime
	Events event.Recorder

	// Cached reads other objects of the kinds that have Go types.
	Cached client.Client

	kind      string
	callbacks *async.APICallbacks
}

// Key returns the key of an object of this kind.
func (c *Controller) Key(name types.NamespacedName) async.Key {
	return async.Key{Kind: c.kind, NamespacedName: name}
}

// PollInterval returns how often an object is checked.
func (c *Controller) PollInterval(obj client.Object) time.Duration {
	if interval, ok := meta.GetPollInterval(obj); ok {
		return max(interval, shortestPoll)
	}
	return c.Poll
}

// Serve has a kind reconciled whenever the API server serves it.
func Serve[T resource.ModernManaged](mgr manager.Manager, rt *Runtime, kind Kind[T], newHandler func(*Controller) Handler[T]) {
	groupKind := kind.GVK.GroupKind().String()
	name := "managed/" + strings.ToLower(groupKind)
	log := rt.Log.WithValues("controller", name)
	c := &Controller{Runtime: rt, kind: groupKind, Events: Recorder(mgr, name), Cached: mgr.GetClient()}
	r := &reconciler[T]{
		controller: c, gvk: kind.GVK, newObject: kind.New, fromInformer: informerReader(rt, kind),
		crdIsTerminating: func(ctx context.Context) (bool, error) {
			return rt.Controllers.CRDTerminating(ctx, kind.GVK, kind.Plural)
		},
	}
	c.callbacks = &async.APICallbacks{
		Client:  rt.Live,
		New:     func() resource.Managed { return kind.New() },
		Requeue: func(name types.NamespacedName) { rt.Queues.wakeWithPriority(c.Key(name)) },
		Log:     log,
		Cached: func(ctx context.Context, name types.NamespacedName) resource.Managed {
			if obj, found := r.fromInformer(ctx, name); found {
				return obj
			}
			return nil
		},
		Reported: r.keepReply,
		Observe:  rt.Metrics.Reported,
	}
	r.handler = newHandler(c)

	kind.newManagedList, kind.newAllShards = kind.NewList, rt.newAllShards
	kind.Run = func(ctx context.Context, informer cache.Informer) error {
		rt.wakeReadersOfKind(groupKind) // Nothing has watched the objects of other shards since the kind's controller last ran.
		rt.Policies.WaitUntilLoaded(ctx)
		go recordStates(ctx, mgr, rt, kind.NewList(), log)
		options := controller.Options{
			Reconciler:              r,
			MaxConcurrentReconciles: workers,
			UsePriorityQueue:        ptr.To(true),
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](shortestRequeue, longestRequeue),
		}
		all, ctx := errgroup.WithContext(ctx)
		for _, run := range kind.Companions {
			all.Go(func() error { return run(ctx, informer) })
		}
		all.Go(func() error {
			return rt.RunController(ctx, name, options,
				&source.Informer{Informer: informer, Handler: &handler.EnqueueRequestForObject{}, Predicates: []predicate.Predicate{userChanged()}},
				&source.Informer{Informer: informer, Handler: WakeReaders(rt, groupKind)},
				rt.Queues.Source(groupKind))
		})
		return all.Wait()
	}
	rt.Controllers.Add(kind.Definition)
}

// userChanged passes changes to the spec, metadata or finalizers, and filters out the
// controller's own writes to status.
func userChanged() predicate.Predicate {
	return predicate.Or(resource.DesiredStateChanged(), predicate.Funcs{UpdateFunc: func(e ctrlevent.UpdateEvent) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() ||
			meta.WasDeleted(e.ObjectNew) && !slices.Equal(e.ObjectOld.GetFinalizers(), e.ObjectNew.GetFinalizers())
	}})
}

// recordStates counts a kind's objects for Crossplane's metrics until ctx ends.
func recordStates(ctx context.Context, mgr manager.Manager, rt *Runtime, list resource.ManagedList, log logr.Logger) {
	lists := uncopiedLists{Client: mgr.GetClient(), cache: mgr.GetCache()}
	states := statemetrics.NewMRStateRecorder(lists, logging.NewLogrLogger(log), rt.Metrics.State, list, stateMetricInterval)
	if err := states.Start(ctx); err != nil && ctx.Err() == nil {
		log.Error(err, "Cannot count the kind's objects")
	}
}

// uncopiedLists lists from the cache without copying each object. Its user must not
// change them.
type uncopiedLists struct {
	client.Client
	cache client.Reader
}

func (c uncopiedLists) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.cache.List(ctx, list, append(opts, client.UnsafeDisableDeepCopy)...)
}

// RunController runs a controller until ctx ends. It is for a Definition's Run.
func (rt *Runtime) RunController(ctx context.Context, name string, options controller.Options, sources ...source.Source) error {
	// A kind's controller has the same name each time that it starts.
	options.SkipNameValidation, options.Logger = ptr.To(true), rt.Log
	c, err := controller.NewUnmanaged(name, options)
	if err != nil {
		return errors.Wrapf(err, "cannot create the controller %s", name)
	}
	for _, s := range sources {
		if err := c.Watch(s); err != nil {
			return errors.Wrapf(err, "cannot create the controller %s", name)
		}
	}
	return errors.Wrapf(c.Start(ctx), "cannot run the controller %s", name)
}

// WakeReaders returns an event handler that requeues every object which has read the
// changed object as an input, or has listed its kind in its namespace.
func WakeReaders(rt *Runtime, kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []reconcile.Request {
		rt.wakeReadersOf(kind, obj)
		rt.Inputs.Watcher.Changed(AnyOf("", obj.GetNamespace())) // Notifiers watch every kind.
		return nil
	})
}

// wakeReadersOf must be called for the old object of an update too, so that a withdrawal of
// shared outputs is passed on.
func (rt *Runtime) wakeReadersOf(kind string, obj client.Object) {
	key := async.Key{Kind: kind, NamespacedName: client.ObjectKeyFromObject(obj)}
	rt.Inputs.Watcher.Changed(key)
	rt.Inputs.Watcher.Changed(AnyOf(kind, obj.GetNamespace()))
	if ws, ok := obj.(*v1alpha1.Workspace); ok {
		for _, namespace := range ws.SharedWith() {
			rt.Inputs.Watcher.Changed(SharedWith(namespace, key))
		}
	}
}

// SharedWith returns the key to watch for a Workspace from another namespace. It changes
// only while the Workspace shares its outputs with that namespace. Otherwise the times of
// a refused object's events would tell when the Workspace changes.
func SharedWith(namespace string, workspace async.Key) async.Key {
	workspace.Kind += " shared with " + namespace
	return workspace
}

// AnyOf returns the key to watch for every object of a kind in a namespace.
func AnyOf(kind, namespace string) async.Key {
	return async.Key{Kind: kind, NamespacedName: types.NamespacedName{Namespace: namespace}}
}

// Recorder returns a recorder of core/v1 Events, because Crossplane's role for a
// provider does not cover events.k8s.io.
func Recorder(mgr manager.Manager, name string) event.Recorder {
	return event.NewAPIRecorder(mgr.GetEventRecorderFor(name)) //nolint:staticcheck // See above.
}
