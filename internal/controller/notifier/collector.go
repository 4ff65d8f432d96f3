package notifier

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/notify"
	"github.com/terraplane/provider-terraplane/internal/objectstatus"
)

const (
	// A scan reads every object of the namespace from the cache, so a burst of changes
	// shares one.
	scanInterval = 250 * time.Millisecond

	// No event says that a kind's last object was deleted while the controller was down.
	// So while an incident's kind cannot be listed, the scan is repeated this often.
	unlistedInterval = 30 * time.Second
)

// A collector adds messages to a Notifier's outbox when the status of objects changes.
type collector struct{ *notifiers }

func (c collector) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := async.Key{Kind: collectorName, NamespacedName: request.NamespacedName}
	n, s, err := c.get(ctx, key)
	if n == nil {
		return reconcile.Result{}, err
	}
	selector, err := selectorOf(n)
	if err != nil {
		return reconcile.Result{}, nil //nolint:nilerr // The deliverer reports it, and only a new spec mends it.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait := scanInterval - time.Since(s.lastScan); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	s.lastScan = time.Now()

	reader := c.rt.Inputs.For(key)
	reader.Watch(lifecycle.AnyOf("", n.Namespace))
	scan, err := c.scan(ctx, n.Namespace, selector)
	if err != nil {
		return reconcile.Result{}, err
	}
	outboxes, err := c.otherOutboxes(ctx, reader, n)
	if err != nil {
		return reconcile.Result{}, err
	}
	var lookupErr error
	changed, err := s.outbox.update(ctx, func(o notify.Outbox) notify.Outbox {
		others := notify.Shards{Outboxes: outboxes}
		if others.Moved, lookupErr = c.stillExisting(ctx, n.Namespace, o.Missing(scan)); lookupErr != nil {
			return o
		}
		return o.AfterAmong(others, scan, n.Spec)
	})
	err = cmp.Or(err, lookupErr)
	if changed {
		c.rt.Queues.Wake(async.Key{Kind: delivererName, NamespacedName: request.NamespacedName})
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	for _, open := range s.outbox.Open {
		if !scan.Listed[open.Object.GroupKind()] {
			return reconcile.Result{RequeueAfter: unlistedInterval}, nil
		}
	}
	return reconcile.Result{}, nil
}

func (c collector) scan(ctx context.Context, namespace string, selector labels.Selector) (notify.Scan, error) {
	var objects []notify.Object
	listed, err := c.rt.EachManaged(ctx, namespace, func(gvk schema.GroupVersionKind, obj client.Object) {
		object := notify.Object{
			Ref:      notify.ObjectRef{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: obj.GetName(), UID: obj.GetUID()},
			Selected: selector.Empty() || selector.Matches(labels.Set(obj.GetLabels())),
		}
		if object.Selected {
			object.Status = objectstatus.Of(obj)
		}
		objects = append(objects, object)
	})
	return notify.Scan{At: time.Now(), Namespace: namespace, Objects: objects, Listed: listed}, err
}

func selectorOf(n *v1alpha1.Notifier) (labels.Selector, error) {
	if n.Spec.LabelSelector == nil {
		return labels.Everything(), nil
	}
	selector, err := metav1.LabelSelectorAsSelector(n.Spec.LabelSelector)
	return selector, errors.Wrap(err, "correct spec.labelSelector")
}
