package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/kind"
)

const referencesIndex = "references"

// A servedKind is a kind that has a controller.
type servedKind struct {
	gvk     schema.GroupVersionKind
	example resource.Managed
	newList func() resource.ManagedList
	cache   cache.Cache

	mu      sync.Mutex
	indexed bool
}

func (rt *Runtime) register(k *servedKind) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.kinds = append(rt.kinds, k)
}

func (rt *Runtime) served() []*servedKind {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.kinds
}

// Serves reports whether the kind of an object has a controller.
func (rt *Runtime) Serves(obj resource.Managed) bool {
	like := kind.ReferentOf(obj, "")
	return slices.ContainsFunc(rt.served(), func(k *servedKind) bool { return kind.ReferentOf(k.example, "") == like })
}

// A Referrer is an object that refers to another. It shares its fields with the
// cache, and must not be changed.
type Referrer struct {
	resource.Managed
	Kind schema.GroupKind
}

// Key returns the Referrer's key.
func (r Referrer) Key() async.Key {
	return async.Key{Kind: r.Kind.String(), NamespacedName: client.ObjectKeyFromObject(r)}
}

// Compare orders Referrers by kind and name.
func (r Referrer) Compare(other Referrer) int {
	return cmp.Or(cmp.Compare(r.Kind.Kind, other.Kind.Kind), cmp.Compare(r.GetName(), other.GetName()))
}

// Referrers returns the objects of an API group that refer to obj.
func (rt *Runtime) Referrers(ctx context.Context, group string, obj resource.Managed) ([]Referrer, error) {
	var referrers []Referrer
	self := client.MatchingFields{referencesIndex: indexValue(kind.ReferentOf(obj, obj.GetName()))}
	for _, k := range rt.served() {
		if _, refers := k.example.(kind.Referrer); !refers || k.gvk.Group != group {
			continue
		}
		list := k.newList()
		err := k.index(ctx)
		if err == nil {
			err = k.cache.List(ctx, list, client.InNamespace(obj.GetNamespace()), self, client.UnsafeDisableDeepCopy)
		}
		if err != nil {
			return nil, errors.Wrapf(err, "cannot list the %s objects that may refer to it", k.gvk.Kind)
		}
		for _, item := range list.GetItems() {
			referrers = append(referrers, Referrer{Managed: item, Kind: k.gvk.GroupKind()})
		}
	}
	return referrers, nil
}

// index is called on first use. An index added at setup would make the manager
// wait for the cache as it starts, when it cannot be stopped.
func (k *servedKind) index(ctx context.Context) error {
	// This is the part that can fail, and it is safe to repeat.
	if _, err := k.cache.GetInformer(ctx, k.example); err != nil {
		return errors.WithStack(err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.indexed {
		return nil
	}
	err := k.cache.IndexField(ctx, k.example, referencesIndex, func(obj client.Object) (values []string) {
		managed, _ := obj.(resource.Managed)
		for _, referent := range kind.References(context.Background(), managed) {
			values = append(values, indexValue(referent))
		}
		return values
	})
	k.indexed = err == nil
	return errors.WithStack(err)
}

func indexValue(r kind.Referent) string {
	return r.Type.Elem().PkgPath() + "." + r.Type.Elem().Name() + "/" + r.Name
}
