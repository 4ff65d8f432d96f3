package store

import (
	"bytes"
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

func TestRoundTrips(t *testing.T) {
	s := newStore(t)
	packingTo := func(size int) []byte {
		data := noise(1, size)
		data = data[:2*size-len(compress(data))]
		for len(compress(data)) < size { // Shorter data may have had less overhead.
			data = data[:len(data)+1]
		}
		if got := len(compress(data)); got != size {
			t.Fatalf("the data packs to %d bytes, want %d", got, size)
		}
		return data
	}
	r, owner := load(t, s), Owner{Name: "app", UID: "1"}
	r.Claim(owner)
	expect.NoError(t, r.Commit(t.Context(), Parts{"other": []byte("kept")}))
	for _, c := range []struct {
		data   []byte
		chunks int
	}{
		{[]byte{}, 0}, {packingTo(maxInlineSize), 0}, {packingTo(maxInlineSize + 1), 1}, {packingTo(chunkSize), 1},
		{packingTo(chunkSize + 1), 2}, {make([]byte, 2*chunkSize), 0}, {large(2), 1}, {nil, 0},
	} {
		expect.NoError(t, r.Commit(t.Context(), Parts{"state": c.data}))
		wantPart(t, s, "state", c.data)
		wantSecrets(t, s, 1+c.chunks)
		if loaded := load(t, s); !loaded.Holds("state", c.data) || loaded.Holds("state", []byte("other")) || loaded.Holds("other", nil) {
			t.Errorf("Holds is wrong about a part of %d bytes", len(c.data))
		}
	}
	wantPart(t, s, "other", []byte("kept"))
	if got := load(t, s).Owner(); got != owner {
		t.Errorf("the owner is %v", got)
	}
	expect.NoError(t, r.Commit(t.Context(), Parts{"state": large(3)}))
	expect.NoError(t, r.Delete(t.Context()))
	expect.NoError(t, r.Delete(t.Context()))
	wantSecrets(t, s, 0)
}

func TestCutOffWriteChangesNothing(t *testing.T) {
	s := newStore(t)
	flaky, set := through(s)
	cutOff := func() {
		set(once("state", down))
		wantIs(t, load(t, flaky).Commit(t.Context(), Parts{"state": large(1), "note": []byte("new")}), errNetwork)
	}

	cutOff() // The first write of all.
	wantPart(t, s, "note", nil)
	expect.NoError(t, load(t, s).Delete(t.Context()))
	wantSecrets(t, s, 0)

	expect.NoError(t, load(t, s).Commit(t.Context(), Parts{"state": large(2), "note": []byte("old")}))
	cutOff()
	wantPart(t, s, "state", large(2))
	wantPart(t, s, "note", []byte("old"))
	expect.NoError(t, load(t, s).Commit(t.Context(), Parts{"state": large(3)}))
	wantSecrets(t, s, 2)
}

func TestConflicts(t *testing.T) {
	s := newStore(t)
	for seed := range byte(2) { // To create, and to update.
		winner, loser := load(t, s), load(t, s)
		expect.NoError(t, winner.Commit(t.Context(), Parts{"state": large(seed)}))
		wantIs(t, loser.Commit(t.Context(), Parts{"state": large(9)}), ErrConflict)
		wantPart(t, s, "state", large(seed))
		wantSecrets(t, s, 2)
	}

	stale := load(t, s)
	expect.NoError(t, load(t, s).Commit(t.Context(), Parts{"state": large(3)}))
	_, err := stale.Get(t.Context(), "state")
	wantIs(t, err, ErrConflict)
	wantIs(t, stale.Delete(t.Context()), ErrConflict)

	stale = load(t, s)
	expect.NoError(t, load(t, s).Delete(t.Context()))
	wantIs(t, stale.Commit(t.Context(), Parts{"state": large(4)}), ErrConflict)
	wantSecrets(t, s, 0)
}

func TestSweptChunksAreNeverCommitted(t *testing.T) {
	s := newStore(t)
	slow, set := through(s)
	set(once("state", func(_ *corev1.Secret, send func() error) error {
		rival := load(t, s)
		expect.NoError(t, rival.Commit(t.Context(), Parts{"state": large(1)}))
		expect.NoError(t, rival.Delete(t.Context()))
		return send()
	}))
	wantIs(t, load(t, slow).Commit(t.Context(), Parts{"state": large(2)}), ErrConflict)
	wantSecrets(t, s, 0)
}

func TestWriteThatConflictsWithItselfKeepsItsChunks(t *testing.T) {
	s := newStore(t)
	twice, set := through(s)
	set(once("state", func(head *corev1.Secret, send func() error) error {
		expect.NoError(t, api.Update(t.Context(), head.DeepCopy()))
		return send()
	}))
	wantIs(t, load(t, twice).Commit(t.Context(), Parts{"state": large(1)}), ErrConflict)
	wantPart(t, s, "state", large(1))
}

func TestDamagedDataIsReported(t *testing.T) {
	s := newStore(t)
	r := load(t, s)
	expect.NoError(t, r.Commit(t.Context(), Parts{"state": large(1), "note": []byte("text")}))
	get := func(name string) error {
		r, err := s.Load(t.Context(), key)
		if err == nil {
			_, err = r.Get(t.Context(), name)
		}
		return err
	}
	edit := func(name string, data []byte) {
		r.head.Data[name] = data
		expect.NoError(t, api.Update(t.Context(), r.head))
	}
	wantIs(t, r.GetJSON(t.Context(), "note", &Owner{}), ErrDamaged)

	chunk := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: r.manifest.Parts["state"].Chunks[0]}}
	expect.NoError(t, api.Delete(t.Context(), chunk))
	wantIs(t, get("state"), ErrDamaged)
	chunk.Data = map[string][]byte{chunkKey: compress(large(2))}
	expect.NoError(t, api.Create(t.Context(), chunk))
	wantIs(t, get("state"), ErrDamaged)

	expect.NoError(t, get("note"))
	for _, data := range [][]byte{compress([]byte("next")), []byte("text"), nil} {
		edit(inlineKey("note"), data)
		wantIs(t, get("note"), ErrDamaged)
	}
	for _, manifest := range []string{"", "{", "{}", `{"format": 1, "key": {"name": "another"}}`} {
		edit(manifestKey, []byte(manifest))
		wantIs(t, get("absent"), ErrDamaged)
	}
}

