package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
	"github.com/terraplane/provider-terraplane/internal/store"
)

const (
	// workTimeout is the shorter, so that there is time left to write a timeout to status.
	workTimeout      = time.Minute
	reconcileTimeout = workTimeout + 30*time.Second
)

// The reasons of events, which are those that every Crossplane provider uses.
const (
	eventPaused          event.Reason = "ReconciliationPaused"
	eventRequestHandled  event.Reason = "ReconcileRequestHandled"
	eventInvalidPolicies event.Reason = "CannotUseInvalidManagementPolicy"
	eventCannotInit      event.Reason = "CannotInitializeManagedResource"
	eventCannotConnect   event.Reason = "CannotConnectToProvider"
	eventCannotObserve   event.Reason = "CannotObserveExternalResource"
	eventCannotPublish   event.Reason = "CannotPublishConnectionDetails"
	eventDeleting        event.Reason = "DeletedExternalResource"
)

// heldReasons are those of a change that may wait for days. Whatever releases it requeues
// the object.
var heldReasons = []xpv2.ConditionReason{v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonPolicyDenied, v1alpha1.ReasonPolicyError}

// A Handler is the part of a controller that knows its kind. The reconciler in this
// package does the rest, by Crossplane's conventions: pause, management policies,
// the finalizer, the connection Secret, Synced, events and metrics.
type Handler[T resource.ModernManaged] interface {
	// Reconcile submits whatever operation is due, and fills in obj's status from what is
	// known. It never waits for an operation. The Result's Progress is used even if
	// Reconcile also returns an error.
	Reconcile(ctx context.Context, obj T) (Result, error)

	// Release is called before a deleted object loses its finalizer, whether its resource
	// was destroyed or orphaned. It is safe to repeat. crdDeleted is true if the object is
	// being deleted only because its CRD is.
	Release(ctx context.Context, obj T, crdDeleted bool) error

	// Forget is called when no object of this shard has the name any more.
	Forget(name types.NamespacedName)
}

// A Result is what a Handler has found out.
type Result struct {
	// Progress says how far the object is from its spec. It may be zero.
	Progress progress.Progress

	// ConnectionDetails is nil while they are not known.
	ConnectionDetails managed.ConnectionDetails

	// Warning makes the object not Synced. Unlike an error, it does not keep the
	// connection Secret from being written.
	Warning error

	// Destroyed is true once nothing is left of a deleted object's resource.
	Destroyed bool
}

// A reconciler reconciles the objects of one kind. It is not crossplane-runtime's
// managed reconciler, because that needs Observe, Create, Update and Delete as
// separate calls, and here one asynchronous operation both plans and applies.
type reconciler[T resource.ModernManaged] struct {
	controller *Controller
	gvk        schema.GroupVersionKind
	newObject  func() T
	handler    Handler[T]

	// crdIsTerminating asks the API server whether the kind's CRD is being deleted.
	crdIsTerminating func(context.Context) (bool, error)

	// fromInformer returns an object from the kind's informer. Unless it is a copy, it must not
	// be changed.
	fromInformer func(context.Context, types.NamespacedName, ...client.GetOption) (T, bool)

	cache ObjectCache[objectState]
}

// objectState is what a reconciler remembers of an object between reconciles.
type objectState struct {
	// deletedAlone is true if the object was deleted while its CRD was not.
	deletedAlone bool

	// neverReady is true from a new object's first reconcile until it is Ready.
	neverReady bool

	// connectionMissing is true if the connection Secret was last found not to exist.
	connectionMissing bool

	// version is the object's resource version at the end of the last reconcile, and
	// syncedAt is when that ended. It is zero unless the object was then Ready and Synced.
	version  string
	syncedAt time.Time

	// callbackReply is the object as a callback has left it, until a reconcile takes it.
	callbackReply resource.Managed
}

// An outcome is how a reconcile has ended.
type outcome struct {
	// synced is the condition Synced. If it is zero, status is not written.
	synced   xpv2.Condition
	progress progress.Progress
	requeue  reconcile.Result
}

// withBackoff reconciles an object again after a pause that grows each time.
var withBackoff = reconcile.Result{Requeue: true} //nolint:staticcheck // An error would do the same, and also be logged.

func (r *reconciler[T]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	logr.FromContextOrDiscard(ctx).V(1).Info("Reconciling")
	result, err := r.reconcileAndWriteStatus(ctx, req.NamespacedName)
	switch { // A conflict is retried, and not shown in the object's conditions.
	case store.Contended(err):
		result, err = reconcile.Result{RequeueAfter: ConflictPause}, nil
	case kerrors.IsConflict(err):
		result, err = withBackoff, nil
	}
	result.Priority = ptr.To(ordinaryPriority) // Otherwise later polls would inherit the priority of an operation's result.
	return result, err
}

