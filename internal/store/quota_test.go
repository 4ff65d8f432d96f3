package store

import (
	"strings"
	"sync"
	"testing"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/terraplane/provider-terraplane/internal/devenv/testenv"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

func fill(t *testing.T, s *Store) { testenv.LimitSecrets(t, api, s.namespace, 0) }

func makeRoom(t *testing.T, s *Store) { testenv.LimitSecrets(t, api, s.namespace, 1000) }

func never(error) bool { return false }

func reserveAndAcquire(t *testing.T, s *Store, chunks int) *Lease {
	t.Helper()
	r := load(t, s)
	expect.NoError(t, r.Reserve(t.Context(), chunks))
	_, l := acquire(t.Context(), t, r)
	return l
}

func TestFullStoreKeepsLargePartsInTheHead(t *testing.T) {
	s := newStore(t)
	r, state := load(t, s), noise(1, 800<<10)
	expect.NoError(t, r.Commit(t.Context(), Parts{"note": []byte("first")}))
	fill(t, s)

	expect.NoError(t, r.Commit(t.Context(), Parts{"state": state}))
	wantPart(t, s, "state", state)
	err := r.Commit(t.Context(), Parts{"plan": noise(2, 100<<10)})
	if !errors.Is(err, ErrFull) || !Unwritable(err) || !strings.Contains(err.Error(), "Raise the quota") {
		t.Errorf("a part beyond the head's size gave %v", err)
	}
	expect.NoError(t, r.Commit(t.Context(), Parts{"a": noise(3, 30<<10), "b": noise(4, 30<<10), "c": noise(5, 30<<10), "d": noise(6, 30<<10)}))
	wantSecrets(t, s, 1)

	makeRoom(t, s)
	expect.NoError(t, r.Commit(t.Context(), Parts{"note": []byte("second")}))
	wantPart(t, s, "state", state)
	wantSecrets(t, s, 3)
}

func TestReserveIsRefusedWithoutRoom(t *testing.T) {
	s := newStore(t)
	expect.NoError(t, load(t, s).Commit(t.Context(), result))
	expect.NoError(t, load(t, s).Reserve(t.Context(), 0))
	testenv.LimitSecrets(t, api, s.namespace, 2)
	wantIs(t, load(t, s).Reserve(t.Context(), 3), ErrFull)
	fill(t, s)
	wantIs(t, load(t, s).Reserve(t.Context(), 0), ErrFull)
	wantSecrets(t, s, 1)
}

func TestResultGoesToSpares(t *testing.T) {
	s := newStore(t, still)
	expect.NoError(t, reserveAndAcquire(t, s, 2).Release(t.Context(), result, ignore))
	wantSecrets(t, s, 1)

	flaky, set := through(s)
	l, state := reserveAndAcquire(t, flaky, 3), noise(1, 2<<20)
	expect.NoError(t, l.Commit(t.Context(), Parts{"state": large(2)})) // Its sweep must leave the spares.
	fill(t, s)
	wantIs(t, l.Commit(t.Context(), Parts{"state": state}), ErrFull)

	// The first try fills the spares, and never reaches the head.
	set(once("outputs", down))
	expect.NoError(t, l.Release(t.Context(), Parts{"state": state, "outputs": large(3)}, ignore))
	wantPart(t, s, "state", state)
	wantPart(t, s, "outputs", large(3))
	wantSecrets(t, s, 3)
}

func TestOnlyUnusedSparesAreDroppedInTheBackground(t *testing.T) {
	s := newStore(t, still)
	l := reserveAndAcquire(t, s, 3)
	var tidying sync.WaitGroup
	l.DropSparesInBackground(&tidying)
	fill(t, s)
	state := noise(1, 2<<20)
	expect.NoError(t, l.Release(t.Context(), Parts{"state": state}, ignore))
	tidying.Wait()
	wantPart(t, s, "state", state)
	wantSecrets(t, s, 1+len(load(t, s).Chunks("state")))
}

func TestAWaitingResultBlocksNewReservations(t *testing.T) {
	s := newStore(t, still)
	l, parts := reserveAndAcquire(t, s, 1), Parts{"state": noise(1, 2<<20)}
	fill(t, s)
	wantIs(t, l.TryRelease(t.Context(), parts, never), ErrFull)

	retries := 0
	expect.NoError(t, l.Release(t.Context(), parts, func(error) {
		if retries++; retries != 2 {
			return
		}
		makeRoom(t, s)
		other, err := s.Load(t.Context(), Key{Name: "other"})
		expect.NoError(t, err)
		wantIs(t, other.Reserve(t.Context(), 1), ErrFull)
	}))
	wantPart(t, s, "state", parts["state"])
	wantSecrets(t, s, 4)
	expect.NoError(t, load(t, s).Reserve(t.Context(), 0))
}

func TestRetriesLeaveNoUnusedChunks(t *testing.T) {
	s := newStore(t, still)
	// A record's first chunk needs a write of the head before it, so this one has had a chunk.
	expect.NoError(t, load(t, s).Commit(t.Context(), Parts{"state": large(0)}))
	expect.NoError(t, load(t, s).Commit(t.Context(), Parts{"state": nil}))
	flaky, set := through(s)
	headIsDown := func(secret *corev1.Secret, send func() error) error {
		if secret.Type == headType {
			return errNetwork
		}
		return send()
	}

	set(headIsDown)
	for range 3 {
		wantIs(t, load(t, flaky).Commit(t.Context(), Parts{"state": large(1)}), errNetwork)
		wantSecrets(t, s, 2)
	}
	set(nil)
	_, l := acquire(t.Context(), t, load(t, flaky))
	wantSecrets(t, s, 1)

	set(headIsDown)
	retries := 0
	expect.NoError(t, l.Release(t.Context(), Parts{"state": large(2)}, func(error) {
		wantSecrets(t, s, 2)
		if retries++; retries == 3 {
			set(nil)
		}
	}))
	wantPart(t, s, "state", large(2))
	wantSecrets(t, s, 2)
}

func TestTakeoverSweepsWhatTheLastHolderLeft(t *testing.T) {
	s := newStore(t, brisk)
	reserveAndAcquire(t, s, 2).Abandon()
	successor := New(api, s.namespace)
	expect.Eventually(t, "the lease expires", func() bool { return !load(t, successor).Busy() })
	expect.NoError(t, load(t, successor).Commit(t.Context(), result))
	wantSecrets(t, s, 1)
}

func TestRestoredUserKeepsSharedContent(t *testing.T) {
	s, other := newStore(t), Key{Name: "other"}
	digest := checksum(large(1))
	expect.NoError(t, s.Reshare(t.Context(), key, digest))
	wantIs(t, s.CheckShared(t.Context(), digest), ErrDamaged)
	wantSecrets(t, s, 0)

	_, err := s.Share(t.Context(), other, large(1))
	expect.NoError(t, err)
	expect.NoError(t, s.Reshare(t.Context(), key, digest))
	expect.NoError(t, s.Unshare(t.Context(), other))
	expect.NoError(t, s.CheckShared(t.Context(), digest))
	for _, secret := range secrets(t, s) {
		if secret.Type == chunkType {
			expect.NoError(t, api.Delete(t.Context(), &secret))
		}
	}
	wantIs(t, s.CheckShared(t.Context(), digest), ErrDamaged)
}
