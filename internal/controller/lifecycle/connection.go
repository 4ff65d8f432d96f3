package lifecycle

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// publishConnection makes an object's connection Secret hold exactly the details,
// which are nil while they are not known. Unlike crossplane-runtime's publisher, it
// removes keys that the resource no longer has, and adopts a Secret that was
// restored from a backup.
func (r *reconciler[T]) publishConnection(ctx context.Context, obj T, details managed.ConnectionDetails) error {
	if obj.GetWriteConnectionSecretToReference() == nil {
		return nil
	}
	const failed = "cannot create or update connection secret"
	live, wanted, secret := r.controller.Live, resource.LocalConnectionSecretFor(obj, r.gvk), &corev1.Secret{}
	r.controller.Inputs.WatchSecret(r.controller.Key(client.ObjectKeyFromObject(obj)), wanted.Namespace, wanted.Name)
	wanted.Data = details
	state := r.cache.For(obj)
	wasMissing := state.Get().connectionMissing
	state.Update(func(s *objectState) { s.connectionMissing = false })
	if wasMissing && len(details) > 0 && live.Create(ctx, wanted) == nil { // This saves a new object the read.
		return nil
	}
	switch err := live.Get(ctx, client.ObjectKeyFromObject(wanted), secret); {
	case kerrors.IsNotFound(err) && len(details) == 0 && !isReady(obj):
		state.Update(func(s *objectState) { s.connectionMissing = true })
		return nil // A Pod would start on an empty Secret, without its credentials.
	case kerrors.IsNotFound(err):
		return errors.Wrap(live.Create(ctx, wanted), failed)
	case err != nil:
		return errors.Wrap(err, failed)
	}

	adopt := adoptable(secret, obj, r.gvk)
	switch {
	case !adopt && !metav1.IsControlledBy(secret, obj):
		return errors.Wrap(resource.ConnectionSecretMustBeControllableBy(obj.GetUID())(ctx, secret, wanted), failed)
	case details == nil, !adopt && maps.EqualFunc(secret.Data, details, bytes.Equal):
		return nil
	case adopt:
		secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool { return ptr.Deref(owner.Controller, false) })
		meta.AddOwnerReference(secret, wanted.OwnerReferences[0])
	}
	secret.Data = details
	return errors.Wrap(live.Update(ctx, secret), failed)
}

// adoptable reports whether a connection Secret has no controller, or has one that
// obj has taken the place of. A restore gives every object a new UID, and either
// drops owner references or keeps the old ones.
func adoptable(secret *corev1.Secret, obj client.Object, gvk schema.GroupVersionKind) bool {
	owner := metav1.GetControllerOf(secret)
	switch {
	case secret.Type != resource.SecretTypeConnection:
		return false
	case owner == nil:
		return true
	}
	return owner.UID != obj.GetUID() && owner.Name == obj.GetName() &&
		schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == gvk.GroupKind()
}
