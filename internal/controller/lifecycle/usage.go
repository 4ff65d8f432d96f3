package lifecycle

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

// trackUsage records which ProviderConfig an object uses. It makes no request if that is
// recorded already. Unlike crossplane-runtime's tracker, it gives the ProviderConfigUsage the
// label of the object's shard, so that each shard caches only its own.
func (r *reconciler[T]) trackUsage(ctx context.Context, obj T) error {
	ref, c := obj.GetProviderConfigReference(), r.controller
	if ref == nil {
		return nil
	}
	key, usage := client.ObjectKey{Namespace: obj.GetNamespace(), Name: string(obj.GetUID())}, &v1alpha1.ProviderConfigUsage{}
	err := c.Cached.Get(ctx, key, usage)
	if kerrors.IsNotFound(err) {
		usage = r.usageOf(obj)
		if err = c.Live.Create(ctx, usage); kerrors.IsAlreadyExists(err) { // The object has moved here, or the cache is behind.
			usage = &v1alpha1.ProviderConfigUsage{}
			err = c.Live.Get(ctx, key, usage)
		}
	}
	if err != nil || usage.ProviderConfigReference == *ref && c.Shard.Owns(usage) {
		return errors.WithStack(err)
	}
	wanted := r.usageOf(obj)
	wanted.ResourceVersion = usage.ResourceVersion
	return errors.WithStack(c.Live.Update(ctx, wanted))
}

func (r *reconciler[T]) usageOf(obj T) *v1alpha1.ProviderConfigUsage {
	ref := obj.GetProviderConfigReference()
	usage := &v1alpha1.ProviderConfigUsage{ObjectMeta: metav1.ObjectMeta{
		Namespace: obj.GetNamespace(), Name: string(obj.GetUID()),
		Labels:          map[string]string{xpv2.LabelKeyProviderName: ref.Name, xpv2.LabelKeyProviderKind: ref.Kind},
		OwnerReferences: []metav1.OwnerReference{meta.AsController(meta.TypedReferenceTo(obj, r.gvk))},
	}}
	if name := r.controller.Shard; name != shard.Default {
		usage.Labels[shard.Label] = string(name)
	}
	usage.SetProviderConfigReference(*ref)
	usage.SetResourceReference(xpv2.TypedReference{APIVersion: r.gvk.GroupVersion().String(), Kind: r.gvk.Kind, Name: obj.GetName()})
	return usage
}
