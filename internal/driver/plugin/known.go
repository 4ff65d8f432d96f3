package plugin

import (
	"crypto/sha256"
	"sync"
)

// known remembers inputs to which one process has had nothing to say, so that a
// poll spares it the question. It goes with the process.
type known struct{ digests sync.Map }

type input [sha256.Size]byte

func inputOf(typeName string, data []byte) input {
	return sha256.Sum256(append([]byte(typeName+"\x00"), data...))
}

func (k *known) add(i input) { k.digests.Store(i, struct{}{}) }

func (k *known) has(i input) bool {
	_, found := k.digests.Load(i)
	return found
}
