package generated

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/resource/kind"
	"github.com/terraplane/provider-terraplane/internal/resource/kind/model"
)

// Objects that are deleted together, as by kubectl delete -f, get their deletion
// timestamps one after another. A deleted object waits this long for its referrers to
// get theirs.
const bulkDeletionWait = 5 * time.Second

// referenceKind returns the kind that a reference leads to. It is always a
// resource, in the group of the referrer's provider.
func referenceKind(from schema.GroupVersionKind, ref *model.Reference) schema.GroupVersionKind {
	if strings.Count(from.Group, ".") > strings.Count(v1alpha1.Group, ".")+1 {
		from.Group = strings.TrimPrefix(from.Group, "data.")
	}
	return from.GroupVersion().WithKind(ref.Kind)
}

// referenceTargets lists the objects that obj takes values from.
func referenceTargets(k kind.Kind, obj *object) (keys []async.Key) {
	add := func(kind schema.GroupKind, namespace, name string) {
		keys = append(keys, async.Key{Kind: kind.String(), NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}})
	}
	for _, ref := range referencesIn(k.Fields, obj) {
		for _, target := range ref.refs() {
			add(referenceKind(k.GVK, ref.field.Reference).GroupKind(), obj.GetNamespace(), target.Name)
		}
	}
	for _, source := range obj.fieldsFrom() {
		if ref := source.ResourceRef; ref != nil {
			add(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), obj.GetNamespace(), ref.Name)
		}
		if ref := source.OutputRef; ref != nil {
			add(schema.GroupKind{Group: v1alpha1.Group, Kind: v1alpha1.WorkspaceKind}, cmp.Or(ref.Namespace, obj.GetNamespace()), ref.Workspace)
		}
	}
	return keys
}

// referrersToWaitFor returns a message that names the objects which must go before a
// deleted one, or "" if there are none. A schema, for example, could no longer be read
// or deleted once its database was dropped. After bulkDeletionWait, only referrers that
// are being deleted count.
func (h *handler) referrersToWaitFor(ctx context.Context, reader inputs.Reader, obj *object) (string, error) {
	key := h.controller.Key(client.ObjectKeyFromObject(obj))
	referrers, err := h.controller.Referrers(ctx, key)
	if err != nil || len(referrers) == 0 {
		return "", err
	}
	dependencies, err := lifecycle.Dependencies(key, func(of async.Key) ([]async.Key, error) {
		if of == key {
			return referenceTargets(h.kind, obj), nil
		}
		return h.referenceTargetsOf(ctx, of)
	})
	if err != nil {
		return "", err
	}
	waitLeft := time.Until(obj.GetDeletionTimestamp().Add(bulkDeletionWait))
	referrers = slices.DeleteFunc(referrers, func(r *unstructured.Unstructured) bool {
		deleting := meta.WasDeleted(r) && !meta.IsPaused(r)
		return !lifecycle.BlocksDeletion(lifecycle.KeyOf(r), dependencies) || !deleting && waitLeft <= 0
	})
	if len(referrers) > 0 {
		h.controller.SchedulerFor(obj).RequeueAfter(max(waitLeft, bulkDeletionWait/2))
	}
	return lifecycle.WaitForReferrers(reader, referrers), nil
}

// referenceTargetsOf lists what another generated resource takes values from.
func (h *handler) referenceTargetsOf(ctx context.Context, key async.Key) ([]async.Key, error) {
	k, served := h.kinds.lookup(schema.ParseGroupKind(key.Kind))
	if !served || !h.kinds.Running(k.GVK.GroupKind()) {
		return nil, nil
	}
	obj := newObject(k.GVK)
	if err := h.controller.GetFromAnyShard(ctx, k.GVK.GroupKind(), key.NamespacedName, &obj.Unstructured, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrapf(client.IgnoreNotFound(err), "cannot follow the reference to %s", key.Name)
	}
	return referenceTargets(k, obj), nil
}
