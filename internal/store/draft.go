package store

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/utils/ptr"
)

// When no chunk can be created, large parts stay in the head, which holds 1 MiB.
const (
	// maxHeadSize leaves room for the manifest.
	maxHeadSize = 992 << 10

	// A new large part may fill the head only this far, so that small parts can
	// still grow. A run could not be cancelled otherwise.
	maxHeadSizeWithNewPart = 896 << 10
)

// A draft is the next version of a record, while its parts are being placed.
type draft struct {
	parts map[string]part

	// inline holds the compressed bytes of each part that will be in the head
	// Secret. headLimit is the most bytes that they may add up to.
	inline    map[string][]byte
	headLimit int

	// large names the parts whose inline data is over maxInlineSize.
	large []string

	// toKeep has the checksum of each new kept part.
	toKeep map[string]string

	// created names the chunks that were created for this version.
	created       []string
	chunksChanged bool
}

// newDraft applies changes to the loaded version, with all new data in the head.
func (r *Record) newDraft(changes Parts) *draft {
	d := &draft{parts: map[string]part{}, inline: r.inlineParts(), toKeep: map[string]string{}, headLimit: maxHeadSize}
	maps.Copy(d.parts, r.manifest.Parts)
	for name, data := range changes {
		old, had := d.parts[name]
		p := part{Size: int64(len(data)), SHA256: checksum(data)}
		if had && data != nil && old.SHA256 == p.SHA256 {
			continue
		}
		d.chunksChanged = d.chunksChanged || len(old.Chunks) > 0
		delete(d.parts, name)
		delete(d.inline, name)
		if data == nil {
			continue
		}
		if isKept(name) {
			d.toKeep[name] = p.SHA256
			continue
		}
		d.parts[name], d.inline[name] = p, compress(data)
		if len(d.inline[name]) > maxInlineSize {
			d.headLimit = maxHeadSizeWithNewPart
		}
	}
	if len(changes) == 0 {
		return d // The renewal of a lease moves nothing.
	}
	// This includes large parts that an earlier write left in the head because the
	// store was full.
	for _, name := range slices.Sorted(maps.Keys(d.inline)) {
		if len(d.inline[name]) > maxInlineSize {
			d.large = append(d.large, name)
		}
	}
	return d
}

func (r *Record) inlineParts() map[string][]byte {
	inline := map[string][]byte{}
	for name := range r.manifest.Parts {
		if data := r.head.Data[inlineKey(name)]; data != nil {
			inline[name] = data
		}
	}
	return inline
}

// nextPiece returns the next chunk's worth of a part. Pieces are taken from the
// end, because what stays in the head is read first.
func (d *draft) nextPiece(name string) []byte {
	return d.inline[name][max(0, len(d.inline[name])-chunkSize):]
}

// move records that the part's next piece is now in the named chunk.
func (d *draft) move(name, chunk string) {
	p := d.parts[name]
	p.Chunks = append([]string{chunk}, p.Chunks...)
	d.parts[name], d.chunksChanged = p, true
	d.inline[name] = d.inline[name][:len(d.inline[name])-len(d.nextPiece(name))]
	if len(d.inline[name]) == 0 {
		delete(d.inline, name)
	}
}

func (d *draft) headSize() (size int) {
	for _, data := range d.inline {
		size += len(data)
	}
	return size
}

// placeLargeParts moves large parts to new chunks. If no Secret can be created, it
// falls back on the head and the spare chunks.
func (r *Record) placeLargeParts(ctx context.Context, d *draft) error {
	if len(d.large) == 0 {
		return nil
	}
	if err := r.prepareForChunks(ctx); err != nil {
		return err
	}
	for _, name := range d.large {
		for len(d.inline[name]) > 0 {
			chunk := r.store.newChunk(r.manifest, d.nextPiece(name))
			chunk.Immutable = ptr.To(true)
			err := r.store.createChunk(ctx, r.key, chunk)
			if errors.Is(err, ErrFull) {
				return r.placeWithoutCreating(ctx, d, err)
			}
			if err != nil {
				return errors.Wrapf(err, "cannot store %s", name)
			}
			d.created = append(d.created, chunk.Name)
			d.move(name, chunk.Name)
		}
	}
	return nil
}

// placeWithoutCreating moves the data that the head cannot hold to spare chunks. If
// there are too few spares, it writes nothing and returns refusal.
func (r *Record) placeWithoutCreating(ctx context.Context, d *draft, refusal error) error {
	free, pieces := r.freeSpares(), map[string][]byte{}
	for d.headSize() > d.headLimit {
		name := slices.MaxFunc(d.large, func(a, b string) int { return cmp.Compare(len(d.inline[a]), len(d.inline[b])) })
		if len(free) == 0 || len(d.inline[name]) == 0 {
			return errors.Wrapf(refusal, "cannot store %s", name)
		}
		pieces[free[0]] = d.nextPiece(name)
		d.move(name, free[0])
		free = free[1:]
	}
	for spare, piece := range pieces {
		if err := r.fillSpare(ctx, spare, piece); err != nil {
			return err
		}
	}
	return nil
}

// prepareForChunks writes the head, with its parts unchanged, before chunks are written,
// in two cases.
//
// The head does not exist yet, or says that there are no chunks. It is needed to find the
// chunks if this write is cut off, and its resource version makes this write fail if a
// sweep deletes the chunks meanwhile.
//
// An earlier write has an unknown outcome. Only a newer head ensures that the
// earlier write never takes effect. Its chunks can then be swept, so that retries do
// not pile them up.
func (r *Record) prepareForChunks(ctx context.Context) error {
	unswept := r.store.isUnswept(r.key)
	if !r.manifest.HeadOnly && !unswept && !r.spares.filled {
		return nil
	}
	next := r.manifest
	next.HeadOnly = false
	if err := r.commitHead(ctx, next, r.inlineParts()); err != nil {
		return err
	}
	r.spares.filled = false
	if unswept {
		r.sweep(ctx)
	}
	return nil
}
