package store

import (
	"context"
	"encoding/json"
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
	newOwner Owner
	token    string // The lease's token, while this Record holds the lease.
	spares   spares
}

// Key returns the record's key.
func (r *Record) Key() Key { return r.key }

// Owner returns the object that last wrote the record.
func (r *Record) Owner() Owner {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.manifest.Owner
}

// Exists reports whether the record has a head Secret.
func (r *Record) Exists() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.head.ResourceVersion != ""
}

// Claim makes the next write name a new owner.
func (r *Record) Claim(o Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.newOwner = o
}

// Has reports whether the record has a part.
func (r *Record) Has(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, ok := r.manifest.Parts[name]
	return ok
}

// Checksum returns the SHA-256 of a part in hex, without reading the part. It is empty
// if there is none.
func (r *Record) Checksum(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.manifest.Parts[name].SHA256
}

// Holds reports whether a part was written with this data, without reading the part. Nil
// data stands for no part.
func (r *Record) Holds(name string, data []byte) bool {
	if data == nil {
		return !r.Has(name)
	}
	return r.Checksum(name) == checksum(data)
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
		// A concurrent write may have replaced the part and deleted its old chunks.
		// That is a conflict, not damage.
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
	r.noteTakeover()
	return r.write(ctx, parts, func(m *manifest) { m.Lease = nil })
}

// Delete removes the record and all its chunks. Like Commit, it can fail with
// ErrConflict or ErrBusy.
func (r *Record) Delete(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.head.ResourceVersion == "" {
		return nil
	}
	if r.busy() {
		return ErrBusy
	}
	// The head is deleted last, so that a Delete which is cut off can be repeated.
	if err := r.deleteChunks(ctx); err != nil {
		return err
	}
	err := r.store.client.Delete(ctx, r.head, client.Preconditions{ResourceVersion: &r.head.ResourceVersion})
	if kerrors.IsConflict(err) {
		return ErrConflict
	}
	if client.IgnoreNotFound(err) != nil {
		return errors.Wrap(err, "cannot delete the stored record")
	}
	r.store.unswept.Delete(r.key)
	r.reset()
	return nil
}

// deleteChunks writes an empty manifest first, which lets the sweep delete every chunk,
// even one that was never committed.
func (r *Record) deleteChunks(ctx context.Context) error {
	if r.manifest.HeadOnly {
		return nil
	}
	if err := r.write(ctx, nil, func(m *manifest) { m.Parts, m.Lease = nil, nil }); err != nil {
		return err
	}
	return r.store.sweep(ctx, r.manifest, nil)
}

func (r *Record) reset() {
	r.head = &corev1.Secret{Type: headType, ObjectMeta: metav1.ObjectMeta{
		Namespace:   r.store.namespace,
		Name:        r.key.SecretName(),
		Labels:      map[string]string{LabelRecord: r.key.ID()},
		Annotations: map[string]string{annotationKey: r.key.String()},
	}}
	r.manifest = manifest{Key: r.key, HeadOnly: true}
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
	if m.Key != r.key { // A sweep with this manifest would delete another record's chunks.
		return errors.Wrapf(ErrDamaged, "Secret %s holds the manifest of another record", head.Name)
	}
	metav1.SetMetaDataLabel(&head.ObjectMeta, LabelRecord, r.key.ID())
	// Many records stay in memory. A write keeps the managed fields, and encodes the manifest anew.
	head.ManagedFields = nil
	delete(head.Data, manifestKey)
	r.head, r.manifest = head, m
	return nil
}

// write stores a new version on top of the loaded one. r.mu must be held.
func (r *Record) write(ctx context.Context, parts Parts, edit func(*manifest)) error {
	d := r.newDraft(parts)
	if err := r.placeLargeParts(ctx, d); err != nil {
		r.store.discard(ctx, r.key, d.created)
		if errors.Is(err, ErrFull) && r.dropKept(ctx) {
			return r.write(ctx, parts, edit)
		}
		return err
	}
	d.addKept()
	next := r.manifest
	next.Parts = d.parts
	edit(&next)
	err := r.commitHead(ctx, next, d.inline)
	switch {
	case errors.Is(err, ErrConflict):
		r.store.discard(ctx, r.key, d.created)
	case err != nil && len(d.created) > 0:
		r.store.markUnswept(r.key) // The write may yet take effect, so its chunks must stay for now.
	case err == nil && (d.chunksChanged || r.store.isUnswept(r.key)):
		r.sweep(ctx)
	}
	return err
}

// commitHead writes the head Secret, which commits the version next. inline holds the
// bytes of each part that are not in chunks.
func (r *Record) commitHead(ctx context.Context, next manifest, inline map[string][]byte) error {
	next.Format = Format
	next.Generation++
	if r.head.ResourceVersion == "" {
		next.Generation = time.Now().UnixMicro()
	}
	if r.newOwner.UID != "" {
		next.Owner = r.newOwner
	}
	encoded, err := json.Marshal(next)
	if err != nil {
		return errors.Wrap(err, "cannot encode the record")
	}
	head := r.head.DeepCopy()
	head.ManagedFields = nil
	head.Data = map[string][]byte{manifestKey: encoded}
	for name := range next.Parts {
		if inline[name] != nil {
			head.Data[inlineKey(name)] = inline[name]
		}
	}
	if err := r.store.putHead(ctx, head); err != nil {
		return err
	}
	r.head, r.manifest = head, next
	return nil
}

func (s *Store) putHead(ctx context.Context, head *corev1.Secret) error {
	if head.ResourceVersion == "" {
		err := s.client.Create(ctx, head)
		if kerrors.IsAlreadyExists(err) {
			return ErrConflict
		}
		return s.createFailed(err)
	}
	err := s.client.Update(ctx, head)
	if kerrors.IsConflict(err) || kerrors.IsNotFound(err) {
		return ErrConflict
	}
	return s.writeFailed(err)
}
