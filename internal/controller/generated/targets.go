package generated

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	ujname "github.com/crossplane/upjet/v2/pkg/types/name"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
)

// The errors of this file complete the sentence "FIELD is ...".

// targets returns the names of the objects that a reference leads to. chosen is
// true if its selector has just chosen them. An earlier choice stands for as long
// as the selector matches it.
func (r *resolver) targets(ctx context.Context, ref reference, selectedBefore bool) (names []string, chosen bool, err error) {
	for _, target := range ref.refs() {
		names = append(names, target.Name)
	}
	selector := ref.selector()
	if selector == nil || len(names) > 0 && !selectedBefore && !selector.Policy.IsResolvePolicyAlways() {
		return names, false, nil
	}
	matches, err := r.selectObjects(ctx, r.targetKind(ref), selector)
	if err != nil {
		return nil, false, err
	}
	stillMatch := len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(matches, name) })
	switch {
	case stillMatch && (!selector.Policy.IsResolvePolicyAlways() || !ref.field.IsSequence()):
		return names, false, nil
	case len(matches) == 0:
		return nil, false, progress.MissingInputf("waiting for a %s that matches its selector in namespace %q", ref.field.Reference.Kind, r.obj.GetNamespace())
	case ref.field.IsSequence():
		return matches, true, nil
	}
	return matches[:1], true, nil
}

func (r *resolver) targetKind(ref reference) schema.GroupVersionKind {
	return referenceKind(r.kind.GVK, ref.field.Reference)
}

// selectObjects returns the names of the objects that a selector matches, sorted.
func (r *resolver) selectObjects(ctx context.Context, gvk schema.GroupVersionKind, selector *xpv2.NamespacedSelector) ([]string, error) {
	r.reader.Watch(lifecycle.AnyOf(gvk.GroupKind().String(), r.obj.GetNamespace()))
	matches, err := r.kinds.rt.SelectFromAllShards(ctx, gvk, r.obj.GetNamespace(), selector.MatchLabels)
	if err != nil {
		return nil, unreadable(gvk, err)
	}
	var names []string
	for _, item := range matches {
		sameController := selector.MatchControllerRef == nil || !*selector.MatchControllerRef || meta.HaveSameController(r.obj, item)
		if sameController && item.GetUID() != r.obj.GetUID() {
			names = append(names, item.GetName())
		}
	}
	slices.Sort(names)
	return names, nil
}

// values returns the attribute that a reference takes from each target.
func (r *resolver) values(ctx context.Context, ref reference, targets []string) ([]any, error) {
	gvk, values := r.targetKind(ref), []any{}
	attribute := ujname.NewFromSnake(ref.field.Reference.Attribute).LowerCamelComputed
	for _, name := range targets {
		target, err := r.readyObject(ctx, gvk, name)
		if err != nil {
			return nil, err
		}
		value := text(target.at("status", "atProvider"), attribute)
		if value == "" {
			return nil, progress.MissingInputf("waiting for %s %s to have a value in status.atProvider.%s", gvk.Kind, name, attribute)
		}
		values = append(values, value)
	}
	return values, nil
}

// readyObject returns another object of the namespace, if its resource exists, and has
// r.obj reconciled when that object changes. The caller must not change the object.
func (r *resolver) readyObject(ctx context.Context, gvk schema.GroupVersionKind, name string) (*object, error) {
	key := client.ObjectKey{Namespace: r.obj.GetNamespace(), Name: name}
	r.reader.Watch(async.Key{Kind: gvk.GroupKind().String(), NamespacedName: key})
	obj := newObject(gvk)
	err := r.kinds.rt.GetFromAnyShard(ctx, gvk.GroupKind(), key, &obj.Unstructured, client.UnsafeDisableDeepCopy)
	if client.IgnoreNotFound(err) != nil {
		return nil, unreadable(gvk, err)
	}
	// An object that is being deleted waits for its referrers, so its resource still
	// exists.
	ready := obj.GetCondition(xpv2.TypeReady)
	if err != nil || ready.Status != corev1.ConditionTrue && ready.Reason != xpv2.ReasonDeleting {
		return nil, progress.MissingInputf("waiting for a %s named %s that exists and is ready in namespace %q", gvk.Kind, name, key.Namespace)
	}
	return obj, nil
}

func unreadable(gvk schema.GroupVersionKind, err error) error {
	if apimeta.IsNoMatchError(err) || kerrors.IsNotFound(err) {
		return progress.MissingInputf("waiting, because the kind %s is not active. List it in its TerraformProvider, activate it with a ManagedResourceActivationPolicy, or install its CRD", gvk.GroupKind())
	}
	return errors.Errorf("waiting, because %s objects cannot be read: %s", gvk.Kind, err)
}