func (r *reconciler[T]) reconcileAndWriteStatus(ctx context.Context, name types.NamespacedName) (reconcile.Result, error) {
	if next, polled := r.pollUnchanged(ctx, name); polled {
		return next, nil
	}
	obj, err := r.read(ctx, name)
	if kerrors.IsNotFound(err) {
		r.forget(name)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, errors.Wrap(err, "cannot get managed resource")
	}
	obj.GetObjectKind().SetGroupVersionKind(r.gvk) // Decoding clears it in a typed object.
	obj.SetManagedFields(nil)                      // They are costly to compare, and a write without them keeps them.
	if !r.controller.Shard.Owns(obj) {
		return r.reconcileMoved(ctx, obj)
	}
	synced := false
	defer func() { r.remember(obj, synced) }()
	crdDeleted, err := r.orphanIfCRDDeleted(ctx, obj)
	if err != nil {
		return reconcile.Result{}, err
	}
	status := newStatusWriter(r.controller.Live, obj)

	r.recordFirstReconcile(obj)
	end, err := r.reconcile(ctx, obj, status, crdDeleted)
	if err != nil || end.synced.Type == "" {
		return end.requeue, err
	}
	status.setConditions(end.synced, end.progress)
	err = status.write(ctx)
	synced = err == nil && end.synced.Reason == xpv2.ReasonReconcileSuccess && isReady(obj)
	return end.requeue, err
}

// reconcile reports most failures in the outcome's Synced condition. It returns an error
// only for a conflict or a shutdown, which status should not show.
func (r *reconciler[T]) reconcile(ctx context.Context, obj T, status statusWriter, crdDeleted bool) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	scheduler, policies := r.controller.SchedulerFor(obj), Policies(obj)
	if meta.IsPaused(obj) || policies.IsPaused() {
		scheduler.Withdraw()
		r.event(obj, event.Normal(eventPaused, "Reconciliation is paused either through the `spec.managementPolicies` or the pause annotation",
			"annotation", meta.AnnotationKeyReconciliationPaused))
		return outcome{synced: xpv2.ReconcilePaused()}, nil
	}
	r.acknowledgeRequest(obj)
	if err := policies.Validate(); err != nil {
		r.event(obj, event.Warning(eventInvalidPolicies, err))
		return outcome{synced: xpv2.ReconcileError(err)}, nil
	}

	switch {
	case !meta.WasDeleted(obj):
		return r.reconcileLive(ctx, obj)
	case !meta.FinalizerExists(obj, managed.FinalizerName):
		return outcome{}, nil
	case !policies.ShouldDelete():
		return r.finalize(ctx, obj, crdDeleted)
	case len(obj.GetFinalizers()) > 1: // As in Crossplane: their owners may still need the resource.
		scheduler.Withdraw()
		return outcome{}, nil
	}
	return r.reconcileDeleted(ctx, obj, status)
}

func (r *reconciler[T]) reconcileLive(ctx context.Context, obj T) (outcome, error) {
	// The finalizer comes first, because the Handler may start a create.
	if err := Edit(ctx, r.controller.Live, obj, func() { meta.AddFinalizer(obj, managed.FinalizerName) }); err != nil {
		return r.fail(ctx, obj, Result{}, eventCannotInit, errors.Wrap(err, "cannot add the finalizer"))
	}
	if err := r.trackUsage(ctx, obj); err != nil {
		return r.fail(ctx, obj, Result{}, eventCannotConnect, errors.Wrap(err, "cannot record the use of the ProviderConfig"))
	}
	result, err := r.handler.Reconcile(ctx, obj)
	if err != nil {
		return r.fail(ctx, obj, result, eventCannotObserve, err)
	}
	if err := r.publishConnection(ctx, obj, result.ConnectionDetails); err != nil {
		return r.fail(ctx, obj, result, eventCannotPublish, err)
	}
	nextPoll := reconcile.Result{RequeueAfter: r.controller.PollInterval(obj)}
	if result.Warning == nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("External resource is up to date")
		r.recordFirstReady(obj)
		return outcome{xpv2.ReconcileSuccess(), result.Progress, nextPoll}, nil
	}
	end, err := r.fail(ctx, obj, result, eventCannotObserve, result.Warning)
	if Policies(obj).ShouldOnlyObserve() && !isReady(obj) {
		end.requeue = nextPoll // As in Crossplane: only a poll can find a resource that does not exist yet.
	}
	return end, err
}

func (r *reconciler[T]) reconcileDeleted(ctx context.Context, obj T, status statusWriter) (outcome, error) {
	result, err := r.handler.Reconcile(ctx, obj)
	if err == nil {
		err = result.Warning
	}
	switch {
	case err != nil:
		return r.fail(ctx, obj, result, eventCannotObserve, err)
	case !result.Destroyed:
		obj.SetConditions(xpv2.Deleting().WithMessage(obj.GetCondition(xpv2.TypeReady).Message))
		if slices.Contains(heldReasons, result.Progress.Reason) {
			return outcome{xpv2.ReconcileSuccess(), result.Progress, reconcile.Result{RequeueAfter: r.controller.PollInterval(obj)}}, nil
		}
		r.event(obj, event.Normal(eventDeleting, "Successfully requested deletion of external resource"))
		return outcome{xpv2.ReconcileSuccess(), result.Progress, withBackoff}, nil
	}
	// Write the last status, so that a client watching the object can tell a successful
	// destroy from a finalizer that someone removed. Only a conflict delays the deletion.
	if err := status.write(ctx); lostRace(err) {
		return outcome{}, err
	}
	return r.finalize(ctx, obj, false)
}

