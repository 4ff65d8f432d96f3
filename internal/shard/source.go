package shard

import (
	"context"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Source says how to read one kind of managed resource from the API server, in all shards.
type Source struct {
	Client client.WithWatch
	// Namespaces are those of --watch-namespace. Empty means all.
	Namespaces []string

	GVK schema.GroupVersionKind
	// Object is an empty object of the type that the kind is read as, and NewList returns a
	// list of those.
	Object  client.Object
	NewList func() client.ObjectList
}

func (s Source) namespaces() []string {
	if len(s.Namespaces) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return s.Namespaces
}

func (s Source) newMetadataList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(s.GVK.GroupVersion().WithKind(s.GVK.Kind + "List"))
	return list
}

func (s Source) listWatch(namespace string, newList func() client.ObjectList) *cache.ListWatch {
	options := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: namespace, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			list := newList()
			return list, errors.WithStack(s.Client.List(ctx, list, options(raw)))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			events, err := s.Client.Watch(ctx, newList(), options(raw))
			return events, errors.WithStack(err)
		},
	}
}
