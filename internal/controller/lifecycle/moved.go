package lifecycle

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/internal/async"
)

// A Canceller is a Handler whose operations a user can cancel.
type Canceller[T resource.ModernManaged] interface {
	// InterruptIfCancelled is called in place of Reconcile, for an object that has moved to
	// another shard while its operation runs here. It must write nothing.
	InterruptIfCancelled(ctx context.Context, obj T) error
}

// reconcileMoved lets go of an object that belongs to another shard. An operation that is
// running goes on, and stores its result. The other shard waits for the record's lease.
func (r *reconciler[T]) reconcileMoved(ctx context.Context, obj T) (reconcile.Result, error) {
	r.controller.Shards.NoteMove()
	scheduler := r.controller.SchedulerFor(obj)
	scheduler.Withdraw()
	canceller, cancels := r.handler.(Canceller[T])
	if !cancels || scheduler.Status() != async.Running {
		r.forget(client.ObjectKeyFromObject(obj))
		return reconcile.Result{}, nil
	}
	// The other shard cannot interrupt the operation, and no event tells this one of a cancel.
	if err := canceller.InterruptIfCancelled(ctx, obj); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: BusyPause}, nil
}
