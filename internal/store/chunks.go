package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Each renewal of a lease rewrites the head, so it is kept small.
	maxInlineSize = 32 << 10

	// A Secret holds at most 1 MiB.
	chunkSize = 768 << 10

	chunkKey = "chunk"
)

// A part describes gzipped data that is either in the head or in chunks. Size
// and SHA256 are those of the data before compression.
type part struct {
	Size   int64    `json:"size"`
	SHA256 string   `json:"sha256"`
	Chunks []string `json:"chunks,omitempty"`
}

func (p part) sameChunks(other part) bool { return slices.Equal(p.Chunks, other.Chunks) }

func inlineKey(name string) string { return name + ".gz" }

// A compressor allocates about a megabyte, and most parts are tiny.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(data []byte) []byte {
	var out bytes.Buffer
	w, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&out)
	_, _ = w.Write(data) // Writing to memory cannot fail.
	_ = w.Close()
	return out.Bytes()
}

// writeChunks returns the names of the chunks that it wrote. base is the version
// of the record that the write builds on.
func (s *Store) writeChunks(ctx context.Context, base manifest, packed []byte) (names []string, err error) {
	stem := base.Key.SecretName() + "-" + strings.ToLower(rand.Text()[:8]) + "-"
	for piece := range slices.Chunk(packed, chunkSize) {
		chunk := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: s.namespace,
				Name:      stem + strconv.Itoa(len(names)),
				Labels:    map[string]string{LabelRecord: base.Key.ID(), labelChunkBase: strconv.FormatInt(base.Generation, 10)},
			},
			Type:      chunkType,
			Immutable: ptr.To(true),
			Data:      map[string][]byte{chunkKey: piece},
		}
		if err := s.client.Create(ctx, chunk); err != nil {
			return names, errors.Wrapf(err, "cannot write to the store in namespace %s", s.namespace)
		}
		names = append(names, chunk.Name)
	}
	return names, nil
}

func (s *Store) readPart(ctx context.Context, p part, inline []byte) ([]byte, error) {
	packed := slices.Clip(inline)
	for _, name := range p.Chunks {
		chunk := &corev1.Secret{}
		err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, chunk)
		if kerrors.IsNotFound(err) {
			return nil, errors.Wrapf(ErrDamaged, "Secret %s is missing", name)
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot read the store")
		}
		packed = append(packed, chunk.Data[chunkKey]...)
	}
	return unpack(p, packed)
}

func unpack(p part, packed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errors.Wrap(ErrDamaged, "it cannot be decompressed")
	}
	data, err := io.ReadAll(io.LimitReader(r, p.Size+1))
	if err != nil || int64(len(data)) != p.Size || checksum(data) != p.SHA256 {
		return nil, errors.Wrap(ErrDamaged, "it fails its checksum")
	}
	return data, nil
}

// sweep deletes the chunks that m does not use and that no write can still
// commit: those written on top of a version older than m.
func (s *Store) sweep(ctx context.Context, m manifest) error {
	secrets, err := s.list(ctx, client.MatchingLabels{LabelRecord: m.Key.ID()})
	if err != nil {
		return err
	}
	var old []string
	for _, secret := range secrets {
		if base, err := strconv.ParseInt(secret.Labels[labelChunkBase], 10, 64); err == nil && base < m.Generation {
			old = append(old, secret.Name)
		}
	}
	return s.deleteUnused(ctx, m, old)
}

// discard deletes the chunks of a write that can no longer commit. It looks
// first: a request that was sent twice may conflict with itself.
func (s *Store) discard(ctx context.Context, key Key, chunks []string) {
	if len(chunks) == 0 {
		return
	}
	if now, err := s.Load(ctx, key); err == nil {
		_ = s.deleteUnused(ctx, now.manifest, chunks) // What this misses, the next sweep takes.
	}
}

func (s *Store) deleteUnused(ctx context.Context, m manifest, chunks []string) error {
	var used []string
	for _, p := range m.Parts {
		used = append(used, p.Chunks...)
	}
	for _, name := range chunks {
		if slices.Contains(used, name) {
			continue
		}
		chunk := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
		if err := s.client.Delete(ctx, chunk); client.IgnoreNotFound(err) != nil {
			return errors.Wrap(err, "cannot delete an old chunk")
		}
	}
	return nil
}

func (s *Store) list(ctx context.Context, selector client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	err := s.client.List(ctx, list, client.InNamespace(s.namespace), selector)
	return list.Items, errors.Wrap(err, "cannot list the store")
}
