package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"

	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

// A leasedRecord is the executor.Record of one operation.
type leasedRecord struct {
	store  *store.Store
	record *store.Record
	lease  *store.Lease

	// unstored has the parts of a plan that the store had no room for. It may be nil.
	unstored store.Parts

	// destroys is true for the work of a destroy run.
	destroys bool

	mu       sync.Mutex
	staged   store.Parts
	onStored []func()
}

func (r *leasedRecord) Get(ctx context.Context, part string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if data, ok := r.staged[part]; ok {
		return data, nil
	}
	if data, ok := r.unstored[part]; ok && !r.record.Has(part) {
		return data, nil
	}
	return r.record.Get(ctx, part)
}

// checksum is store.Record.Checksum of a part as it was last saved or staged.
func (r *leasedRecord) checksum(part string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch data, staged := r.staged[part]; {
	case !staged:
		return r.record.Checksum(part)
	case data == nil:
		return ""
	default:
		return fmt.Sprintf("%x", sha256.Sum256(data))
	}
}

func (r *leasedRecord) Save(ctx context.Context, parts map[string][]byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := maps.Clone(r.staged)
	maps.Copy(all, parts)
	if err := r.lease.Commit(ctx, all); err != nil {
		return err
	}
	clear(r.staged)
	return nil
}

func (r *leasedRecord) Stage(parts map[string][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.staged, parts)
}

func (r *leasedRecord) OnStored(f func()) { r.onStored = append(r.onStored, f) }

func (r *leasedRecord) Share(ctx context.Context, archive []byte) (string, error) {
	return r.store.Share(ctx, r.record.Key(), archive)
}

func (r *leasedRecord) Shared(ctx context.Context, digest string) ([]byte, error) {
	return r.store.Shared(ctx, digest)
}

// unstage forgets the result, for work that is to be repeated.
func (r *leasedRecord) unstage() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.staged)
	r.onStored = nil
}

// finish stores the result with all that is staged, and ends the lease. It tries until
// retry returns false. If another process has taken the record over, only the state is
// stored, as RescuedPart, for the recovery in that process to find.
func (r *leasedRecord) finish(ctx context.Context, result store.Parts, retry func(error) bool) error {
	r.Stage(result)
	if err := r.lease.Finish(ctx, r.staged, store.Parts{wsrecord.RescuedPart: r.stateToRescue()}, retry); err != nil {
		return err
	}
	for _, f := range r.onStored {
		f()
	}
	return nil
}

// stateToRescue returns nil for a destroy. The other process simply repeats that, and may
// have deleted the record by now, which a rescue would bring back.
func (r *leasedRecord) stateToRescue() []byte {
	if r.destroys {
		return nil
	}
	if refusedByBackend := r.staged[wsrecord.RescuedPart]; refusedByBackend != nil {
		return refusedByBackend
	}
	return r.staged[wsrecord.StatePart]
}
