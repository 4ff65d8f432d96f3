package shard

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/terraplane/provider-terraplane/internal/devenv/testenv"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

func TestOwnsAgreesWithTheSelector(t *testing.T) {
	for _, name := range []Name{Default, "a"} {
		selector, err := labels.Parse(name.Selector())
		expect.NoError(t, err)
		for _, set := range []labels.Set{nil, {"other": "a"}, {Label: ""}, {Label: "a"}, {Label: "b"}} {
			expect.Equal(t, name.Selector()+" of "+set.String(), name.Owns(&metav1.ObjectMeta{Labels: set}), selector.Matches(set))
		}
	}
}

// A fixture lets ConfigMaps stand for managed resources, and counts the requests for them.
type fixture struct {
	t      *testing.T
	admin  client.WithWatch
	source Source

	requests atomic.Int32
	mu       sync.Mutex
	watches  []context.Context
	expire   []func()
}

const namespace = "default"

func newFixture(t *testing.T, admin client.WithWatch) *fixture {
	f := &fixture{t: t, admin: admin}
	f.source = Source{
		Namespaces: []string{namespace, "kube-public"}, GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		Object: &corev1.ConfigMap{}, NewList: func() client.ObjectList { return &corev1.ConfigMapList{} },
		Client: interceptor.NewClient(admin, interceptor.Funcs{
			Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
				f.requests.Add(1)
				return c.Get(ctx, key, obj, options...)
			},
			List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
				f.requests.Add(1)
				return c.List(ctx, list, options...)
			},
			Watch: f.watch,
		}),
	}
	return f
}

// watch returns a watch that the test can end as the API server does when its history has run out.
func (f *fixture) watch(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	events, err := c.Watch(ctx, list, options...)
	if err != nil {
		return nil, err
	}
	var expired atomic.Bool
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watches, f.expire = append(f.watches, ctx), append(f.expire, func() { expired.Store(true) })
	return watch.Filter(events, func(e watch.Event) (watch.Event, bool) {
		if expired.Load() {
			e = watch.Event{Type: watch.Error, Object: &kerrors.NewResourceExpired("too old").ErrStatus}
		}
		return e, true
	}), nil
}

func (f *fixture) openWatches() (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, ctx := range f.watches {
		if ctx.Err() == nil {
			n++
		}
	}
	return n
}

func (f *fixture) put(name, team, value string) {
	f.t.Helper()
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels.Set{"team": team}}, Data: map[string]string{"value": value}}
	err := f.admin.Update(f.t.Context(), object)
	if kerrors.IsNotFound(err) {
		err = f.admin.Create(f.t.Context(), object)
	}
	expect.NoError(f.t, err)
}

func (f *fixture) eventually(what string, done func() bool) {
	f.t.Helper()
	if wait.PollUntilContextTimeout(f.t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		f.t.Fatal("timed out waiting for " + what)
	}
}

func (f *fixture) wantNoRequest(during func()) {
	f.t.Helper()
	before := f.requests.Load()
	during()
	expect.Equal(f.t, "the requests", f.requests.Load()-before, 0)
}

func TestReadingOtherShards(t *testing.T) {
	admin, err := client.NewWithWatch(testenv.ControlPlane(t, testenv.Options{}).Config(), client.Options{})
	expect.NoError(t, err)
	t.Run("a Lookup asks again only after a change", func(t *testing.T) { testLookup(t, newFixture(t, admin)) })
	t.Run("an Index lasts while it is used", func(t *testing.T) { testIndex(t, newFixture(t, admin)) })
	t.Run("a Registry follows the shards", func(t *testing.T) { testRegistry(t, newFixture(t, admin)) })
}

