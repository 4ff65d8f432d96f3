package policies

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/policy"
)

const readTimeout = 20 * time.Second

var errNoCRD = errors.New("the CRD policies." + v1alpha1.Group + " is missing or is being deleted: install or activate it")

// A crd says what is known of the CRD of Policies.
type crd interface {
	presence() lifecycle.Presence
	terminating(ctx context.Context) (bool, error)
}

// A waker requeues managed resources.
type waker interface {
	Wake(key async.Key)
	WakeMatching(ctx context.Context, matches func(client.Object) bool)
}

// A catalog holds the result of the latest list of Policies. Its watch only says when to
// list again. An informer would not do: it hides its failures, and could disagree with
// Live for ever.
type catalog struct {
	client client.Client
	watch  func(ctx context.Context, resourceVersion string) (watch.Interface, error)
	crd    crd
	waker  waker
	log    logr.Logger

	// leavesStatus is true in a named shard. Two releases may disagree about a Policy during an
	// upgrade, and would each keep correcting the other's condition.
	leavesStatus bool

	// firstRead is closed when the first list has ended, in whatever way.
	firstRead chan struct{}
	retry     signal

	// upToDate is true while a new Policy could not go unnoticed: the watch is open, or
	// Policies are not available to this controller at all.
	upToDate atomic.Bool

	// reading is held for a whole read, so that views follow each other in order. It also
	// guards marker.
	reading    chan struct{}
	readsBegun atomic.Uint64
	marker     marker

	mu   sync.Mutex
	view *view

	// held has the objects that were told that Policies cannot be read.
	held map[async.Key]struct{}
}

// A view is the result of one read. It is never changed.
type view struct {
	// number counts reads, from 1.
	number uint64

	// objects and compiled are parallel. After a failure that holds changes, they are those
	// of the last success.
	objects         []v1alpha1.Policy
	compiled        []*policy.Policy
	resourceVersion string

	// err says why the list failed. problem is not empty if changes are held for that.
	err     error
	problem string

	// seen is true if this install has ever had a Policy, and unrecorded if the marker
	// that says so could not be written.
	seen, unrecorded bool
}

func newCatalog(c client.Client, namespace string, crd crd, waker waker, log logr.Logger) *catalog {
	notRead := errors.New("the controller has not read them yet")
	return &catalog{
		client: c, crd: crd, waker: waker, log: log, marker: marker{client: c, namespace: namespace, log: log},
		firstRead: make(chan struct{}), retry: newSignal(), reading: make(chan struct{}, 1),
		view: &view{err: notRead, problem: cannotRead(notRead)}, held: map[async.Key]struct{}{},
	}
}

func cannotRead(err error) string {
	return "Policies cannot be read, so changes are held: " + err.Error() + "."
}

// For implements lifecycle.PolicySource.
func (c *catalog) For(object client.Object) policy.Set {
	c.mu.Lock()
	v := c.view
	if v.problem != "" {
		c.held[keyOf(object)] = struct{}{}
	}
	c.mu.Unlock()
	if v.problem != "" {
		return policy.Unreadable(v.problem)
	}
	return policy.Match(v.compiled, object.GetNamespace(), object.GetLabels())
}

// Live implements lifecycle.PolicySource.
func (c *catalog) Live(ctx context.Context, object client.Object) policy.Set {
	// upToDate is read first, because it is set only after the view that it speaks of.
	upToDate := c.upToDate.Load()
	before := c.current()
	if upToDate && !before.seen {
		return c.For(object)
	}
	after, err := c.refresh(ctx)
	if err != nil {
		return policy.Unreadable(cannotRead(err))
	}
	if (before.err == nil) != (after.err == nil) {
		c.retry.signal() // The watch must give way to retries, or the other way round.
	}
	return c.For(object)
}

func (c *catalog) current() *view {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.view
}

