package store

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
)

// LeaseTiming says how leases are kept.
type LeaseTiming struct {
	// Renew is the time between renewals.
	Renew time.Duration

	// GiveUp is how long a holder works on without a renewal. It is shorter
	// than Expire, so that the holder stops before another starts.
	GiveUp time.Duration

	// Expire is how long others respect a lease after its last renewal.
	Expire time.Duration
}

// The lease lives in the head, so a write and the check that its writer still
// holds the lease are one step.
type lease struct {
	Token   string    `json:"token"`
	Holder  process   `json:"holder"`
	Expires time.Time `json:"expires"`
}

// Busy reports whether an operation held the record when it was loaded.
func (r *Record) Busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.busy()
}

func (r *Record) busy() bool {
	l := r.manifest.Lease
	return l != nil && time.Now().Before(l.Expires) && !r.store.process.knowsDead(l.Holder)
}

// A Lease is the sole right to write a record. It is renewed until released.
type Lease struct {
	record    *Record
	cancel    context.CancelCauseFunc
	giveUp    *time.Timer
	stop      context.CancelFunc // Ends the renewals.
	releasing atomic.Bool

	// tidying is nil unless DropSparesInBackground was called.
	tidying *sync.WaitGroup
}

// Acquire takes the record's lease and commits parts in the same write. Like Commit,
// it can fail with ErrConflict or ErrBusy. The returned context ends with
// ErrLeaseLost if the lease cannot be renewed.
func (r *Record) Acquire(ctx context.Context, parts Parts) (context.Context, *Lease, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy() {
		return nil, nil, ErrBusy
	}
	r.noteTakeover()
	r.token = rand.Text()
	if err := r.write(ctx, parts, r.renew); err != nil && (errors.Is(err, ErrConflict) || !r.acquiredDespiteError(ctx)) {
		r.dropSpares(ctx)
		return nil, nil, err
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx)) // An interrupted engine needs the lease until it has saved its state.
	ctx, cancel := context.WithCancelCause(ctx)
	l := &Lease{record: r, cancel: cancel, stop: stop}
	l.giveUp = time.AfterFunc(r.timeUntilGiveUp(), func() { cancel(ErrLeaseLost) })
	go l.renewPeriodically(renewing)
	return ctx, l, nil
}

// acquiredDespiteError reports whether the write of an Acquire was stored although it returned
// an error, as when the reply is lost. If not, r stays at the version that its
// caller read.
func (r *Record) acquiredDespiteError(ctx context.Context) bool {
	now, err := r.store.Load(ctx, r.key)
	if err != nil || now.manifest.Lease == nil || now.manifest.Lease.Token != r.token {
		return false
	}
	r.head, r.manifest = now.head, now.manifest
	return true
}

// timeUntilGiveUp returns how long the holder may work on. It counts from the stored
// expiry, because the reply to a renewal may have been slow.
func (r *Record) timeUntilGiveUp() time.Duration {
	return time.Until(r.manifest.Lease.Expires) - (r.store.timing.Expire - r.store.timing.GiveUp)
}

func (r *Record) renew(m *manifest) {
	m.Lease = &lease{Token: r.token, Holder: r.store.process, Expires: time.Now().Add(r.store.timing.Expire).UTC()}
}

func (l *Lease) renewPeriodically(ctx context.Context) {
	timing := l.record.store.timing
	ticker := time.NewTicker(timing.Renew)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		attempt, done := context.WithTimeout(ctx, timing.GiveUp)
		err := l.write(attempt, nil, l.record.renew)
		done()
		if errors.Is(err, ErrLeaseLost) {
			if !l.releasing.Load() { // Release knows whether it ended the lease itself.
				l.cancel(ErrLeaseLost)
			}
			return
		}
	}
}

// write commits on top of the newest version, as long as that version still has this
// lease's token. It retries after a conflict, which may come from an earlier write
// of this holder whose reply was lost.
func (l *Lease) write(ctx context.Context, parts Parts, edit func(*manifest)) error {
	r := l.record
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		if r.manifest.Lease == nil || r.manifest.Lease.Token != r.token {
			return ErrLeaseLost
		}
		err := r.write(ctx, parts, edit)
		if err == nil && r.manifest.Lease != nil {
			l.giveUp.Reset(r.timeUntilGiveUp())
		}
		if !errors.Is(err, ErrConflict) {
			return err
		}
		if err := r.reload(ctx); err != nil {
			return err
		}
	}
}

