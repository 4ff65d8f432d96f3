package terraformprovider

import (
	"context"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
)

// A follower reconciles TerraformProviders in a named shard. It serves the kinds that the
// deployment without --shard has stored, and writes nothing.
type follower struct {
	*reconciler
	inputs *inputs.Resolver
}

func (f follower) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	tp := &v1alpha1.TerraformProvider{}
	switch err := f.cached.Get(ctx, req.NamespacedName, tp); {
	case kerrors.IsNotFound(err), err == nil && tp.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(tp, finalizer):
		f.inputs.Watcher.Forget(operationKey(req.Name))
		f.forget(req.Name)
		return reconcile.Result{}, nil
	case err != nil:
		return reconcile.Result{}, errors.Wrap(err, "cannot read the TerraformProvider")
	case !f.crds.HasSynced():
		return reconcile.Result{RequeueAfter: startInterval}, nil
	}

	key := recordKey(tp.Name)
	f.inputs.For(operationKey(tp.Name)).WatchOwnSecret(key.SecretName())
	t, err := f.track(ctx, tp)
	if err != nil {
		return reconcile.Result{}, err
	}
	record, err := f.store.Load(ctx, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	// A follower runs no operation, so nothing else uses the tracker.
	if t.installed, err = readInstallation(ctx, record, t.installed); err != nil {
		return reconcile.Result{}, err
	}
	f.serve(t, tp, t.installed, f.crds.of(tp.Name))
	return reconcile.Result{}, nil
}
