package store

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Parts are changes to a record, by part name. A nil value removes the part.
type Parts map[string][]byte

// A Record is one version of a stored record, and follows its own writes. It
// is safe for concurrent use.
type Record struct {
	store *Store
	key   Key

	mu       sync.Mutex
	head     *corev1.Secret // Without a resource version if the record does not exist.
	manifest manifest
	claim    Owner
	token    string // Of the lease, while this Record holds it.
}

// Key returns the record's key.
func (r *Record) Key() Key { return r.key }

// Owner returns the object that last wrote the record.
func (r *Record) Owner() Owner {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.manifest.Owner
}

// Claim makes the next write name a new owner.
func (r *Record) Claim(o Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claim = o
}

// Has reports whether the record has a part.
func (r *Record) Has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, ok := r.manifest.Parts[name]
	return ok
}

// Get returns a part, or nil if there is none.
func (r *Record) Get(ctx context.Context, name string) ([]byte, error) {
	r.mu.Lock()
	p, ok := r.manifest.Parts[name]
	inline := r.head.Data[inlineKey(name)]
	r.mu.Unlock()
	if !ok {
		return nil, nil
	}
	data, err := r.store.readPart(ctx, p, inline)
	if errors.Is(err, ErrDamaged) && len(p.Chunks) > 0 {
		// A newer version removes the chunks of this one.
		if now, loadErr := r.store.Load(ctx, r.key); loadErr == nil && !now.manifest.Parts[name].sameChunks(p) {
			return nil, ErrConflict
		}
	}
	return data, errors.Wrapf(err, "cannot read %s from Secret %s/%s", name, r.store.namespace, r.key.SecretName())
}

// GetJSON decodes a part into v, and leaves v alone if there is none.
func (r *Record) GetJSON(ctx context.Context, name string, v any) error {
	data, err := r.Get(ctx, name)
	if err != nil || data == nil {
		return err
	}
	if json.Unmarshal(data, v) != nil {
		return errors.Wrapf(ErrDamaged, "cannot decode %s in Secret %s/%s", name, r.store.namespace, r.key.SecretName())
	}
	return nil
}

// Commit changes parts, all or none. It fails with ErrConflict if the record
// has changed since it was loaded, and with ErrBusy if it is leased.
func (r *Record) Commit(ctx context.Context, parts Parts) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy() {
		return ErrBusy
	}
	return r.write(ctx, parts, func(m *manifest) { m.Lease = nil })
}

// Delete removes the record and all its chunks, on the terms of Commit.
func (r *Record) Delete(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.head.ResourceVersion == "" {
		return nil
	}
	if r.busy() {
		return ErrBusy
	}
	// The head goes last, so that a Delete which is cut off can be repeated.
	if len(r.manifest.Parts) > 0 {
		if err := r.write(ctx, nil, func(m *manifest) { m.Parts, m.Lease = nil, nil }); err != nil {
			return err
		}
	}
	if err := r.store.sweep(ctx, r.manifest); err != nil {
		return err
	}
	err := r.store.client.Delete(ctx, r.head, client.Preconditions{ResourceVersion: &r.head.ResourceVersion})
	if kerrors.IsConflict(err) {
		return ErrConflict
	}
	if client.IgnoreNotFound(err) != nil {
		return errors.Wrap(err, "cannot delete the stored record")
	}
	r.reset()
	return nil
}

func (r *Record) reset() {
	r.head = &corev1.Secret{Type: headType, ObjectMeta: metav1.ObjectMeta{
		Namespace:   r.store.namespace,
		Name:        r.key.SecretName(),
		Labels:      map[string]string{LabelRecord: r.key.ID()},
		Annotations: map[string]string{annotationKey: r.key.String()},
	}}
	r.manifest = manifest{Key: r.key, Generation: time.Now().UnixMicro()}
}

func (r *Record) reload(ctx context.Context) error {
	head := &corev1.Secret{}
	err := r.store.client.Get(ctx, client.ObjectKey{Namespace: r.store.namespace, Name: r.key.SecretName()}, head)
	if kerrors.IsNotFound(err) {
		r.reset()
		return nil
	}
	if err != nil {
		return errors.Wrap(err, "cannot read the store")
	}
	m, err := parseManifest(head)
	if err != nil {
		return err
	}
	r.head, r.manifest = head, m
	return nil
}

// write stores a new version on top of the loaded one. r.mu must be held.
func (r *Record) write(ctx context.Context, parts Parts, edit func(*manifest)) error {
	next := r.manifest
	next.Format = Format
	next.Generation++
	next.Parts = map[string]part{}
	maps.Copy(next.Parts, r.manifest.Parts)
	if r.claim.UID != "" {
		next.Owner = r.claim
	}
	edit(&next)

	head := r.head.DeepCopy()
	head.ManagedFields = nil
	head.Data = map[string][]byte{}
	for name := range next.Parts {
		if inline, ok := r.head.Data[inlineKey(name)]; ok {
			head.Data[inlineKey(name)] = inline
		}
	}
	chunksChanged := false
	for name, data := range parts {
		old, had := next.Parts[name]
		if had && data != nil && old.SHA256 == checksum(data) {
			continue
		}
		delete(next.Parts, name)
		delete(head.Data, inlineKey(name))
		if data != nil {
			p, inline, err := r.store.writePart(ctx, r.manifest, data)
			if err != nil {
				return errors.Wrapf(err, "cannot store %s", name)
			}
			if next.Parts[name] = p; inline != nil {
				head.Data[inlineKey(name)] = inline
			}
		}
		chunksChanged = chunksChanged || len(old.Chunks)+len(next.Parts[name].Chunks) > 0
	}

	var err error
	if head.Data[manifestKey], err = json.Marshal(next); err != nil {
		return errors.Wrap(err, "cannot encode the record")
	}
	if err := r.store.putHead(ctx, head); err != nil {
		return err
	}
	r.head, r.manifest = head, next
	if chunksChanged {
		_ = r.store.sweep(ctx, next) // What this misses, the next sweep takes.
	}
	return nil
}

func (s *Store) putHead(ctx context.Context, head *corev1.Secret) error {
	if head.ResourceVersion == "" {
		err := s.client.Create(ctx, head)
		if kerrors.IsAlreadyExists(err) {
			return ErrConflict
		}
		return errors.Wrapf(err, "cannot write to the store in namespace %s", s.namespace)
	}
	err := s.client.Update(ctx, head)
	if kerrors.IsConflict(err) || kerrors.IsNotFound(err) {
		return ErrConflict
	}
	return errors.Wrapf(err, "cannot write to the store in namespace %s", s.namespace)
}