// Commit changes parts, all or none.
func (l *Lease) Commit(ctx context.Context, parts Parts) error {
	return l.write(ctx, parts, l.record.renew)
}

// Release commits parts and ends the lease. The parts may be the only trace of what
// an operation did, so Release tries until it succeeds, even after ctx ends, and
// passes each failure to onRetry. Its only error is ErrLeaseLost.
func (l *Lease) Release(ctx context.Context, parts Parts, onRetry func(error)) error {
	return l.TryRelease(ctx, parts, func(err error) bool {
		onRetry(err)
		return true
	})
}

// TryRelease is Release for as long as retry returns true. After that it returns
// the last error, and the lease is still held.
func (l *Lease) TryRelease(ctx context.Context, parts Parts, retry func(error) bool) error {
	l.releasing.Store(true)
	l.record.allowSpares()
	attempts := 0
	err := l.record.store.retryWrite(ctx, retry, func(ctx context.Context) error {
		attempts++
		return l.write(ctx, parts, func(m *manifest) { m.Lease = nil })
	})
	if err != nil && !errors.Is(err, ErrLeaseLost) {
		return err
	}
	if err != nil && (len(parts) > 0 || attempts > 1) && l.record.hasParts(parts) {
		err = nil // The lease was ended by our own write.
	}
	l.giveUp.Stop()
	l.cancel(err)
	l.stop()
	if err == nil {
		l.dropSpares(ctx)
	}
	return err
}

// Abandon stops renewing a lease that will not be released, as after a panic,
// so that it expires. After Release it does nothing.
func (l *Lease) Abandon() {
	l.giveUp.Stop()
	l.cancel(ErrLeaseLost)
	l.stop()
}

func (r *Record) hasParts(parts Parts) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, data := range parts {
		if p, ok := r.manifest.Parts[name]; !isKept(name) && (ok != (data != nil) || ok && p.SHA256 != checksum(data)) {
			return false
		}
	}
	return true
}

// Finish is TryRelease for the result of an operation that may have changed
// infrastructure. If another process has taken the lease, the result is refused. Each
// part of rescue that is not nil is then stored all the same, for that process to find.
func (l *Lease) Finish(ctx context.Context, result, rescue Parts, retry func(error) bool) error {
	err := l.TryRelease(ctx, result, retry)
	for name, data := range rescue {
		if data != nil && errors.Is(err, ErrLeaseLost) {
			l.record.rescue(ctx, name, data, retry)
		}
	}
	return err
}

// rescue stores a part regardless of who holds the lease, and tries for as long as
// retry returns true. It lets a holder that has lost its lease save its result. The
// part must be one that the next holder treats only as a hint.
func (r *Record) rescue(ctx context.Context, name string, data []byte, retry func(error) bool) {
	_ = r.store.retryWrite(ctx, retry, func(ctx context.Context) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if err := r.reload(ctx); err != nil {
			return err
		}
		if r.manifest.Owner.UID != "" {
			r.newOwner = Owner{} // Keep the stored owner, which may be another object by now.
		}
		return r.write(ctx, Parts{name: data}, func(*manifest) {})
	})
}

func (s *Store) retryWrite(ctx context.Context, retry func(error) bool, try func(context.Context) error) error {
	const attemptTimeout, longestPause = 2 * time.Minute, 5 * time.Second
	waitsForRoom := false
	defer func() {
		if waitsForRoom {
			s.waitingResults.Add(-1)
		}
	}()
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		attempt, done := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
		err := try(attempt)
		done()
		if err == nil || errors.Is(err, ErrLeaseLost) || !retry(err) {
			return err
		}
		if errors.Is(err, ErrFull) && !waitsForRoom {
			waitsForRoom = true
			s.waitingResults.Add(1)
		}
		time.Sleep(pause)
	}
}
