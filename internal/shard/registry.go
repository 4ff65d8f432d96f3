package shard

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RegistryName is the ConfigMap, in the controller's namespace, that has a key for each shard.
const RegistryName = "terraplane-shards"

const registryRetryPause = 2 * time.Second

// A Registry says whether an install has shards, and which. While it has none, its one
// deployment takes its cache for the whole cluster, and reads no object of another shard.
// A nil Registry is that of such an install.
type Registry struct {
	client  client.Client
	key     client.ObjectKey
	self    Name
	log     logr.Logger
	changed func()
	stale   chan struct{}

	// reading is held for a whole read, so that an older answer cannot replace a newer one.
	reading sync.Mutex

	mu sync.Mutex
	// known is nil until the first read.
	known *registered
	// required is true if this process knows that the ConfigMap must exist.
	required bool
}

type registered struct {
	exists bool
	names  []string
}

// NewRegistry returns a Registry that calls changed when an answer that it has given no
// longer holds. c must not read from a cache.
func NewRegistry(c client.Client, namespace string, self Name, log logr.Logger, changed func()) *Registry {
	return &Registry{
		client: c, key: client.ObjectKey{Namespace: namespace, Name: RegistryName}, self: self, log: log, changed: changed,
		stale: make(chan struct{}, 1), required: self != Default,
	}
}

// InUse reports whether managed resources may exist that this deployment does not cache.
func (r *Registry) InUse(ctx context.Context) (bool, error) {
	if r == nil {
		return false, nil
	}
	if _, required := r.state(); required {
		return true, nil
	}
	now, err := r.get(ctx)
	return now.exists, err
}

// Others returns the other shards that have ever started.
func (r *Registry) Others(ctx context.Context) ([]Name, error) {
	if r == nil {
		return nil, nil
	}
	now, err := r.get(ctx)
	all := []Name{Default}
	for _, name := range now.names {
		all = append(all, Name(name))
	}
	return slices.DeleteFunc(all, func(n Name) bool { return n == r.self }), err
}

// NoteMove records that an object has left this shard. The install then has shards, even if
// the object's new one has never started.
func (r *Registry) NoteMove() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.required {
		r.required = true
		r.Refresh()
	}
}

// Refresh says that the ConfigMap may have changed. It does not block.
func (r *Registry) Refresh() {
	select {
	case r.stale <- struct{}{}:
	default:
	}
}

// Start keeps this shard registered, and follows each Refresh, until ctx ends.
func (r *Registry) Start(ctx context.Context) error {
	for {
		var retry <-chan time.Time
		if err := r.sync(ctx); err != nil && ctx.Err() == nil {
			r.log.Error(err, "Cannot keep the list of shards; trying again")
			retry = time.After(registryRetryPause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-r.stale:
		case <-retry:
		}
	}
}

func (r *Registry) state() (known *registered, required bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known, r.required
}

func (r *Registry) get(ctx context.Context) (registered, error) {
	if known, _ := r.state(); known != nil {
		return *known, nil
	}
	r.reading.Lock()
	defer r.reading.Unlock()
	if known, _ := r.state(); known != nil {
		return *known, nil
	}
	return r.read(ctx)
}

func (r *Registry) sync(ctx context.Context) error {
	r.reading.Lock()
	defer r.reading.Unlock()
	before, required := r.state()
	if required {
		if err := r.register(ctx); err != nil {
			return errors.Wrapf(err, "cannot write ConfigMap %s", r.key)
		}
	} else if before == nil {
		return nil // Nobody has asked yet.
	}
	now, err := r.read(ctx)
	if err == nil && before != nil && (now.exists != before.exists || !slices.Equal(now.names, before.names)) {
		r.changed()
	}
	return err
}

func (r *Registry) read(ctx context.Context) (registered, error) {
	list := &corev1.ConfigMap{}
	err := r.client.Get(ctx, r.key, list)
	if client.IgnoreNotFound(err) != nil {
		return registered{}, errors.Wrapf(err, "cannot read the list of shards in ConfigMap %s", r.key)
	}
	now := registered{exists: err == nil, names: slices.Sorted(maps.Keys(list.Data))}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known = &now
	return now, nil
}

// register creates the ConfigMap if need be, and adds this shard to it.
func (r *Registry) register(ctx context.Context) error {
	list := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.key.Namespace, Name: r.key.Name}}
	err := r.client.Get(ctx, r.key, list)
	if kerrors.IsNotFound(err) {
		if err = r.client.Create(ctx, list); kerrors.IsAlreadyExists(err) {
			err = r.client.Get(ctx, r.key, list)
		}
	}
	if _, listed := list.Data[string(r.self)]; err != nil || listed || r.self == Default {
		return errors.WithStack(err)
	}
	// A patch does not conflict with those of shards that start at the same time.
	patch := client.MergeFrom(list.DeepCopy())
	if list.Data == nil {
		list.Data = map[string]string{}
	}
	list.Data[string(r.self)] = ""
	return errors.WithStack(r.client.Patch(ctx, list, patch))
}
