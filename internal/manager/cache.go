package manager

import (
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// shareFields returns a copy of a JSON object whose strings are shared with other such copies.
// Objects of one kind have the same field names and mostly the same conditions, and the
// decoder gives each object its own copy of them all.
func shareFields(fields map[string]any) map[string]any {
	shared := make(map[string]any, len(fields))
	for name, value := range fields {
		shared[unique.Make(name).Value()] = shareValue(value)
	}
	return shared
}

func shareValue(value any) any {
	switch typed := value.(type) {
	case string:
		return unique.Make(value).Value() // As an interface, which is an allocation of its own.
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
