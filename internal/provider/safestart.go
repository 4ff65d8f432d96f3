package provider

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

const (
	// A new CRD takes a moment to be served, and nothing announces when it is.
	discoveryInterval = time.Second

	// Less than the second that a kubelet gives a probe.
	readinessPatience = 500 * time.Millisecond
)

// Every controller reads these. Crossplane never leaves them inactive.
var configKinds = []schema.GroupVersionKind{
	v1alpha1.GroupVersion.WithKind(v1alpha1.ProviderConfigKind),
	v1alpha1.GroupVersion.WithKind(v1alpha1.ClusterProviderConfigKind),
	v1alpha1.GroupVersion.WithKind(v1alpha1.ProviderConfigUsageKind),
}

// A safeStart sets each controller up once the API server serves its kinds.
//
// crossplane-runtime's gate does the like, but it caches the schema of every
// CRD in the cluster, loses a setup's error, and opens only after the provider
// has reported that it is ready.
type safeStart struct {
	mgr     manager.Manager
	served  map[schema.GroupVersionKind]bool
	waiting []gatedController
}

type gatedController struct {
	setup func() error
	needs []schema.GroupVersionKind
}

func newSafeStart(mgr manager.Manager) *safeStart {
	return &safeStart{mgr: mgr, served: map[schema.GroupVersionKind]bool{}}
}

// add registers a controller that needs these kinds and the configKinds.
func (s *safeStart) add(setup func() error, kinds ...schema.GroupVersionKind) {
	s.waiting = append(s.waiting, gatedController{setup: setup, needs: slices.Concat(configKinds, kinds)})
}

// run sets up what it can, and runs the manager until ctx ends.
func (s *safeStart) run(ctx context.Context) error {
	inactive, err := s.discover()
	if err != nil {
		return err
	}
	if err := s.release(); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ready := &readiness{cache: s.mgr.GetCache(), kinds: slices.Collect(maps.Keys(s.served)), crds: len(inactive) > 0}
	if err := cmp.Or(s.mgr.Add(ready), s.mgr.AddReadyzCheck("caches", ready.check)); err != nil {
		return errors.Wrap(err, "cannot add the readiness probe")
	}
	if len(inactive) > 0 {
		s.mgr.GetLogger().Info("Some kinds are not active. Their controllers start when their CRDs appear.", "kinds", inactive)
		if err := s.watchCRDs(fail); err != nil {
			return errors.Wrap(err, "cannot watch CRDs")
		}
	}
	if err := s.mgr.Start(ctx); err != nil {
		return errors.Wrap(err, "the provider stopped")
	}
	if failed := (setupError{}); errors.As(context.Cause(ctx), &failed) {
		return failed
	}
	return nil
}

// A setupError stops the provider, as half a setup cannot be repeated.
type setupError struct{ error }

// discover notes which kinds are served, and returns the names of the others.
func (s *safeStart) discover() (inactive []string, _ error) {
	asked := map[schema.GroupVersionKind]bool{}
	for _, c := range s.waiting {
		for _, gvk := range c.needs {
			if asked[gvk] {
				continue
			}
			asked[gvk] = true
			switch _, err := s.mgr.GetRESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version); {
			case err == nil:
				s.served[gvk] = true
			case meta.IsNoMatchError(err):
				inactive = append(inactive, gvk.GroupKind().String())
			default:
				return nil, errors.Wrapf(err, "cannot ask the API server about %s", gvk.GroupKind())
			}
		}
	}
	return inactive, nil
}

// release sets up the controllers that have all they need.
func (s *safeStart) release() error {
	var still []gatedController
	for _, c := range s.waiting {
		if slices.ContainsFunc(c.needs, func(gvk schema.GroupVersionKind) bool { return !s.served[gvk] }) {
			still = append(still, c)
		} else if err := c.setup(); err != nil {
			return err
		}
	}
	s.waiting = still
	return nil
}

// watchCRDs hands s over to a controller with a single worker.
func (s *safeStart) watchCRDs(fail context.CancelCauseFunc) error {
	ours := predicate.NewPredicateFuncs(func(o client.Object) bool {
		return strings.HasSuffix(o.GetName(), "."+v1alpha1.GroupVersion.Group)
	})
	return builder.ControllerManagedBy(s.mgr).
		Named("safe-start").
		For(newCRD(), builder.WithPredicates(ours)).
		// A replica on standby keeps up too.
		WithOptions(controller.Options{NeedLeaderElection: ptr.To(false)}).
		Complete(reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			if err := s.mgr.GetCache().Get(ctx, req.NamespacedName, newCRD()); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			gvk, err := s.mgr.GetRESTMapper().KindFor(schema.ParseGroupResource(req.Name).WithVersion(v1alpha1.GroupVersion.Version))
			if meta.IsNoMatchError(err) {
				return reconcile.Result{RequeueAfter: discoveryInterval}, nil
			}
			if err != nil || !s.awaits(gvk) {
				return reconcile.Result{}, err
			}
			s.served[gvk] = true
			s.mgr.GetLogger().Info("A kind is now active.", "kind", gvk.GroupKind().String())
			if err := s.release(); err != nil {
				fail(setupError{err})
			}
			return reconcile.Result{}, nil
		}))
}

func (s *safeStart) awaits(gvk schema.GroupVersionKind) bool {
	return !s.served[gvk] && slices.ContainsFunc(s.waiting, func(c gatedController) bool { return slices.Contains(c.needs, gvk) })
}

func newCRD() client.Object {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
}

// readiness holds once every active kind is in the cache, on a standby replica
// too. It asks for them only after the manager has started, because a manager
// that waits for its cache at the start cannot be stopped.
type readiness struct {
	cache cache.Cache
	kinds []schema.GroupVersionKind
	crds  bool
	asked atomic.Bool
}

func (r *readiness) NeedLeaderElection() bool { return false }

func (r *readiness) Start(ctx context.Context) error {
	for _, gvk := range r.kinds {
		if _, err := r.cache.GetInformerForKind(ctx, gvk, cache.BlockUntilSynced(false)); err != nil {
			return errors.Wrapf(err, "cannot watch %s", gvk.GroupKind())
		}
	}
	if r.crds {
		if _, err := r.cache.GetInformer(ctx, newCRD(), cache.BlockUntilSynced(false)); err != nil {
			return errors.Wrap(err, "cannot watch CRDs")
		}
	}
	r.asked.Store(true)
	return nil
}

func (r *readiness) check(req *http.Request) error {
	ctx, cancel := context.WithTimeout(req.Context(), readinessPatience)
	defer cancel()
	if !r.asked.Load() || !r.cache.WaitForCacheSync(ctx) {
		return errors.New("the caches are not filled yet")
	}
	return nil
}
