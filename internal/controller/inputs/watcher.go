// Package inputs reads what a resource refers to (Secrets, ConfigMaps and its
// ProviderConfig), and wakes the resource when any of it changes.
package inputs

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/terraplane/provider-terraplane/internal/async"
)

const (
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
)

// A Watcher remembers which objects each resource has read.
type Watcher struct {
	wake func(async.Key)

	mu      sync.Mutex
	readers map[async.Key]map[async.Key]bool // From an input to the resources that read it.
	read    map[async.Key][]async.Key        // From a resource to its inputs.
	stale   map[async.Key]bool               // The resources with an input that may have changed.

	// unwatched holds the kinds whose watch is not running.
	unwatched map[string]bool
}

// NewWatcher returns a Watcher that calls wake for each resource whose inputs
// have changed.
func NewWatcher(wake func(async.Key)) *Watcher {
	return &Watcher{
		wake: wake, readers: map[async.Key]map[async.Key]bool{}, read: map[async.Key][]async.Key{}, stale: map[async.Key]bool{},
		unwatched: map[string]bool{kindSecret: true, kindConfigMap: true},
	}
}

func (w *Watcher) add(reader, object async.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.readers[object] == nil {
		w.readers[object] = map[async.Key]bool{}
	}
	if !w.readers[object][reader] {
		w.readers[object][reader], w.read[reader] = true, append(w.read[reader], object)
	}
}

// Unchanged reports whether all that a resource has read since its last Forget is still
// the same, as far as the watches have shown.
func (w *Watcher) Unchanged(reader async.Key) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.unwatched) == 0 && len(w.read[reader]) > 0 && !w.stale[reader]
}

func (w *Watcher) markStale(reader async.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stale[reader] = true
}

// Forget stops watching the inputs of a resource.
func (w *Watcher) Forget(reader async.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, object := range w.read[reader] {
		delete(w.readers[object], reader)
		if len(w.readers[object]) == 0 {
			delete(w.readers, object)
		}
	}
	delete(w.read, reader)
	delete(w.stale, reader)
}

// Changed wakes the readers of an object.
func (w *Watcher) Changed(object async.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wakeReaders(object)
}

// ChangedKinds wakes the readers of all objects of some kinds.
func (w *Watcher) ChangedKinds(matches func(kind string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wakeReadersOfKinds(matches)
}

func (w *Watcher) wakeReadersOfKinds(matches func(kind string) bool) {
	for object := range w.readers {
		if matches(object.Kind) {
			w.wakeReaders(object)
		}
	}
}

func (w *Watcher) wakeReaders(object async.Key) {
	for reader := range w.readers[object] {
		w.stale[reader] = true
		w.wake(reader)
	}
}

// watchBegan wakes all readers of a kind, since any object may have changed before.
func (w *Watcher) watchBegan(kind string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.unwatched, kind)
	w.wakeReadersOfKinds(func(read string) bool { return read == kind })
}

func (w *Watcher) watchEnded(kind string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unwatched[kind] = true
}

// Run watches Secrets and ConfigMaps until ctx ends. It watches only their
// metadata and caches nothing, so memory does not depend on how many a cluster
// has.
func (w *Watcher) Run(ctx context.Context, c metadata.Interface, log logr.Logger) {
	var wg sync.WaitGroup
	for kind, resource := range map[string]string{kindSecret: "secrets", kindConfigMap: "configmaps"} {
		wg.Go(func() {
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				if err := w.watchKind(ctx, kind, c.Resource(corev1.SchemeGroupVersion.WithResource(resource))); err != nil && ctx.Err() == nil {
					log.Error(err, "Cannot watch inputs", "kind", kind)
				}
			}, 2*time.Second)
		})
	}
	wg.Wait()
}

func (w *Watcher) watchKind(ctx context.Context, kind string, c metadata.ResourceInterface) error {
	now, err := c.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return errors.Wrap(err, "cannot list")
	}
	events, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: c.Watch})
	if err != nil {
		return errors.Wrap(err, "cannot watch")
	}
	defer events.Stop()
	w.watchBegan(kind)
	defer w.watchEnded(kind)
	for event := range events.ResultChan() {
		if object, ok := event.Object.(*metav1.PartialObjectMetadata); ok && event.Type != watch.Bookmark {
			w.Changed(objectKey(kind, object.Namespace, object.Name))
		}
	}
	return nil
}
