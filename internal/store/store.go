// Package store keeps records durably, in Secrets of the controller's namespace.
//
// A record is a set of named parts. Its head Secret holds a manifest and the
// small parts; a large part is split over immutable chunk Secrets. Chunks are
// written first and the head last, so one write switches the whole record.
//
// An operation holds the record's lease, which is kept in the head, so that only
// one process writes the record at a time. After a write, a sweep deletes the
// chunks that no version needs any more.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Format is the version of the stored data that this release writes. Load refuses a
// record whose manifest has a newer one.
//
// An incompatible change to the manifest or to any stored part must raise Format and
// bring a migration from the older formats. Released code ignores JSON fields that
// it does not know, so this number is all that keeps an older release from
// misreading a newer record and writing it back without those fields.
const Format = 1

const (
	prefix = "terraplane.crossplane.io/"

	// LabelRecord is on every Secret of the store, and holds its record's ID.
	LabelRecord = prefix + "record"

	labelChunkBase = prefix + "chunk-base"
	annotationKey  = prefix + "key"

	headType  corev1.SecretType = prefix + "record"
	chunkType corev1.SecretType = prefix + "chunk"

	manifestKey = "manifest"
)

var (
	// ErrConflict means that the record changed after it was loaded.
	ErrConflict = errors.New("the stored record was changed by another writer")

	// ErrBusy means that an operation elsewhere holds the record's lease.
	ErrBusy = errors.New("another operation holds the stored record")

	// ErrLeaseLost means that another process has taken the record over, or
	// soon may.
	ErrLeaseLost = errors.New("the lease on the stored record was lost")

	// ErrFull means that a write needs a new Secret, and the API server refuses
	// to create one, as it does when the namespace has reached its quota.
	ErrFull = errors.New("the store cannot take another Secret")

	// ErrDamaged means that stored data is missing or fails its checksum.
	ErrDamaged = errors.New("the store is damaged: restore its Secrets from a backup")
)

// Contended reports whether err only means "try again shortly".
func Contended(err error) bool {
	return errors.Is(err, ErrConflict) || errors.Is(err, ErrBusy)
}

// A Key identifies a record.
type Key struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// ID is the key as a fixed-length name that is safe in paths and labels.
func (k Key) ID() string {
	return checksum([]byte(k.Namespace + "\x00" + k.Kind + "\x00" + k.Name))[:32]
}

func (k Key) String() string { return k.Namespace + "/" + k.Kind + "/" + k.Name }

// SecretName is the name of the record's head Secret.
func (k Key) SecretName() string { return "terraplane-" + k.ID() }

// An Owner is the object that a record belongs to.
type Owner struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

type manifest struct {
	Format int   `json:"format"`
	Key    Key   `json:"key"`
	Owner  Owner `json:"owner,omitzero"`

	// Generation grows with each write. It starts from the clock, so that it
	// also grows across a deletion of the record.
	Generation int64           `json:"generation"`
	Lease      *lease          `json:"lease,omitempty"`
	Parts      map[string]part `json:"parts,omitempty"`

	// HeadOnly is true until just before the record's first chunk is created. Finding a
	// record's chunks makes the API server go through the whole store, and this saves most
	// deletions from it. An earlier release drops the field with its first complete write.
	HeadOnly bool `json:"headOnly,omitempty"`
}

// A Store reads and writes records.
type Store struct {
	client    client.Client
	namespace string
	process   process
	timing    LeaseTiming

	keptVersions int

	// unswept holds the keys of records that may have chunks which nothing uses.
	unswept *sync.Map

	// waitingResults counts the finished operations whose results are still only in
	// memory because the store is full. Reserve refuses new operations meanwhile.
	waitingResults *atomic.Int32
}

// An Option configures a Store.
type Option func(*Store)

// WithLeaseTiming overrides how leases are kept.
func WithLeaseTiming(t LeaseTiming) Option { return func(s *Store) { s.timing = t } }

// New returns a Store in the given namespace. c must not read from a cache.
func New(c client.Client, namespace string, opts ...Option) *Store {
	s := &Store{
		client: c, namespace: namespace, process: thisProcess(), unswept: &sync.Map{}, waitingResults: &atomic.Int32{},
		keptVersions: DefaultKeptVersions,
		timing:       LeaseTiming{Renew: 4 * time.Second, GiveUp: 20 * time.Second, Expire: 30 * time.Second},
	}
	for _, opt := range opts {
		opt(s)
	}
	return s
}

// Namespace returns where the Store keeps its Secrets.
func (s *Store) Namespace() string { return s.namespace }

// Load reads a record's head. A record that was never written is empty.
func (s *Store) Load(ctx context.Context, key Key) (*Record, error) {
	r := &Record{store: s, key: key}
	return r, r.reload(ctx)
}

func parseManifest(head *corev1.Secret) (manifest, error) {
	var version struct {
		Format int `json:"format"`
	}
	var m manifest
	data := head.Data[manifestKey]
	if json.Unmarshal(data, &version) == nil && version.Format > Format {
		return m, errors.Errorf("Secret %s is in store format %d, and this release reads up to %d: upgrade the provider", head.Name, version.Format, Format)
	}
	if json.Unmarshal(data, &m) != nil || m.Format < 1 {
		return m, errors.Wrapf(ErrDamaged, "Secret %s has no readable manifest", head.Name)
	}
	// Inline data that the manifest does not list is damage. Without this check, a
	// part whose manifest entry is garbled would be read as absent.
	for entry := range head.Data {
		if name, isPart := strings.CutSuffix(entry, inlineKey("")); isPart && m.Parts[name].SHA256 == "" {
			return m, errors.Wrapf(ErrDamaged, "the manifest in Secret %s does not describe %s", head.Name, entry)
		}
	}
	return m, nil
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
