package shard

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// DefaultIndexIdle is longer than the backoff of a deletion that waits, so that its
	// reconciles share one list.
	DefaultIndexIdle = 2 * time.Minute

	indexFillTimeout  = 30 * time.Second
	indexFillInterval = 10 * time.Millisecond
)

// An Index finds objects of one kind in all shards, by what the API server cannot select by,
// such as what they refer to. It keeps only their names and the values that they are found by,
// and only while it is in use. So a thousand deletions share one list, and an idle shard holds
// nothing.
//
// It covers this shard's objects too. Otherwise one that moves could be in neither the Index
// nor the cache for a moment.
type Index struct {
	Source
	// Lifetime ends the watch.
	Lifetime context.Context
	// Indexes give an object's values, by the name of the index.
	Indexes map[string]client.IndexerFunc
	// Idle is how long the names are kept after their last use.
	Idle time.Duration

	mu sync.Mutex
	// informers has one for each namespace of the Source, or is nil.
	informers []cache.SharedIndexInformer
	lastUsed  time.Time
}

// An indexEntry is what an Index keeps of an object.
type indexEntry struct {
	metav1.ObjectMeta
	values []string
}

const byValue = "value"

func indexValue(index, value string) string { return index + "\x00" + value }

// Prepare begins to fill the Index, so that several can be filled at once.
func (x *Index) Prepare() { x.use() }

// Find returns the names of the objects that have a value in an index.
func (x *Index) Find(ctx context.Context, index, value string) ([]client.ObjectKey, error) {
	var keys []client.ObjectKey
	for _, informer := range x.use() {
		if !informer.HasSynced() {
			err := wait.PollUntilContextTimeout(ctx, indexFillInterval, indexFillTimeout, false, func(context.Context) (bool, error) {
				return informer.HasSynced(), x.Lifetime.Err()
			})
			if err != nil {
				return nil, errors.Wrapf(err, "cannot list the %s objects of other shards", x.GVK.Kind)
			}
		}
		entries, err := informer.GetIndexer().ByIndex(byValue, indexValue(index, value))
		if err != nil {
			return nil, errors.WithStack(err)
		}
		for _, found := range entries {
			if entry, ok := found.(*indexEntry); ok {
				keys = append(keys, client.ObjectKey{Namespace: entry.Namespace, Name: entry.Name})
			}
		}
	}
	return keys, nil
}

// use returns the informers, which it starts if they are not running.
func (x *Index) use() []cache.SharedIndexInformer {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.lastUsed = time.Now()
	if x.informers != nil {
		return x.informers
	}
	ctx, stop := context.WithCancel(x.Lifetime)
	for _, namespace := range x.namespaces() {
		informer := cache.NewSharedIndexInformer(x.listWatch(namespace, x.NewList), x.Object, 0, cache.Indexers{byValue: valuesOf})
		_ = informer.SetTransform(x.toEntry) // It fails only once the informer has started.
		x.informers = append(x.informers, informer)
		go informer.RunWithContext(ctx)
	}
	go func() {
		defer stop()
		_ = wait.PollUntilContextCancel(ctx, x.Idle/4, false, func(context.Context) (bool, error) { return x.dropIfIdle(), nil }) // It fails only when ctx ends.
	}()
	return x.informers
}

func (x *Index) dropIfIdle() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	idle := time.Since(x.lastUsed) > x.Idle
	if idle {
		x.informers = nil
	}
	return idle
}

// toEntry may be given its own result.
func (x *Index) toEntry(received any) (any, error) {
	object, ok := received.(client.Object)
	if !ok {
		return received, nil
	}
	entry := &indexEntry{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), ResourceVersion: object.GetResourceVersion()}}
	for index, valuesIn := range x.Indexes {
		for _, value := range valuesIn(object) {
			entry.values = append(entry.values, indexValue(index, value))
		}
	}
	return entry, nil
}

func valuesOf(stored any) ([]string, error) {
	if entry, ok := stored.(*indexEntry); ok {
		return entry.values, nil
	}
	return nil, nil
}
