package lifecycle

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An ObjectCache holds what this process remembers of each object of a kind. An
// entry never passes to a later object of the same name. The zero value is ready
// to use.
type ObjectCache[T any] struct {
	mu     sync.Mutex
	byName map[types.NamespacedName]*CacheEntry[T]
}

// For returns an object's entry, whose value is zero at first.
func (c *ObjectCache[T]) For(obj client.Object) *CacheEntry[T] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[types.NamespacedName]*CacheEntry[T]{}
	}
	name := client.ObjectKeyFromObject(obj)
	if entry := c.byName[name]; entry == nil || entry.uid != obj.GetUID() {
		c.forgetLocked(name)
		c.byName[name] = &CacheEntry[T]{uid: obj.GetUID()}
	}
	return c.byName[name]
}

// Forget drops the entry of whichever object has a name. An operation that still
// holds the entry may go on updating it, to no effect.
func (c *ObjectCache[T]) Forget(name types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgetLocked(name)
}

func (c *ObjectCache[T]) forgetLocked(name types.NamespacedName) {
	if entry := c.byName[name]; entry != nil {
		entry.forgotten.Store(true)
	}
	delete(c.byName, name)
}

// A CacheEntry is shared by one object's reconciles and operations.
type CacheEntry[T any] struct {
	uid   types.UID
	mu    sync.Mutex
	value T

	forgotten atomic.Bool
}

// Forgotten reports whether the entry has been dropped. Its name may have another by now, if
// the object has been created again, or has moved to another shard and back.
func (e *CacheEntry[T]) Forgotten() bool { return e.forgotten.Load() }

// Get returns a copy of the value.
func (e *CacheEntry[T]) Get() T {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.value
}

// Update changes the value.
func (e *CacheEntry[T]) Update(change func(*T)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.value)
}
