package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/message"
)

// ReferencesIndex is the index of a kind whose objects refer to others. Its
// values come from ReferenceTo.
const ReferencesIndex = "references"

// namedReferrers is how many referrers a message names. Watching only those is enough,
// since a deletion waits until all referrers have gone.
const namedReferrers = 5

// ReferenceTo returns the value of ReferencesIndex that stands for an object.
func ReferenceTo(key async.Key) string { return key.Kind + "/" + key.Namespace + "/" + key.Name }

// KeyOf returns the key of an object that states its kind.
func KeyOf(obj client.Object) async.Key {
	return async.Key{Kind: obj.GetObjectKind().GroupVersionKind().GroupKind().String(), NamespacedName: client.ObjectKeyFromObject(obj)}
}

// Reader returns the cache if it holds a kind. Otherwise it returns the API
// server, so that a read neither waits for a controller nor starts an informer.
// The cache lacks the objects of other shards: see GetFromAnyShard.
func (rt *Runtime) Reader(kind schema.GroupKind) client.Reader {
	if rt.Controllers.IsCached(kind) {
		return rt.Controllers.cache
	}
	return rt.Live
}

// ErrNotCached means that a kind's controller is starting or has stopped.
var ErrNotCached = errors.New("the kind's cache is not filled")

// ListIndexed lists this shard's objects of any namespace by an index of their kind.
// They share their fields with the cache, and must not be changed.
func (rt *Runtime) ListIndexed(ctx context.Context, list *unstructured.UnstructuredList, index client.MatchingFields) error {
	kind := list.GroupVersionKind().GroupKind()
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	if !rt.Controllers.IsCached(kind) {
		return ErrNotCached
	}
	return errors.WithStack(rt.Controllers.cache.List(ctx, list, index, client.UnsafeDisableDeepCopy))
}

// Referrers returns the objects of any namespace and shard that refer to one, whether or not
// they are allowed to. They share their fields with the cache, and must not be changed.
func (rt *Runtime) Referrers(ctx context.Context, to async.Key) ([]*unstructured.Unstructured, error) {
	kinds := slices.DeleteFunc(rt.Controllers.cached(), func(d *Definition) bool { return d.Indexes[ReferencesIndex] == nil })
	if err := rt.prepareIndexes(ctx, kinds); err != nil {
		return nil, err
	}
	var referrers []*unstructured.Unstructured
	for _, d := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(ListKind(d.GVK))
		err := rt.Controllers.cache.List(ctx, list, client.MatchingFields{ReferencesIndex: ReferenceTo(to)}, client.UnsafeDisableDeepCopy)
		if err == nil {
			err = rt.AddFromOtherShards(ctx, list, d.GVK, ReferencesIndex, ReferenceTo(to))
		}
		if err != nil {
			return nil, errors.Wrapf(err, "cannot list the %s objects that may refer to it", d.GVK.Kind)
		}
		for i := range list.Items {
			referrers = append(referrers, &list.Items[i])
		}
	}
	slices.SortFunc(referrers, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetKind(), b.GetKind()), cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return referrers, nil
}

// ListKind returns the kind of a list of objects.
func ListKind(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	return gvk.GroupVersion().WithKind(gvk.Kind + "List")
}

// WaitForReferrers has a deleted object requeued when its referrers change, and returns
// a message that names them. The message is empty if there are none.
func WaitForReferrers(reader inputs.Reader, referrers []*unstructured.Unstructured) string {
	if len(referrers) == 0 {
		return ""
	}
	var names []string
	for _, r := range referrers[:min(len(referrers), namedReferrers)] {
		reader.Watch(KeyOf(r))
		names = append(names, r.GetKind()+" "+NameFrom(reader.Namespace(), client.ObjectKeyFromObject(r)))
	}
	return "Waiting for what refers to it to be deleted first: " + message.List(names, namedReferrers, len(referrers)) + "."
}

// NameFrom returns an object's name for a message that is shown in a namespace. It is
// namespace/name if the object is in another.
func NameFrom(namespace string, object client.ObjectKey) string {
	if object.Namespace == namespace {
		return object.Name
	}
	return object.String()
}

// An Edge says that one object depends on another.
type Edge[K comparable] struct{ From, To K }

// Dependencies returns all that an object depends on, however indirectly, nearest
// first. Each comes once, as the first Edge that led to it. The object itself is
// among them only if it is part of a cycle. direct lists one object's dependencies.
func Dependencies[K comparable](of K, direct func(K) ([]K, error)) ([]Edge[K], error) {
	var edges []Edge[K]
	seen := map[K]bool{}
	for queue := []K{of}; len(queue) > 0; queue = queue[1:] {
		next, err := direct(queue[0])
		if err != nil {
			return nil, err
		}
		for _, to := range next {
			if !seen[to] {
				seen[to] = true
				edges = append(edges, Edge[K]{From: queue[0], To: to})
				queue = append(queue, to)
			}
		}
	}
	return edges, nil
}

// BlocksDeletion reports whether a deleted object must wait for one that depends on
// it. It must, unless it also depends on that one: in a cycle each would wait for
// the other for ever. dependencies are those of the deleted object.
func BlocksDeletion[K comparable](dependent K, dependencies []Edge[K]) bool {
	return !Includes(dependencies, dependent)
}

// Includes reports whether an object is among dependencies.
func Includes[K comparable](dependencies []Edge[K], object K) bool {
	return slices.ContainsFunc(dependencies, func(e Edge[K]) bool { return e.To == object })
}
