package generated

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/inputs"
	"github.com/terraplane/provider-terraplane/internal/kind"
)

// Objects that are deleted together, with a file or a namespace, are marked one
// after another. This is how long one waits for the rest to be.
const deletionSpread = 5 * time.Second

// referrersToWaitFor says which objects must go before a deleted one, or is
// empty. What was in a dropped database could no longer be read, or deleted.
// One that is not being deleted holds nothing up.
func (h *handler) referrersToWaitFor(ctx context.Context, reader inputs.Reader, obj kind.Object) (string, error) {
	key, self := h.Key(client.ObjectKeyFromObject(obj)), kind.ReferentOf(obj, obj.GetName())
	graph, err := h.references(ctx, reader, obj.GetNamespace())
	if err != nil {
		return "", err
	}
	var names []string
	for referent, n := range graph {
		// In a cycle each would wait for the other for ever.
		if !slices.Contains(n.references, self) || graph.reaches(self, referent, map[kind.Referent]bool{}) {
			continue
		}
		n.watch()
		if spread := time.Until(obj.GetDeletionTimestamp().Add(deletionSpread)); n.deleting || spread > 0 {
			names = append(names, n.name)
			h.Queues.WakeAfter(key, max(spread, deletionSpread/2))
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	slices.Sort(names)
	return "Waiting for what refers to it to be deleted first: " + strings.Join(names, ", ") + ".", nil
}

type node struct {
	name       string
	deleting   bool
	references []kind.Referent
	watch      func()
}

type referenceGraph map[kind.Referent]node

func (g referenceGraph) reaches(from, to kind.Referent, seen map[kind.Referent]bool) bool {
	if from == to {
		return true
	}
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(g[from].references, func(next kind.Referent) bool { return g.reaches(next, to, seen) })
}

// references returns the objects of this Terraform provider in a namespace.
func (h *handler) references(ctx context.Context, reader inputs.Reader, namespace string) (referenceGraph, error) {
	graph := referenceGraph{}
	for gvk, newList := range h.Kinds(h.kind.GVK.Group) {
		list := newList()
		if err := h.Cached.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return nil, errors.Wrapf(err, "cannot list the %s objects that may refer to it", gvk.Kind)
		}
		for _, item := range list.GetItems() {
			key := h.Key(client.ObjectKeyFromObject(item))
			key.Kind = gvk.GroupKind().String()
			graph[kind.ReferentOf(item, item.GetName())] = node{
				name: gvk.Kind + " " + item.GetName(), references: kind.References(ctx, item),
				deleting: meta.WasDeleted(item) && !meta.IsPaused(item), watch: func() { reader.Watch(key) },
			}
		}
	}
	return graph, nil
}
