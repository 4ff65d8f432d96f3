// Package providerconfig counts the users of each ProviderConfig and
// ClusterProviderConfig, holds its deletion until it has none, and wakes them
// when it changes.
package providerconfig

import (
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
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
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
)

// ProviderConfigUsages are created and deleted in bursts, and each count lists all
// of them. So a count is delayed, and more so for a ProviderConfig with many
// users, and where several shards count. That keeps the load on the API server
// about constant.
const (
	countDelay        = 500 * time.Millisecond
	countDelayPerUser = 20 * time.Millisecond
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Serve registers a controller for each of the two kinds. Each starts once the API
// server serves its CRD.
func Serve(mgr manager.Manager, rt *lifecycle.Runtime) {
	serve(mgr, rt, v1alpha1.ProviderConfigKind, &v1alpha1.ProviderConfig{})
	serve(mgr, rt, v1alpha1.ClusterProviderConfigKind, &v1alpha1.ClusterProviderConfig{})
}

func serve(mgr manager.Manager, rt *lifecycle.Runtime, kind string, config resource.ProviderConfig) {
	name := "providerconfig/" + strings.ToLower(kind)
	r := &reconciler{client: rt.Live, events: lifecycle.Recorder(mgr, name), kind: kind, empty: config}
	recount := func(ctx context.Context, obj client.Object, q queue) {
		usage, ok := obj.(*v1alpha1.ProviderConfigUsage)
		if !ok || usage.ProviderConfigReference.Kind != kind {
			return
		}
		key := client.ObjectKey{Name: usage.ProviderConfigReference.Name}
		if kind == v1alpha1.ProviderConfigKind {
			key.Namespace = usage.Namespace
		}
		counted, _ := config.DeepCopyObject().(resource.ProviderConfig)
		_ = mgr.GetClient().Get(ctx, key, counted) // A missing ProviderConfig counts as having no users.
		others, _ := rt.Shards.Others(ctx)         // A failure only makes the count come sooner.
		delay := countDelay + time.Duration(counted.GetUsers())*countDelayPerUser
		q.AddAfter(reconcile.Request{NamespacedName: key}, time.Duration(1+len(others))*delay)
	}
	usageChanged := handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			if !e.IsInInitialList { // Every ProviderConfig is counted at startup anyway.
				recount(ctx, e.Object, q)
			}
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { recount(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			recount(ctx, e.ObjectOld, q)
			recount(ctx, e.ObjectNew, q)
		},
	}
	specChanged := []predicate.Predicate{predicate.GenerationChangedPredicate{}}
	rt.Controllers.Add(lifecycle.Definition{
		GVK: v1alpha1.GroupVersion.WithKind(kind), Plural: strings.ToLower(kind) + "s", Cached: config, Permanent: true,
		Run: func(ctx context.Context, configs cache.Informer) error {
			sources := []source.Source{
				&source.Informer{Informer: configs, Handler: &handler.EnqueueRequestForObject{}, Predicates: specChanged},
				&source.Informer{Informer: configs, Handler: lifecycle.WakeReaders(rt, kind), Predicates: specChanged},
			}
			usages, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.ProviderConfigUsage{}, cache.BlockUntilSynced(false))
			if ignoreMissingCRD(err) != nil {
				return errors.Wrap(err, "cannot watch ProviderConfigUsages")
			}
			if err == nil {
				sources = append(sources, &source.Informer{Informer: usages, Handler: usageChanged})
			}
			return rt.RunController(ctx, name, controller.Options{Reconciler: r}, sources...)
		},
	})
}

// ignoreMissingCRD treats a missing ProviderConfigUsage CRD as "no usages". An
// uninstall deletes that CRD first. Without this, a ProviderConfig would keep its
// finalizer and block the deletion of its own CRD.
func ignoreMissingCRD(err error) error {
	if meta.IsNoMatchError(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
