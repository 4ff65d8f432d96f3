package notifier

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
	"github.com/terraplane/provider-terraplane/internal/notify"
)

// shutdownGrace is how long an attempt may go on when the controller stops. One that is
// cut off may have arrived, and is sent again all the same.
const shutdownGrace = 5 * time.Second

// A deliverer posts the messages of a Notifier's outbox, one at a time and in order. Each
// attempt has a goroutine of its own, so a slow receiver holds up no other Notifier.
type deliverer struct {
	*notifiers
	sender *notify.Sender
	events event.Recorder

	// lifetime ends when the controller stops.
	lifetime context.Context
	attempts sync.WaitGroup
}

func (d *deliverer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := async.Key{Kind: delivererName, NamespacedName: request.NamespacedName}
	n, s, err := d.get(ctx, key)
	if n == nil {
		d.rt.Metrics.Notifications.SetFailing(request.NamespacedName, false)
		return reconcile.Result{}, err
	}
	data, err := d.rt.Inputs.For(key).Object(ctx, v1alpha1.ObjectSource{SecretRef: &v1alpha1.ObjectRef{Name: n.Spec.SecretRef.Name}})
	if err != nil {
		shown := d.show(ctx, n, notReady(v1alpha1.ReasonInvalidSecret, err.Error()))
		if progress.FromError(err).Reason == v1alpha1.ReasonWaitingForInput {
			return reconcile.Result{}, shown // The Secret is watched.
		}
		return reconcile.Result{}, err
	}
	endpoint, err := notify.NewEndpoint(n.Spec.Type, data)
	if err != nil {
		message := fmt.Sprintf("Secret %s/%s %s", n.Namespace, n.Spec.SecretRef.Name, err)
		return reconcile.Result{}, d.show(ctx, n, notReady(v1alpha1.ReasonInvalidSecret, message))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.delivery.sending {
		return reconcile.Result{}, nil // The attempt's end requeues the Notifier.
	}
	s.delivery.use(endpoint)
	flushErr := s.outbox.flush(ctx)
	var wait time.Duration
	if flushErr == nil && len(s.outbox.Pending) > 0 {
		wait = s.delivery.begin(n.Spec.Type, time.Now())
	}
	if s.delivery.sending {
		first, notifier := s.outbox.Pending[0], n.DeepCopy()
		d.attempts.Go(func() {
			d.attempt(notifier, s, endpoint, first)
			d.rt.Queues.Wake(key)
		})
	}
	if err := d.show(ctx, n, readiness(n, s)); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: wait}, flushErr
}

// attempt posts a message, and takes it out of the outbox if that is its end.
func (d *deliverer) attempt(n *v1alpha1.Notifier, s *state, to notify.Endpoint, m notify.Message) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(d.lifetime))
	defer cancel()
	stop := context.AfterFunc(d.lifetime, func() { time.AfterFunc(shutdownGrace, cancel) })
	defer stop()

	failure := d.sender.Send(ctx, to, m)

	s.mu.Lock()
	defer s.mu.Unlock()
	drop := s.delivery.end(failure, len(s.outbox.Pending) > 1, time.Now())
	result := metrics.Failed
	switch {
	case failure == nil:
		result = metrics.Delivered
	case drop:
		result = metrics.Dropped
		d.events.Event(n, event.Warning("MessageDropped", errors.Errorf("gave up on %s, a message of %s, so that later ones are sent. %s", m.ID, m.Event, failure.Cause)))
	}
	if result != metrics.Failed {
		s.outbox.finished = m.ID
		_ = s.outbox.flush(ctx) // The next reconcile tries again, and reports the error.
	}
	d.rt.Metrics.Notifications.Attempted(n.Spec.Type, result)
}

func notReady(reason xpv2.ConditionReason, message string) xpv2.Condition {
	c := xpv2.Unavailable().WithMessage(message)
	c.Reason = reason
	return c
}

// readiness returns the Ready condition of a Notifier whose Secret is in order.
func readiness(n *v1alpha1.Notifier, s *state) xpv2.Condition {
	_, selectorErr := selectorOf(n)
	switch shown := n.Status.GetCondition(conditionType(s.shard)); {
	case selectorErr != nil:
		return notReady(v1alpha1.ReasonInvalidSelector, selectorErr.Error())
	case s.outbox.err != nil:
		return notReady(v1alpha1.ReasonOutboxFailure, s.outbox.err.Error()+". The controller must be able to create and update that Secret.")
	case s.delivery.failure != nil:
		return notReady(v1alpha1.ReasonDeliveryFailed, s.delivery.failure.Cause+" Messages are kept, and tried again.")
	case shown.Reason == v1alpha1.ReasonDeliveryFailed && !s.delivery.attempted && len(s.outbox.Pending) > 0:
		return shown // A restart or a new Secret has mended nothing until a message gets through.
	case s.outbox.Full:
		return notReady(v1alpha1.ReasonTooManyObjects, fmt.Sprintf(
			"More than %d objects have an event, and the rest are reported only when there is room: divide them among Notifiers with spec.labelSelector.", notify.MaxOpen))
	case n.Spec.Type == v1alpha1.NotifierWebhook && !s.delivery.endpoint.Signed():
		return xpv2.Available().WithMessage(fmt.Sprintf("Requests are not signed. To sign them, add the key %q to the Secret.", v1alpha1.NotifierHMACKey))
	}
	return xpv2.Available()
}

// show writes the shard's condition, if it has changed.
func (d *deliverer) show(ctx context.Context, cached *v1alpha1.Notifier, ready xpv2.Condition) error {
	name := client.ObjectKeyFromObject(cached)
	d.rt.Metrics.Notifications.SetFailing(name, ready.Status != corev1.ConditionTrue)

	// The cache may not have the last write yet, and would then hide a change back.
	n := &v1alpha1.Notifier{}
	if err := d.rt.Live.Get(ctx, name, n); err != nil || n.UID != cached.UID {
		return errors.Wrap(client.IgnoreNotFound(err), "cannot read the Notifier")
	}
	ready.ObservedGeneration = cached.Generation
	was, next := n.Status.GetCondition(conditionType(d.rt.Shard)), withCondition(n.Status, d.rt.Shard, ready)
	if next.Equal(&n.Status.ConditionedStatus) && next.ObservedGeneration == n.Status.ObservedGeneration {
		return nil
	}
	n.Status = next
	if err := d.rt.Live.Status().Update(ctx, n); err != nil {
		return errors.Wrap(client.IgnoreNotFound(err), "cannot update the Notifier's status")
	}
	if ready.Status != corev1.ConditionTrue && ready.Message != was.Message {
		d.events.Event(n, event.Warning(event.Reason(ready.Reason), errors.New(ready.Message)))
	}
	return nil
}
