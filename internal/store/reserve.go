package store

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const dropSparesTimeout = 10 * time.Second

// spares are empty chunks that were created before an operation. A quota refuses
// only creates, so the operation's result can still be written to them.
type spares struct {
	names []string

	// allowed is true once the final result is being stored. Commits during the
	// operation must not use up the spares.
	allowed bool

	// filled is true if a write whose outcome is unknown has put data in a spare.
	filled bool
}

// Reserve makes sure that the store has room for an operation's result, and fails
// with ErrFull otherwise. It creates the given number of spare chunks. Release fills
// them if it cannot create new Secrets, and deletes the unused ones. With zero
// chunks, Reserve only checks that a Secret could be created. Call Acquire next.
func (r *Record) Reserve(ctx context.Context, chunks int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch s := r.store; {
	case r.busy():
		return ErrBusy
	case s.waitingResults.Load() > 0:
		return writeError{full: true, error: errors.Errorf(
			"the store in namespace %s is full, and a finished operation waits for room for its result. Raise the namespace's quota, or delete Secrets that it does not need", s.namespace)}
	}
	err := r.createSpares(ctx, chunks)
	if err != nil {
		r.dropSpares(ctx)
	}
	if errors.Is(err, ErrFull) && r.manifest.keptHoldChunks() {
		r.dropKept(ctx) // The next try may then find room.
	}
	if errors.Is(err, ErrFull) && chunks > 0 {
		r.sweep(ctx) // The store may be full of the spares of a process that died.
	}
	return err
}

func (r *Record) createSpares(ctx context.Context, chunks int) error {
	s := r.store
	if chunks == 0 {
		if r.head.ResourceVersion == "" {
			return nil // Acquire has to create the head, which is check enough.
		}
		return s.createFailed(s.client.Create(ctx, s.newChunk(r.manifest, nil), client.DryRunAll))
	}
	if err := r.prepareForChunks(ctx); err != nil {
		return err
	}
	for range chunks {
		spare := s.newChunk(r.manifest, nil)
		if err := s.createChunk(ctx, r.key, spare); err != nil {
			return errors.Wrapf(err, "cannot reserve %d Secrets for the result", chunks)
		}
		r.spares.names = append(r.spares.names, spare.Name)
	}
	return nil
}

func (r *Record) allowSpares() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spares.allowed = true
}

func (r *Record) freeSpares() []string {
	if !r.spares.allowed {
		return nil
	}
	return r.manifest.unused(r.spares.names)
}

// fillSpare writes data to a spare chunk. It also labels the spare with the current
// generation, so that a sweep treats it like any other chunk.
func (r *Record) fillSpare(ctx context.Context, name string, data []byte) error {
	s, spare := r.store, &corev1.Secret{}
	err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, spare)
	if err == nil {
		spare.Labels, spare.Data, r.spares.filled = chunkLabels(r.manifest), map[string][]byte{chunkKey: data}, true
		err = s.client.Update(ctx, spare)
	}
	if kerrors.IsNotFound(err) {
		r.spares.names = slices.DeleteFunc(r.spares.names, func(other string) bool { return other == name })
	}
	return s.writeFailed(err)
}

// dropSpares deletes the spare chunks that the loaded version does not use. It must
// not be called while a write is filling one.
func (r *Record) dropSpares(ctx context.Context) {
	r.store.deleteSpares(ctx, r.key, r.takeUnusedSpares())
}

func (r *Record) takeUnusedSpares() []string {
	unused := r.manifest.unused(r.spares.names)
	r.spares = spares{}
	return unused
}

func (s *Store) deleteSpares(ctx context.Context, key Key, names []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropSparesTimeout)
	defer cancel()
	s.deleteUnused(ctx, manifest{Key: key}, names)
}

// DropSparesInBackground lets Release return as soon as the result is stored, so that it
// can be reported. The unused spare chunks are deleted by a goroutine of tidying.
func (l *Lease) DropSparesInBackground(tidying *sync.WaitGroup) { l.tidying = tidying }

func (l *Lease) dropSpares(ctx context.Context) {
	r := l.record
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.tidying == nil {
		r.dropSpares(ctx)
		return
	}
	unused := r.takeUnusedSpares()
	l.tidying.Go(func() { r.store.deleteSpares(ctx, r.key, unused) })
}
