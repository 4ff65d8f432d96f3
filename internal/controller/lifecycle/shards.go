package lifecycle

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

// The caches hold only this shard's managed resources. The methods of this file find those
// of any shard. In an install without shards they use the caches alone.

// ShardsKey is the key to watch for a change to the list of shards.
var ShardsKey = async.Key{Kind: "shards"}

// allShards reads one kind's objects in all shards. It makes no request until it is used.
type allShards struct {
	lookup *shard.Lookup
	index  *shard.Index
}

// newAllShards returns an allShards whose watches end with ctx.
func (rt *Runtime) newAllShards(ctx context.Context, d *Definition) *allShards {
	source := shard.Source{Client: rt.LiveWatch, Namespaces: rt.Namespaces, GVK: d.GVK, Object: d.Cached, NewList: func() client.ObjectList { return managedList(d) }}
	kind := d.GVK.GroupKind().String()
	_, isWorkspace := d.Cached.(*v1alpha1.Workspace)
	return &allShards{
		lookup: &shard.Lookup{
			Source: source, Lifetime: ctx, WatchWhole: isWorkspace, // Its spec says which namespaces may learn of a change.
			Changed: func(obj client.Object) { rt.wakeReadersOf(kind, obj) },
			Lost:    func() { rt.wakeReadersOfKind(kind) },
		},
		index: &shard.Index{Source: source, Lifetime: ctx, Indexes: d.Indexes, Idle: shard.DefaultIndexIdle},
	}
}

// wakeReadersOfKind requeues every object that has read one of a kind.
func (rt *Runtime) wakeReadersOfKind(kind string) {
	// The prefix also covers the keys of SharedWith.
	rt.Inputs.Watcher.ChangedKinds(func(read string) bool { return strings.HasPrefix(read, kind) })
}

// allShardsOf returns nil if the install has no shards, or the kind has no cache.
func (rt *Runtime) allShardsOf(ctx context.Context, kind schema.GroupKind) (*allShards, error) {
	if inUse, err := rt.Shards.InUse(ctx); !inUse {
		return nil, err
	}
	s := rt.Controllers
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.started[kind]; i != nil && i.synced {
		return i.allShards, nil
	}
	return nil, nil
}

// ShardsChanged wakes whatever has read a managed resource, or watches ShardsKey.
func (rt *Runtime) ShardsChanged() {
	rt.Inputs.Watcher.ChangedKinds(func(kind string) bool { return kind == ShardsKey.Kind || strings.Contains(kind, "."+v1alpha1.Group) })
}

// GetFromAnyShard reads a managed resource that another refers to. Whoever watches its key is
// woken when it changes.
func (rt *Runtime) GetFromAnyShard(ctx context.Context, kind schema.GroupKind, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	notCached := rt.Reader(kind).Get(ctx, key, into, options...)
	if !kerrors.IsNotFound(notCached) {
		return errors.WithStack(notCached)
	}
	all, err := rt.allShardsOf(ctx, kind)
	if err != nil {
		return err
	}
	if all == nil {
		return errors.WithStack(notCached)
	}
	found, err := all.lookup.Get(ctx, key)
	if err != nil {
		return err
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(found.DeepCopyObject()).Elem())
	return nil
}

// SelectFromAllShards returns the generated resources of a kind and a namespace that have
// some labels. The caller may read only their names, UIDs and owners. Whoever watches AnyOf
// the kind is woken when the answer changes.
func (rt *Runtime) SelectFromAllShards(ctx context.Context, gvk schema.GroupVersionKind, namespace string, matching labels.Set) ([]metav1.Object, error) {
	all, err := rt.allShardsOf(ctx, gvk.GroupKind())
	if err != nil {
		return nil, err
	}
	// The cache has no part in this answer. An object that is moving could be missed by both,
	// and a selector would then choose another.
	if all != nil {
		return all.lookup.Select(ctx, namespace, matching)
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(ListKind(gvk))
	err = rt.Reader(gvk.GroupKind()).List(ctx, list, client.InNamespace(namespace), client.MatchingLabels(matching), client.UnsafeDisableDeepCopy)
	found := make([]metav1.Object, len(list.Items))
	for i := range list.Items {
		found[i] = &list.Items[i]
	}
	return found, errors.WithStack(err)
}

// FindInAllShards returns the names of the objects that have a value in an index of their kind.
// It returns none in an install without shards, whose cache has them all.
func (rt *Runtime) FindInAllShards(ctx context.Context, kind schema.GroupKind, index, value string) ([]client.ObjectKey, error) {
	all, err := rt.allShardsOf(ctx, kind)
	if all == nil {
		return nil, err
	}
	return all.index.Find(ctx, index, value)
}

// AddFromOtherShards completes a list that was read from the cache by an index.
func (rt *Runtime) AddFromOtherShards(ctx context.Context, list *unstructured.UnstructuredList, gvk schema.GroupVersionKind, index, value string) error {
	all, err := rt.allShardsOf(ctx, gvk.GroupKind())
	if all == nil {
		return err
	}
	keys, err := all.index.Find(ctx, index, value)
	if err != nil {
		return err
	}
	listed := make(map[client.ObjectKey]bool, len(list.Items))
	for i := range list.Items {
		listed[client.ObjectKeyFromObject(&list.Items[i])] = true
	}
	for _, key := range slices.DeleteFunc(keys, func(key client.ObjectKey) bool { return listed[key] }) {
		found, err := all.lookup.Get(ctx, key)
		if client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "cannot read a %s of another shard", gvk.Kind)
		}
		// The object may be newer than the index.
		if obj, ok := found.(*unstructured.Unstructured); ok && slices.Contains(all.index.Indexes[index](obj), value) {
			list.Items = append(list.Items, *obj)
		}
	}
	return nil
}

// prepareIndexes begins to fill the indexes of several kinds at once.
func (rt *Runtime) prepareIndexes(ctx context.Context, kinds []*Definition) error {
	for _, d := range kinds {
		all, err := rt.allShardsOf(ctx, d.GVK.GroupKind())
		if err != nil {
			return err
		}
		if all != nil {
			all.index.Prepare()
		}
	}
	return nil
}
