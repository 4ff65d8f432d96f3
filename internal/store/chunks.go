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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/memory"
)

const (
	// Each renewal of a lease rewrites the head, so it is kept small.
	maxInlineSize = 32 << 10

	// A Secret holds at most 1 MiB.
	chunkSize = 768 << 10

	chunkKey = "chunk"
)

// A part is the manifest's entry for one named piece of data. The data is gzipped.
// The compressed bytes start inline in the head Secret, if any are there, and
// continue in Chunks. Size and SHA256 describe the data before compression.
type part struct {
	Size   int64    `json:"size"`
	SHA256 string   `json:"sha256"`
	Chunks []string `json:"chunks,omitempty"`
}

func (p part) sameChunks(other part) bool { return slices.Equal(p.Chunks, other.Chunks) }

func inlineKey(name string) string { return name + ".gz" }

// A compressor allocates about a megabyte and a decompressor 40 KiB, and most parts are tiny.
var (
	compressors   = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	decompressors = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

func compress(data []byte) []byte {
	var out bytes.Buffer
	w, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&out)
	_, _ = w.Write(data) // Writing to memory cannot fail.
	_ = w.Close()
	return out.Bytes()
}

// newChunk returns a chunk Secret with a unique name. base is the manifest that the
// write builds on. Its generation goes in a label, which tells a sweep whether that
// write can still be committed.
func (s *Store) newChunk(base manifest, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.namespace,
			Name:      base.Key.SecretName() + "-" + strings.ToLower(rand.Text()[:12]),
			Labels:    chunkLabels(base),
		},
		Type: chunkType,
		Data: map[string][]byte{chunkKey: data},
	}
}

func chunkLabels(base manifest) map[string]string {
	return map[string]string{LabelRecord: base.Key.ID(), labelChunkBase: strconv.FormatInt(base.Generation, 10)}
}

func (s *Store) createChunk(ctx context.Context, key Key, chunk *corev1.Secret) error {
	err := s.createFailed(s.client.Create(ctx, chunk))
	if err != nil && !errors.Is(err, ErrFull) {
		s.markUnswept(key) // The Secret may have been created despite the error.
	}
	return err
}

func (s *Store) readPart(ctx context.Context, p part, inline []byte) ([]byte, error) {
	memory.Borrow(ctx, p.Size+int64(len(p.Chunks))*chunkSize)
	packed := [][]byte{inline}
	for _, name := range p.Chunks {
		chunk := &corev1.Secret{}
		err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, chunk)
		if kerrors.IsNotFound(err) {
			return nil, errors.Wrapf(ErrDamaged, "Secret %s is missing", name)
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot read the store")
		}
		packed = append(packed, chunk.Data[chunkKey])
	}
	return unpack(p, packed...)
}

// CheckChunks fails with ErrDamaged if a Secret of one of the parts is missing, as
// it is in the middle of a restore. It does not read their content.
func (r *Record) CheckChunks(ctx context.Context, parts ...string) error {
	for _, name := range r.Chunks(parts...) {
		chunk := &metav1.PartialObjectMetadata{}
		chunk.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
		err := r.store.client.Get(ctx, client.ObjectKey{Namespace: r.store.namespace, Name: name}, chunk)
		if kerrors.IsNotFound(err) {
			return errors.Wrapf(ErrDamaged, "Secret %s/%s is missing", r.store.namespace, name)
		}
		if err != nil {
			return errors.Wrap(err, "cannot read the store")
		}
	}
	return nil
}

// Chunks returns the names of the Secrets that parts take beside the head.
func (r *Record) Chunks(parts ...string) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range parts {
		names = append(names, r.manifest.Parts[name].Chunks...)
	}
	return names
}

func unpack(p part, packed ...[]byte) ([]byte, error) {
	const highestRatio = 1032 // Of gzip. It keeps a damaged size from taking all memory.
	var pieces []io.Reader
	var largest int64
	for _, piece := range packed {
		pieces, largest = append(pieces, bytes.NewReader(piece)), largest+highestRatio*int64(len(piece))
	}
	r, _ := decompressors.Get().(*gzip.Reader)
	defer decompressors.Put(r)
	if err := r.Reset(io.MultiReader(pieces...)); err != nil || p.Size < 0 || p.Size > largest {
		return nil, errors.Wrap(ErrDamaged, "it cannot be decompressed")
	}
	data := make([]byte, p.Size) // A buffer that grows would take twice as much.
	_, err := io.ReadFull(r, data)
	if surplus, endErr := io.CopyN(io.Discard, r, 1); err != nil || surplus > 0 || !errors.Is(endErr, io.EOF) || checksum(data) != p.SHA256 {
		return nil, errors.Wrap(ErrDamaged, "it fails its checksum")
	}
	return data, nil
}
