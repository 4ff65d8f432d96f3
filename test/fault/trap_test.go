//go:build linux

package fault

import (
	"sync"
	"sync/atomic"
)

// A trap holds the first message that runs into it.
type trap struct {
	sprung atomic.Bool

	once    sync.Once
	opened  chan struct{}
	deliver bool
}

func newTrap() *trap { return &trap{opened: make(chan struct{})} }

// hold reports whether the message is to be delivered. A nil trap holds nothing.
func (t *trap) hold() bool {
	if t == nil || t.sprung.Swap(true) {
		return true
	}
	<-t.opened
	return t.deliver
}

// release lets the message go on, and cut loses it. The first call counts.
func (t *trap) release() { t.open(true) }
func (t *trap) cut()     { t.open(false) }

func (t *trap) open(deliver bool) {
	t.once.Do(func() {
		t.deliver = deliver
		close(t.opened)
	})
}