// refresh returns the result of a read that began after the call. Callers that wait at the
// same time share one. It fails only if ctx ends.
func (c *catalog) refresh(ctx context.Context) (*view, error) {
	begun := c.readsBegun.Load()
	select {
	case <-ctx.Done():
		return nil, errors.WithStack(ctx.Err())
	case c.reading <- struct{}{}:
	}
	defer func() { <-c.reading }()
	before := c.current()
	if before.number > begun {
		return before, nil
	}
	number := c.readsBegun.Add(1)
	after := c.read(ctx, before)
	if ctx.Err() != nil { // One caller's cancellation says nothing about the Policies.
		return nil, errors.WithStack(ctx.Err())
	}
	after.number = number
	// The requeues must not end with the caller.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cacheTimeout)
	defer cancel()
	c.publish(ctx, before, after)
	return after, nil
}

func (c *catalog) read(ctx context.Context, before *view) *view {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list, err := c.list(ctx, before)
	switch {
	case len(list.Items) > 0:
		c.marker.set(ctx)
	case err != nil || before.number == 0:
		c.marker.load(ctx)
	}
	v := &view{err: err, seen: c.marker.state != markerAbsent, unrecorded: c.marker.state == markerUnwritten}
	switch {
	case err == nil:
		v.objects, v.resourceVersion = list.Items, list.ResourceVersion
		for i := range v.objects {
			v.compiled = append(v.compiled, before.compile(&v.objects[i]))
		}
	case !v.seen && (unavailable(err) || before.problem == ""):
		// An install that is known to use no Policies does not depend on reading them.
	default:
		v.objects, v.compiled, v.problem = before.objects, before.compiled, cannotRead(err)+c.marker.explain()
	}
	return v
}

// list lists the Policies. It may return some together with an error.
func (c *catalog) list(ctx context.Context, before *view) (*v1alpha1.PolicyList, error) {
	list := &v1alpha1.PolicyList{}
	if c.crd.presence() == lifecycle.Absent {
		return list, errNoCRD
	}
	if err := c.client.List(ctx, list); meta.IsNoMatchError(err) || kerrors.IsNotFound(err) {
		return list, errNoCRD
	} else if err != nil {
		return list, errors.WithStack(err)
	}
	lost := slices.ContainsFunc(before.objects, func(old v1alpha1.Policy) bool {
		return !slices.ContainsFunc(list.Items, func(p v1alpha1.Policy) bool { return p.UID == old.UID })
	})
	if before.err == nil && !lost {
		return list, nil
	}
	// The API server deletes a CRD's objects before the CRD, and lists succeed meanwhile.
	// That is no decision to do without those Policies.
	terminating, err := c.crd.terminating(ctx)
	if terminating {
		return list, errNoCRD
	}
	return list, err
}

// unavailable reports whether an error is that of an install which lacks the kind, or the
// right to read it.
func unavailable(err error) bool { return errors.Is(err, errNoCRD) || kerrors.IsForbidden(err) }

// compile reuses the view's compiled form of a Policy whose spec has not changed.
func (v *view) compile(p *v1alpha1.Policy) *policy.Policy {
	for i := range v.objects {
		if v.objects[i].UID == p.UID && v.objects[i].Generation == p.Generation {
			return v.compiled[i]
		}
	}
	return policy.Compile(p)
}

// publish makes a view the current one, and requeues the objects for which that matters.
func (c *catalog) publish(ctx context.Context, before, after *view) {
	var released map[async.Key]struct{}
	c.mu.Lock()
	c.view = after
	if after.problem == "" && len(c.held) > 0 {
		released, c.held = c.held, map[async.Key]struct{}{}
	}
	c.mu.Unlock()
	if before.number == 0 {
		close(c.firstRead)
	}

	changed := slices.Concat(without(before.compiled, after.compiled), without(after.compiled, before.compiled))
	switch {
	case after.problem != "" && (before.problem == "" || before.number == 0):
		c.log.Error(after.err, "Cannot read Policies, so changes are held")
		changed = before.compiled // Plans that wait for one of them must show the new cause.
	case after.problem == "" && before.problem != "" && before.number > 0:
		c.log.Info("Changes are no longer held for want of Policies.")
	}
	for key := range released {
		c.waker.Wake(key)
	}
	if len(changed) > 0 {
		c.waker.WakeMatching(ctx, func(o client.Object) bool { return !policy.Match(changed, o.GetNamespace(), o.GetLabels()).Empty() })
	}
}

func without(all, some []*policy.Policy) []*policy.Policy {
	return slices.DeleteFunc(slices.Clone(all), func(p *policy.Policy) bool { return slices.Contains(some, p) })
}
