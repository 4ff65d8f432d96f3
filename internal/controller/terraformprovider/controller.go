package terraformprovider

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

const controllerName = "terraformprovider"

// Serve has TerraformProviders reconciled whenever the API server serves them. Their
// kinds are stopped when the controller is, as when its own CRD goes.
func Serve(mgr manager.Manager, rt *lifecycle.Runtime, kinds KindServer, readSchema SchemaReader) {
	rt.Controllers.Add(lifecycle.Definition{
		GVK: v1alpha1.GroupVersion.WithKind(v1alpha1.TerraformProviderKind), Plural: "terraformproviders", Cached: &v1alpha1.TerraformProvider{},
		// A role that was written for an earlier release does not cover this kind.
		Optional: true,
		Run: func(ctx context.Context, informer cache.Informer) (err error) {
			r := &reconciler{
				kinds: kinds, readSchema: readSchema, pool: rt.Pool, store: rt.Store, events: lifecycle.Recorder(mgr, controllerName),
				api: rt.Live, objects: rt.Dynamic, cached: mgr.GetCache(), trackers: map[string]*tracker{},
				wake: func(name string) { rt.Queues.Wake(operationKey(name)) },
			}
			if r.crds, err = newCRDCache(rt.Metadata, r.wake); err != nil {
				return err
			}
			go r.crds.RunWithContext(ctx)
			var reconciles reconcile.Reconciler = r
			if rt.Shard != shard.Default {
				reconciles = follower{reconciler: r, inputs: rt.Inputs}
			}
			err = rt.RunController(ctx, controllerName, controller.Options{
				Reconciler: reconciles, UsePriorityQueue: new(true),
				RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](startInterval, maxDelayWhenRefused),
			}, rt.Queues.Source(v1alpha1.TerraformProviderKind), &source.Informer{Informer: informer, Handler: &handler.EnqueueRequestForObject{}})
			for name := range r.trackers {
				r.forget(name)
			}
			return err
		},
	})
}
