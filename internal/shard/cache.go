package shard

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

// NewInformer is for controller-runtime's cache.Options. Its informers of managed resources
// and of their ProviderConfigUsages see only the shard's own. Options.ByObject cannot do
// that, because a TerraformProvider adds kinds after the cache has been made.
//
// To such an informer, an object that moves to another shard looks deleted.
func (n Name) NewInformer(all cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	if !isDivided(example) {
		return cache.NewSharedIndexInformer(all, example, resync, indexers)
	}
	source := cache.ToListerWatcherWithContext(all)
	own := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = n.Selector()
			return source.ListWithContext(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = n.Selector()
			return source.WatchWithContext(ctx, options)
		},
	}
	return cache.NewSharedIndexInformer(own, example, resync, indexers)
}

// isDivided reports whether each object of a kind belongs to one shard.
func isDivided(example runtime.Object) bool {
	switch example.(type) {
	case *v1alpha1.Workspace, *v1alpha1.ProviderConfigUsage:
		return true
	}
	return strings.HasSuffix(example.GetObjectKind().GroupVersionKind().Group, "."+v1alpha1.Group)
}
