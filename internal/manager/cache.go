package manager

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

func cacheOptions(o Options) cache.Options {
	options := cache.Options{DefaultTransform: compact, NewInformer: o.Shard.NewInformer}
	if len(o.WatchNamespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range o.WatchNamespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

// compact returns the form of an object that is cached.
func compact(received any) (any, error) {
	object, err := cache.TransformStripManagedFields()(received)
	if u, ok := object.(*unstructured.Unstructured); ok {
		return &unstructured.Unstructured{Object: shareFields(u.Object)}, err
	}
	return object, err
}

// Objects of one kind have the same field names and mostly the same conditions, and the
// decoder gives each object its own copy of them all. Cached objects share the copy in
// recentStrings. Names, UIDs and times pass through it and are soon dropped.
var recentStrings = lru.New(4096)

const longestSharedString = 128

// shareFields returns a copy of a JSON object whose strings are shared with other such copies.
func shareFields(fields map[string]any) map[string]any {
	shared := make(map[string]any, len(fields))
	for name, value := range fields {
		name, _ = shareValue(name).(string)
		shared[name] = shareValue(value)
	}
	return shared
}

func shareValue(value any) any {
	switch typed := value.(type) {
	case string:
		if shared, found := recentStrings.Get(value); found {
			return shared
		}
		if len(typed) <= longestSharedString {
			recentStrings.Add(value, value)
		}
	case map[string]any:
		return shareFields(typed)
	case []any:
		shared := make([]any, len(typed))
		for i, element := range typed {
			shared[i] = shareValue(element)
		}
		return shared
	}
	return value
}