func testLookup(t *testing.T, f *fixture) {
	changed, lost := make(chan string, 100), make(chan string, 1)
	l := &Lookup{Source: f.source, Lifetime: t.Context(), Changed: func(o client.Object) { changed <- o.GetName() }, Lost: func() { lost <- "" }}
	get := func() string {
		found, err := l.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "target"})
		if kerrors.IsNotFound(err) {
			return "missing"
		}
		expect.NoError(t, err)
		return found.(*corev1.ConfigMap).Data["value"]
	}
	selected := func() (names []string) {
		found, err := l.Select(t.Context(), namespace, labels.Set{"team": "a"})
		expect.NoError(t, err)
		for _, o := range found {
			names = append(names, o.GetName())
		}
		return slices.Sorted(slices.Values(names))
	}
	next := func(events chan string) string {
		f.eventually("a call", func() bool { return len(events) > 0 })
		return <-events
	}

	expect.Equal(t, "the object", get(), "missing")
	expect.Equal(t, "the selection", selected(), nil)
	f.wantNoRequest(func() { get(); selected() })

	f.put("unrelated", "b", "")
	f.put("target", "a", "first")
	expect.Equal(t, "the first change that matters", next(changed), "target")
	expect.Equal(t, "the object", get(), "first")
	expect.Equal(t, "the selection", selected(), []string{"target"})

	f.put("target", "a", "second")
	expect.Equal(t, "the calls for the old and the new version", []string{next(changed), next(changed)}, []string{"target", "target"})
	f.wantNoRequest(func() { selected() })
	expect.Equal(t, "the object", get(), "second")

	f.put("unrelated", "a", "")
	expect.Equal(t, "the change", next(changed), "unrelated")
	expect.Equal(t, "the selection", selected(), []string{"target", "unrelated"})

	f.mu.Lock()
	for _, expire := range f.expire {
		expire()
	}
	f.mu.Unlock()
	f.put("target", "b", "missed")
	next(lost)
	expect.Equal(t, "the object after the watch broke", get(), "missed")
	expect.Equal(t, "the selection after the watch broke", selected(), []string{"unrelated"})
}

func testIndex(t *testing.T, f *fixture) {
	x := &Index{Source: f.source, Lifetime: t.Context(), Idle: 2 * time.Second, Indexes: map[string]client.IndexerFunc{
		"value": func(o client.Object) []string { return []string{o.(*corev1.ConfigMap).Data["value"]} },
	}}
	find := func() []client.ObjectKey {
		keys, err := x.Find(t.Context(), "value", "wanted")
		expect.NoError(t, err)
		return keys
	}
	f.put("referrer", "", "wanted")
	expect.Equal(t, "the watches before the first use", f.openWatches(), 0)
	expect.Equal(t, "the objects", find(), []client.ObjectKey{{Namespace: namespace, Name: "referrer"}})
	f.put("referrer", "", "other")
	f.wantNoRequest(func() { f.eventually("the change", func() bool { return len(find()) == 0 }) })

	f.eventually("the watches to end", func() bool { return f.openWatches() == 0 })
	f.put("referrer", "", "wanted")
	expect.Equal(t, "the objects after a pause", len(find()), 1)
}

func testRegistry(t *testing.T, f *fixture) {
	var changes atomic.Int32
	start := func(name Name, changed func()) *Registry {
		r := NewRegistry(f.source.Client, namespace, name, logr.Discard(), changed)
		go func() { _ = r.Start(t.Context()) }()
		return r
	}
	inUse := func(r *Registry) bool {
		answer, err := r.InUse(t.Context())
		expect.NoError(t, err)
		return answer
	}
	others := func(r *Registry) []Name {
		r.Refresh()
		names, err := r.Others(t.Context())
		expect.NoError(t, err)
		return names
	}
	first := start(Default, func() { changes.Add(1) })
	expect.Equal(t, "shards are in use", inUse(first), false)

	first.NoteMove()
	expect.Equal(t, "shards are in use after a move", inUse(first), true)
	f.eventually("those who asked to be told", func() bool { return changes.Load() == 1 })
	expect.Equal(t, "shards are in use after a restart", inUse(start(Default, func() {})), true)

	a := start("a", func() {})
	start("b", func() {})
	f.eventually("both shards", func() bool { return slices.Equal(others(first), []Name{"a", "b"}) })
	f.eventually("the others of a", func() bool { return slices.Equal(others(a), []Name{Default, "b"}) })
}
