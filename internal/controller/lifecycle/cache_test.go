package lifecycle

import (
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func objectWith(name string, uid types.UID) client.Object {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name, UID: uid}}
}

func increment(n *int) { *n++ }

func TestAnObjectsCacheEntryIsShared(t *testing.T) {
	var cache ObjectCache[int]
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() { cache.For(objectWith("a", "1")).Update(increment) })
	}
	all.Wait()
	equal(t, "the object's value", cache.For(objectWith("a", "1")).Get(), 20)
	equal(t, "another object's value", cache.For(objectWith("b", "2")).Get(), 0)
}

func TestALateUpdateDoesNotReachALaterObject(t *testing.T) {
	var cache ObjectCache[int]
	earlier, later := cache.For(objectWith("a", "1")), objectWith("a", "2")
	earlier.Update(increment)
	equal(t, "the later object's value", cache.For(later).Get(), 0)
	earlier.Update(increment)
	equal(t, "its value after the late update", cache.For(later).Get(), 0)
	equal(t, "the earlier object's entry is forgotten", earlier.Forgotten(), true)
}

func TestALateUpdateDoesNotReviveAForgottenEntry(t *testing.T) {
	var cache ObjectCache[int]
	obj := objectWith("a", "1")
	entry := cache.For(obj)
	cache.Forget(client.ObjectKeyFromObject(obj))
	entry.Update(increment)
	equal(t, "the old and the new entry are forgotten", []bool{entry.Forgotten(), cache.For(obj).Forgotten()}, []bool{true, false})
	equal(t, "the value", cache.For(obj).Get(), 0)
}
