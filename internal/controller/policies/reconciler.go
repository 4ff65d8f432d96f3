package policies

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

const (
	approvalWorkers = 4

	// recheckInterval is how often the controller tries again where it could not verify.
	recheckInterval = 30 * time.Second
)

// serveApprovals has Approvals verified whenever the API server serves them.
func serveApprovals(mgr manager.Manager, rt *lifecycle.Runtime, namespace string) *approvals {
	a := &approvals{rt: rt, cache: mgr.GetCache(), admission: &admission{clients: rt.Typed, namespace: namespace}}
	rt.Controllers.Add(lifecycle.Definition{
		GVK: approvalKind, Plural: approvalResource.Resource, Cached: &v1alpha1.Approval{},
		Indexes: map[string]client.IndexerFunc{subjectIndex: func(object client.Object) []string {
			if approval, ok := object.(*v1alpha1.Approval); ok {
				return []string{lifecycle.ReferenceTo(subjectOf(approval))}
			}
			return nil
		}},
		// A role that was written for an earlier release does not cover this kind.
		Optional: true,
		Run:      a.run,
	})
	return a
}

func (a *approvals) run(ctx context.Context, informer cache.Informer) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() { a.admission.run(ctx, func() { a.expireAll(ctx) }) })

	changed := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		// A new Approval requeues its subject when it gets its verdict. A withdrawal does so here.
		if approval, ok := object.(*v1alpha1.Approval); ok {
			if _, judged := a.verdicts.of(approval); judged {
				a.rt.Wake(subjectOf(approval))
			}
		}
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: object.GetNamespace()}}}
	})
	return a.rt.RunController(ctx, "approval", controller.Options{
		Reconciler: reconcile.Func(a.reconcile), MaxConcurrentReconciles: approvalWorkers, UsePriorityQueue: new(true),
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](shortestPause, longestPause),
	}, a.rt.Queues.Source(v1alpha1.ApprovalKind), &ctrlsource.Informer{Informer: informer, Handler: changed})
}

func (a *approvals) wakeNamespace(namespace string) {
	a.rt.Wake(async.Key{Kind: v1alpha1.ApprovalKind, NamespacedName: types.NamespacedName{Namespace: namespace}})
}

func (a *approvals) expireAll(ctx context.Context) {
	all, _ := a.cached(ctx)
	for i := range all {
		a.verdicts.expire(all[i].Namespace)
		a.wakeNamespace(all[i].Namespace)
	}
}

// reconcile verifies all Approvals of a namespace, so that one probe serves them all.
func (a *approvals) reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	all, known := a.cached(ctx, client.InNamespace(req.Namespace))
	if !known {
		return reconcile.Result{}, nil // The controller is stopping.
	}
	a.verdicts.keepOnly(req.Namespace, all)
	expired := a.verdicts.takeExpired(req.Namespace)
	if expired && len(all) > 0 || slices.ContainsFunc(all, a.undecided) {
		found, err := checkEnforcement(ctx, a.admission, a.rt.Live, req.Namespace)
		if err != nil {
			a.verdicts.expire(req.Namespace)
			return reconcile.Result{}, err
		}
		for _, subject := range a.verdicts.record(req.Namespace, all, found) {
			a.rt.Wake(subject)
		}
	}

	var failure error
	for i := range all {
		// After a conflict or a deletion the informer has an event.
		if err := a.update(ctx, &all[i]); err != nil && !kerrors.IsConflict(err) && !kerrors.IsNotFound(err) {
			failure = err
		}
	}
	if failure == nil && slices.ContainsFunc(all, a.undecided) {
		return reconcile.Result{RequeueAfter: recheckInterval}, nil
	}
	return reconcile.Result{}, failure
}

func (a *approvals) undecided(approval v1alpha1.Approval) bool {
	verdict, judged := a.verdicts.of(&approval)
	return !judged || verdict.reason == v1alpha1.ReasonCannotVerify
}

// update writes an Approval's Verified condition, and gives it an owner if it has none.
//
// Each shard judges every Approval for itself, and their verdicts may differ. So only the
// subject's shard corrects the condition. The deployment without --shard writes the first one
// too, since the subject may not exist.
func (a *approvals) update(ctx context.Context, approval *v1alpha1.Approval) error {
	verdict, judged := a.verdicts.of(approval)
	shown, verified := approval.Status.GetCondition(v1alpha1.TypeVerified), verdict.condition().WithObservedGeneration(approval.Generation)
	// In a named shard, the condition does not show that setting the owner has been tried.
	if !judged || shown.Equal(verified) && (a.rt.Shard == shard.Default || len(approval.OwnerReferences) > 0) {
		return nil
	}
	if _, own := a.rt.CachedManaged(ctx, subjectOf(approval)); !own && (a.rt.Shard != shard.Default || shown.Reason != "") {
		if inUse, err := a.rt.Shards.InUse(ctx); inUse || err != nil {
			return err
		}
	}
	approval = approval.DeepCopy()
	if !shown.Equal(verified) {
		approval.Status.SetConditions(verified)
		if err := a.rt.Live.Status().Update(ctx, approval); err != nil {
			return errors.Wrapf(err, "cannot write the status of Approval %s", approval.Name)
		}
	}
	if err := a.setOwner(ctx, approval); err != nil {
		// A cluster may reserve owner references for those who can delete the object.
		logr.FromContextOrDiscard(ctx).V(1).Info("An Approval will outlast its subject", "approval", approval.Name, "error", err.Error())
	}
	return nil
}

// setOwner has the garbage collector delete an Approval with its subject. Crossplane does
// not let the controller delete it.
func (a *approvals) setOwner(ctx context.Context, approval *v1alpha1.Approval) error {
	if len(approval.OwnerReferences) > 0 {
		return nil
	}
	subject, found := a.rt.CachedManaged(ctx, subjectOf(approval))
	if !found || !concerns(approval, subject) {
		return nil
	}
	apiVersion, kind := subject.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	return lifecycle.Edit(ctx, a.rt.Live, approval, func() {
		approval.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: subject.GetName(), UID: subject.GetUID()}}
	})
}
