package shard

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxReads bounds how often a read is repeated for an object that keeps changing under it.
const maxReads = 3

// maxWatchAge is when a watch is ended and its answers are dropped. Otherwise those that
// nobody needs any more would pile up, since a Lookup is not told of that.
const maxWatchAge = 10 * time.Hour

// A Lookup reads objects of one kind that this shard's objects refer to, whichever shard
// they are in. It remembers each answer until a watch shows that it has changed, so an idle
// object causes no request. The watch begins with the first read, and keeps nothing itself.
type Lookup struct {
	Source
	// Lifetime ends the watch.
	Lifetime context.Context
	// Changed is called when an answer no longer holds: with the object as it is now, and as
	// it was read. It must not block.
	Changed func(client.Object)
	// Lost is called if the watch breaks or expires, so that any answer may be out of date.
	Lost func()
	// WatchWhole gives Changed whole objects, where it would get only their metadata.
	WatchWhole bool

	// starting is held while the watch is started.
	starting sync.Mutex

	mu sync.Mutex
	// answers is nil while there is no watch.
	answers *answers
}

// answers are what has been read since a watch began. An answer is added before its request is
// sent, and an event removes it, so no change in between is missed.
type answers struct {
	objects map[client.ObjectKey]*objectAnswer
	// selections are by namespace, and then by selector.
	selections map[string]map[string]*selectionAnswer
}

type objectAnswer struct {
	read   bool
	object client.Object // Nil if notFound is set.
	// notFound is the API server's error for an object that does not exist.
	notFound error
}

type selectionAnswer struct {
	selector labels.Selector
	// byName is nil until the answer has been read.
	byName map[string]metav1.Object
}

// Get returns an object, which the caller must not change.
func (l *Lookup) Get(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	for reads := 1; ; reads++ {
		all, err := l.watched(ctx)
		if err != nil {
			return nil, err
		}
		l.mu.Lock()
		if all.objects[key] == nil {
			all.objects[key] = &objectAnswer{}
		}
		answer := all.objects[key]
		known := *answer
		l.mu.Unlock()
		if known.read {
			return known.object, known.notFound
		}

		object, _ := l.Object.DeepCopyObject().(client.Object)
		switch err := l.Client.Get(ctx, key, object); {
		case client.IgnoreNotFound(err) != nil:
			return nil, errors.WithStack(err)
		case err != nil:
			known = objectAnswer{read: true, notFound: err}
		default:
			object.SetManagedFields(nil)
			known = objectAnswer{read: true, object: object}
		}
		l.mu.Lock()
		*answer = known
		current := all.objects[key] == answer
		l.mu.Unlock()
		if current || reads == maxReads {
			return known.object, known.notFound
		}
	}
}

// Select returns the metadata of a namespace's objects that have some labels. Only their
// names, UIDs and owners are kept up to date.
func (l *Lookup) Select(ctx context.Context, namespace string, matching labels.Set) ([]metav1.Object, error) {
	all, err := l.watched(ctx)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	if all.selections[namespace] == nil {
		all.selections[namespace] = map[string]*selectionAnswer{}
	}
	answer := all.selections[namespace][matching.String()]
	if answer == nil {
		answer = &selectionAnswer{selector: matching.AsSelectorPreValidated()}
		all.selections[namespace][matching.String()] = answer
	}
	byName := answer.byName
	l.mu.Unlock()

	if byName == nil {
		list := l.newMetadataList()
		if err := l.Client.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels(matching)); err != nil {
			return nil, errors.WithStack(err)
		}
		byName = make(map[string]metav1.Object, len(list.Items))
		for _, item := range list.Items {
			byName[item.Name] = &metav1.ObjectMeta{Namespace: namespace, Name: item.Name, UID: item.UID, OwnerReferences: item.OwnerReferences}
		}
		l.mu.Lock()
		if answer.byName == nil { // Events have been compared with a list that was stored meanwhile, and not with this one.
			answer.byName = byName
		}
		byName = answer.byName
		l.mu.Unlock()
	}
	found := make([]metav1.Object, 0, len(byName))
	for _, object := range byName {
		found = append(found, object)
	}
	return found, nil
}

// watched returns the answers of the current watch, which it starts if there is none.
func (l *Lookup) watched(ctx context.Context) (*answers, error) {
	l.starting.Lock()
	defer l.starting.Unlock()
	l.mu.Lock()
	all := l.answers
	l.mu.Unlock()
	if all != nil {
		return all, nil
	}

	watching, stop := context.WithTimeout(l.Lifetime, maxWatchAge)
	var watches []watch.Interface
	for _, namespace := range l.namespaces() {
		events, err := l.watch(ctx, watching, namespace)
		if err != nil {
			stop()
			return nil, errors.Wrapf(err, "cannot watch the %s objects of other shards", l.GVK.Kind)
		}
		watches = append(watches, events)
	}
	all = &answers{objects: map[client.ObjectKey]*objectAnswer{}, selections: map[string]map[string]*selectionAnswer{}}
	l.mu.Lock()
	l.answers = all
	l.mu.Unlock()

	end := sync.OnceFunc(func() {
		stop()
		l.mu.Lock()
		l.answers = nil
		l.mu.Unlock()
		if l.Lifetime.Err() == nil {
			l.Lost()
		}
	})
	for _, events := range watches {
		go func() {
			defer end()
			l.follow(events, all)
		}()
	}
	return all, nil
}

// watch returns the changes from now on, until watching ends.
func (l *Lookup) watch(ctx, watching context.Context, namespace string) (watch.Interface, error) {
	now := l.newMetadataList()
	if err := l.Client.List(ctx, now, client.InNamespace(namespace), client.Limit(1)); err != nil {
		return nil, errors.WithStack(err)
	}
	newList := func() client.ObjectList { return l.newMetadataList() }
	if l.WatchWhole {
		newList = l.NewList
	}
	events, err := watchtools.NewRetryWatcherWithContext(watching, now.ResourceVersion, l.listWatch(namespace, newList))
	return events, errors.WithStack(err)
}

func (l *Lookup) follow(events watch.Interface, all *answers) {
	defer events.Stop()
	for event := range events.ResultChan() {
		object, ok := event.Object.(client.Object)
		if !ok || event.Type == watch.Bookmark {
			continue
		}
		l.mu.Lock()
		changed := all.forget(object, event.Type == watch.Deleted)
		l.mu.Unlock()
		for _, version := range changed {
			l.Changed(version)
		}
	}
}

// forget removes the answers that a change to an object bears on. If there were any, it
// returns the object, and the version of it that was read.
func (a *answers) forget(object client.Object, deleted bool) (versions []client.Object) {
	key, concerned := client.ObjectKeyFromObject(object), false
	if answer := a.objects[key]; answer != nil {
		concerned = true
		delete(a.objects, key)
		if answer.object != nil {
			versions = append(versions, answer.object)
		}
	}
	for selector, answer := range a.selections[key.Namespace] {
		if !answer.holdsAfter(object, deleted) {
			concerned = true
			delete(a.selections[key.Namespace], selector)
		}
	}
	if concerned {
		versions = append(versions, object)
	}
	return versions
}

func (s *selectionAnswer) holdsAfter(object client.Object, deleted bool) bool {
	was, matches := s.byName[object.GetName()], !deleted && s.selector.Matches(labels.Set(object.GetLabels()))
	switch {
	case s.byName == nil: // Its request is under way, and may or may not see the change.
		return false
	case was == nil:
		return !matches
	}
	return matches && was.GetUID() == object.GetUID() && reflect.DeepEqual(was.GetOwnerReferences(), object.GetOwnerReferences())
}
