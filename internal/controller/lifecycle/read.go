package lifecycle

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A reconcile reads its object from the API server. This file has the two cases in which
// it need not: a poll of an object that has not changed, and the reconcile that follows an
// operation's callback.

// resyncInterval is how long an object may go without being read, in case a watch has
// missed a change. It is that of controller-runtime's caches.
const resyncInterval = 10 * time.Hour

// A Poller is a Handler that can check a resource from what it remembers.
type Poller[T resource.ModernManaged] interface {
	// Poll is called in place of Reconcile if the last reconcile left the object Ready and
	// Synced, and neither it nor an input has changed since. It must not change obj, and must
	// not lead to an apply. It returns false to have the object reconciled after all.
	Poll(obj T) bool
}

// pollUnchanged reports whether the Handler has dealt with an object without a reconcile.
func (r *reconciler[T]) pollUnchanged(ctx context.Context, name types.NamespacedName) (reconcile.Result, bool) {
	poller, canPoll := r.handler.(Poller[T])
	if !canPoll || !r.controller.Inputs.Watcher.Unchanged(r.controller.Key(name)) {
		return reconcile.Result{}, false
	}
	obj, found := r.fromInformer(ctx, name, client.UnsafeDisableDeepCopy)
	if !found {
		return reconcile.Result{}, false
	}
	last := r.cache.For(obj).Get()
	unchanged := last.version == obj.GetResourceVersion() && time.Since(last.syncedAt) < resyncInterval && last.callbackReply == nil
	return reconcile.Result{RequeueAfter: r.controller.PollInterval(obj)}, unchanged && r.trackUsage(ctx, obj) == nil && poller.Poll(obj)
}

// read returns the object as it is now.
func (r *reconciler[T]) read(ctx context.Context, name types.NamespacedName) (T, error) {
	if obj, ok := r.takeReply(ctx, name); ok {
		return obj, nil
	}
	obj := r.newObject()
	return obj, errors.WithStack(r.controller.Live.Get(ctx, name, obj))
}

// keepReply keeps the API server's reply to a callback for the next reconcile.
func (r *reconciler[T]) keepReply(obj resource.Managed) {
	r.cache.For(obj).Update(func(s *objectState) { s.callbackReply = obj })
}

// takeReply returns the reply to a callback, unless the informer or an earlier reconcile
// has seen a newer version. A change that neither has seen is like one that comes just
// after a read: it fails this reconcile's writes, and brings another reconcile.
func (r *reconciler[T]) takeReply(ctx context.Context, name types.NamespacedName) (reply T, ok bool) {
	cached, found := r.fromInformer(ctx, name, client.UnsafeDisableDeepCopy)
	if !found {
		return reply, false
	}
	r.cache.For(cached).Update(func(s *objectState) {
		reply, ok = s.callbackReply.(T)
		ok = ok && notOlder(reply, cached.GetResourceVersion()) && notOlder(reply, s.version)
		s.callbackReply = nil
	})
	return reply, ok
}

func notOlder(obj client.Object, version string) bool {
	order, err := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), version)
	return err == nil && order >= 0
}

// remember records how a reconcile has left an object.
func (r *reconciler[T]) remember(obj T, synced bool) {
	r.cache.For(obj).Update(func(s *objectState) {
		s.version, s.syncedAt = obj.GetResourceVersion(), time.Time{}
		if synced {
			s.syncedAt = time.Now()
		}
	})
}

// informerReader returns a function that reads a kind's objects from its informer. That
// finds nothing while the kind is not cached.
func informerReader[T resource.ModernManaged](rt *Runtime, kind Kind[T]) func(context.Context, types.NamespacedName, ...client.GetOption) (T, bool) {
	return func(ctx context.Context, name types.NamespacedName, opts ...client.GetOption) (T, bool) {
		obj := kind.New()
		var cached client.Object = obj
		if wrapper, ok := cached.(interface {
			GetUnstructured() *unstructured.Unstructured
		}); ok {
			cached = wrapper.GetUnstructured()
		}
		return obj, rt.Controllers.IsCached(kind.GVK.GroupKind()) && rt.Controllers.cache.Get(ctx, name, cached, opts...) == nil
	}
}