func TestOnlyARecordThatMayHaveChunksIsSearchedForThem(t *testing.T) {
	s := newStore(t)
	var lists int
	counted := *s
	counted.client = interceptor.NewClient(api, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			lists++
			return c.List(ctx, list, opts...)
		},
	})
	wantDeleted := func(what string, wantLists int) {
		t.Helper()
		lists = 0
		expect.NoError(t, load(t, &counted).Delete(t.Context()))
		expect.Equal(t, "lists to delete "+what, lists, wantLists)
		wantSecrets(t, s, 0)
	}
	small := Parts{"state": []byte("small")}

	expect.NoError(t, load(t, s).Commit(t.Context(), small))
	wantDeleted("a small record", 0)

	expect.NoError(t, load(t, s).Commit(t.Context(), small))
	stale := load(t, s)
	expect.NoError(t, load(t, s).Reserve(t.Context(), 1))
	wantIs(t, stale.Delete(t.Context()), ErrConflict)
	wantDeleted("a record with a chunk that was never committed", 1)

	expect.NoError(t, load(t, s).Commit(t.Context(), small))
	head := secrets(t, s)[0]
	head.Data[manifestKey] = bytes.Replace(head.Data[manifestKey], []byte(`,"headOnly":true`), nil, 1)
	expect.NoError(t, api.Update(t.Context(), &head))
	wantDeleted("a record of the first release", 1)
}
