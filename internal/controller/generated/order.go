package generated

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/inputs"
	"github.com/terraplane/provider-terraplane/internal/kind"
)

const (
	// Objects that are deleted together, with a file or a namespace, are marked
	// one after another. This is how long one waits for the rest to be.
	deletionSpread = 5 * time.Second

	// All must go, so it is enough to name and to watch a few.
	namedReferrers = 5
)

// referrersToWaitFor says which objects must go before a deleted one, or is
// empty. What was in a dropped database could no longer be read, or deleted.
// One that is not being deleted holds nothing up.
func (h *handler) referrersToWaitFor(ctx context.Context, reader inputs.Reader, obj kind.Object) (string, error) {
	referrers, err := h.Referrers(ctx, h.kind.GVK.Group, obj)
	if err != nil || len(referrers) == 0 {
		return "", err
	}
	needed := map[kind.Referent]bool{}
	if err := h.followReferences(ctx, obj, needed); err != nil {
		return "", err
	}
	spread := time.Until(obj.GetDeletionTimestamp().Add(deletionSpread))
	referrers = slices.DeleteFunc(referrers, func(r lifecycle.Referrer) bool {
		deleting := meta.WasDeleted(r) && !meta.IsPaused(r)
		// In a cycle each would wait for the other for ever.
		return needed[kind.ReferentOf(r.Managed, r.GetName())] || !deleting && spread <= 0
	})
	if len(referrers) == 0 {
		return "", nil
	}
	h.Queues.WakeAfter(h.Key(client.ObjectKeyFromObject(obj)), max(spread, deletionSpread/2))

	slices.SortFunc(referrers, lifecycle.Referrer.Compare)
	var names []string
	for _, r := range referrers[:min(len(referrers), namedReferrers)] {
		reader.Watch(r.Key())
		names = append(names, r.Kind.Kind+" "+r.GetName())
	}
	list := strings.Join(names, ", ")
	if more := len(referrers) - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return "Waiting for what refers to it to be deleted first: " + list + ".", nil
}

// followReferences adds to seen all that an object refers to, however indirectly.
func (h *handler) followReferences(ctx context.Context, obj resource.Managed, seen map[kind.Referent]bool) error {
	for _, referent := range kind.References(ctx, obj) {
		if seen[referent] {
			continue
		}
		seen[referent] = true
		next, _ := reflect.New(referent.Type.Elem()).Interface().(resource.Managed)
		if !h.Serves(next) {
			continue
		}
		err := h.Cached.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: referent.Name}, next)
		if err == nil {
			err = h.followReferences(ctx, next, seen)
		}
		if client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "cannot follow the reference to %s", referent.Name)
		}
	}
	return nil
}