// finalize releases a deleted object and removes its finalizer.
func (r *reconciler[T]) finalize(ctx context.Context, obj T, crdDeleted bool) (outcome, error) {
	r.controller.SchedulerFor(obj).Withdraw()
	err := r.handler.Release(ctx, obj, crdDeleted)
	if err == nil {
		// The error is ignored: Crossplane's role for a provider does not allow this delete,
		// and the garbage collector then does it.
		_ = r.controller.Live.Delete(ctx, &v1alpha1.ProviderConfigUsage{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: string(obj.GetUID())}})
		err = Edit(ctx, r.controller.Live, obj, func() { meta.RemoveFinalizer(obj, managed.FinalizerName) })
		err = errors.Wrap(client.IgnoreNotFound(err), "cannot remove the finalizer")
	}
	if err == nil {
		r.controller.Metrics.Deleted(obj)
		return outcome{}, nil
	}
	// Another process may hold the record's lease for hours, so status shows that wait.
	if lostRace(err) && !errors.Is(err, store.ErrBusy) {
		return outcome{}, err
	}
	obj.SetConditions(xpv2.Deleting())
	return outcome{synced: xpv2.ReconcileError(err), requeue: withBackoff}, nil
}

// fail shows an error in Synced and in an event. A reconcile that is cut off by a shutdown
// shows nothing, because the object is not at fault.
func (r *reconciler[T]) fail(ctx context.Context, obj T, result Result, reason event.Reason, err error) (outcome, error) {
	if lostRace(err) || errors.Is(ctx.Err(), context.Canceled) {
		return outcome{}, err
	}
	r.event(obj, event.Warning(reason, err))
	return outcome{xpv2.ReconcileError(err), result.Progress, withBackoff}, nil
}

func lostRace(err error) bool { return store.Contended(err) || kerrors.IsConflict(err) }

func (r *reconciler[T]) event(obj T, e event.Event) {
	r.controller.Events.WithAnnotations("external-name", meta.GetExternalName(obj)).Event(obj, e)
}

// acknowledgeRequest copies Crossplane's reconcile request from its annotation to status.
func (r *reconciler[T]) acknowledgeRequest(obj resource.Managed) {
	tracker, tracks := obj.(interface {
		GetLastHandledReconcileAt() string
		SetLastHandledReconcileAt(string)
	})
	token, requested := meta.GetReconcileRequest(obj)
	if requested && tracks && tracker.GetLastHandledReconcileAt() != token {
		r.controller.Events.Event(obj, event.Normal(eventRequestHandled, "Handling reconcile request", "token", token))
		tracker.SetLastHandledReconcileAt(token)
	}
}

// orphanIfCRDDeleted takes Delete out of the policies, in memory only, of an object
// that the API server deletes because its CRD is going. Removing a kind is no
// request to destroy infrastructure.
func (r *reconciler[T]) orphanIfCRDDeleted(ctx context.Context, obj T) (bool, error) {
	state := r.cache.For(obj)
	if !meta.WasDeleted(obj) || state.Get().deletedAlone {
		return false, nil
	}
	terminating, err := r.crdIsTerminating(ctx)
	switch {
	case err != nil:
	case terminating:
		obj.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionObserve})
	default:
		state.Update(func(s *objectState) { s.deletedAlone = true })
	}
	return terminating, err
}

func (r *reconciler[T]) recordFirstReconcile(obj T) {
	state := r.cache.For(obj)
	if obj.GetCondition(xpv2.TypeSynced).Reason == "" && !state.Get().neverReady {
		r.controller.Metrics.FirstReconciled(obj)
		state.Update(func(s *objectState) { s.neverReady = true })
	}
}

func (r *reconciler[T]) recordFirstReady(obj T) {
	if state := r.cache.For(obj); state.Get().neverReady && isReady(obj) {
		r.controller.Metrics.FirstReady(obj)
		state.Update(func(s *objectState) { s.neverReady = false })
	}
}

func (r *reconciler[T]) forget(name types.NamespacedName) {
	key := r.controller.Key(name)
	r.cache.Forget(name)
	r.controller.Pool.Withdraw(key)
	r.controller.Inputs.Watcher.Forget(key)
	r.handler.Forget(name)
}

// Policies returns what an object's management policies allow.
func Policies(obj resource.Managed) managed.ManagementPoliciesChecker {
	return managed.NewManagementPoliciesResolver(true, obj.GetManagementPolicies())
}
