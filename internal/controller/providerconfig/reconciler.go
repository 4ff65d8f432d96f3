package providerconfig

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
)

// These are the finalizer and the event's reason of every Crossplane provider.
const (
	finalizer                = "in-use.crossplane.io"
	reasonInUse event.Reason = "UsageAccounting"
)

// blockedRecount is how soon the few users of a deleted configuration are counted again.
const blockedRecount = 10 * time.Second

// pageSize bounds the memory that a count takes, however many users there are.
const pageSize = 500

var usageKind = v1alpha1.GroupVersion.WithKind(v1alpha1.ProviderConfigUsageKind)

// A reconciler counts a configuration's users, and keeps its finalizer while there are
// any. Unlike crossplane-runtime's, it writes only what has changed.
type reconciler struct {
	// client has no cache, because the cache may cover only some of the namespaces that
	// use a ClusterProviderConfig, and has only this shard's usages. Each shard counts them all
	// when one of its own changes.
	client client.Client
	events event.Recorder
	kind   string
	empty  resource.ProviderConfig
}

func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	config, _ := r.empty.DeepCopyObject().(resource.ProviderConfig)
	if err := r.client.Get(ctx, req.NamespacedName, config); err != nil {
		return reconcile.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get ProviderConfig")
	}
	users, err := r.countUsers(ctx, config)
	if ctx.Err() != nil { // The controller is stopping, which is worth no event.
		return reconcile.Result{}, nil //nolint:nilerr // The next process counts again.
	}
	if err != nil {
		r.events.Event(config, event.Warning(reasonInUse, err))
		return reconcile.Result{RequeueAfter: 2 * countDelay}, nil //nolint:nilerr // The event reports it.
	}
	var result reconcile.Result
	changed := users != config.GetUsers()
	switch {
	case !meta.WasDeleted(config):
		err = lifecycle.Edit(ctx, r.client, config, func() { meta.AddFinalizer(config, finalizer) })
	case users == 0:
		changed, err = false, lifecycle.Edit(ctx, r.client, config, func() { meta.RemoveFinalizer(config, finalizer) })
	default:
		blocked := providerconfig.Terminating().WithMessage("Blocking deletion while usages still exist")
		r.events.Event(config, event.Warning(reasonInUse, errors.New(blocked.Message)))
		changed = changed || !config.GetCondition(blocked.Type).Equal(blocked)
		config.SetConditions(blocked)
		// No shard watches the usage of an object that was deleted in a shard which is gone.
		result.RequeueAfter = blockedRecount + time.Duration(users)*countDelayPerUser
	}
	if err == nil && changed {
		config.SetUsers(users)
		err = r.client.Status().Update(ctx, config)
	}
	if kerrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: 2 * countDelay}, nil
	}
	if err != nil {
		return reconcile.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot update ProviderConfig")
	}
	return result, nil
}

// countUsers deletes each usage that has no owner, as after a restore. If its user
// still exists, that makes it again.
func (r *reconciler) countUsers(ctx context.Context, config client.Object) (users int64, _ error) {
	labels := client.MatchingLabels{xpv2.LabelKeyProviderName: config.GetName(), xpv2.LabelKeyProviderKind: r.kind}
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(lifecycle.ListKind(usageKind))
		err := r.client.List(ctx, page, labels, client.InNamespace(config.GetNamespace()), client.Limit(pageSize), client.Continue(next))
		if ignoreMissingCRD(err) != nil {
			return 0, errors.Wrap(err, "cannot list ProviderConfigUsages")
		}
		for _, usage := range page.Items {
			if metav1.GetControllerOf(&usage) != nil {
				users++
			} else if err := r.client.Delete(ctx, &v1alpha1.ProviderConfigUsage{ObjectMeta: usage.ObjectMeta}); client.IgnoreNotFound(err) != nil {
				return 0, errors.Wrap(err, "cannot delete ProviderConfigUsage")
			}
		}
		if next = page.Continue; next == "" {
			return users, nil
		}
	}
}
