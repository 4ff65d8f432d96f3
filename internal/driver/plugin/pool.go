package plugin

import (
	"context"
	"crypto/sha256"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
)

const (
	// Most calls take less time than a start, so a request waits this long for
	// a busy process before it gets another.
	patience = 250 * time.Millisecond

	// The further processes of a configuration served a burst, and go sooner.
	spareIdle = 10 * time.Second

	// A process that has answered nobody for this long may be stuck on a lock of
	// its own, and is given no more to do until it does.
	stalled = 5 * time.Second

	// The plugin framework keeps a little of every call, so a process is also large
	// once it has doubled, and grown by this much more.
	growthMiB = 16

	// A change may take long, so it needs most of the life of the credentials that
	// its process fetched at the start.
	fresh = time.Minute
)

// Limits bound the processes of a Driver. All must be positive.
type Limits struct {
	Processes int

	// Idle is how long a process is kept without work.
	Idle time.Duration

	// A process that is older or larger finishes its work and gets no more.
	Age       time.Duration
	MemoryMiB int
}

// DefaultLimits replace a process before the shortest common credentials, of
// 15 minutes, run out.
var DefaultLimits = Limits{Processes: 16, Idle: 5 * time.Minute, Age: 10 * time.Minute, MemoryMiB: 1024}

// An Observer is told of each process. It must not block.
type Observer interface {
	Started()
	Stopped(reason string)
}

// A reason says why a process gets no more work.
type reason string

const (
	reasonIdle        reason = "idle"
	reasonAge         reason = "age"
	reasonMemory      reason = "memory"
	reasonEvicted     reason = "evicted"
	reasonFailure     reason = "failure"
	reasonInterrupted reason = "interrupted"
	reasonCrash       reason = "crash"
	reasonFilesGone   reason = "files_gone"
	reasonShutdown    reason = "shutdown"
)

var errClosed = errors.New("the provider is shutting down")

// A configuration is the digest of all that a process is started with.
type configuration [sha256.Size]byte

// A member is a place in the pool, from before its process starts until it has
// gone.
type member struct {
	configuration configuration
	stop          context.CancelFunc
	born          time.Time

	ready   chan struct{} // Closed once process or err is set.
	process *process
	err     error

	users     int
	exclusive bool
	lastUsed  time.Time // When a loan last ended, or began with no other.
	retired   reason
}

type request struct {
	configuration configuration
	exclusive     bool
	start         func(context.Context) (*process, error)

	arrived time.Time
	granted chan *member // Gives nil if the pool closes.
}

// A pool lends processes in the order of asking. A borrower holds one at a
// time, so borrowers never wait for each other in a circle.
type pool struct {
	limits   Limits
	observer Observer
	running  sync.WaitGroup

	mu      sync.Mutex
	members []*member // Oldest first.
	queue   []*request
	alarm   *time.Timer
	closed  bool
}

func newPool(limits Limits, observer Observer) *pool {
	p := &pool{limits: limits, observer: observer}
	p.alarm = time.AfterFunc(time.Hour, func() { p.change(func() {}) })
	return p
}

// change makes a change under the lock, and all that follows from it.
func (p *pool) change(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
	now := time.Now()
	p.expire(now)
	p.serve(now)
	p.setAlarm(now)
}

// borrow returns a member whose process is configured. Give it back.
func (p *pool) borrow(ctx context.Context, r request) (*member, error) {
	for {
		r.arrived, r.granted = time.Now(), make(chan *member, 1)
		m, err := p.await(ctx, &r)
		if err != nil {
			return nil, err
		}
		select {
		case <-m.ready:
		case <-ctx.Done():
			p.giveBack(m, reasonInterrupted)
			return nil, context.Cause(ctx)
		}
		if m.err != nil {
			p.giveBack(m, reasonFailure)
			return nil, m.err
		}
		if !m.born.Before(r.arrived) || m.process.sandbox.Intact() {
			return m, nil
		}
		p.giveBack(m, reasonFilesGone)
	}
}

func (p *pool) await(ctx context.Context, r *request) (*member, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	p.change(func() { p.queue = append(p.queue, r) })
	select {
	case m := <-r.granted:
		if m == nil {
			return nil, errClosed
		}
		return m, nil
	case <-ctx.Done():
	}
	p.change(func() { p.queue = slices.DeleteFunc(p.queue, func(q *request) bool { return q == r }) })
	if len(r.granted) > 0 {
		if m := <-r.granted; m != nil {
			p.giveBack(m, reasonInterrupted)
		}
	}
	return nil, context.Cause(ctx)
}

// giveBack ends a loan. With a reason, the process gets no more work.
func (p *pool) giveBack(m *member, why reason) {
	if why == "" && m.process.residentMiB() > min(p.limits.MemoryMiB, 2*m.process.startMiB+growthMiB) {
		why = reasonMemory
	}
	p.change(func() {
		m.users--
		m.exclusive, m.lastUsed = false, time.Now()
		m.retire(why)
	})
}

// retire keeps the first reason, and stops the process once it has no users.
func (m *member) retire(why reason) {
	if m.retired == "" {
		m.retired = why
	}
	if m.stopping() {
		m.stop()
	}
}

func (m *member) stopping() bool { return m.retired != "" && m.users == 0 }

func (m *member) starting() bool {
	select {
	case <-m.ready:
		return false
	default:
		return true
	}
}

func (m *member) serves(c configuration) bool { return m.retired == "" && m.configuration == c }

func (m *member) suits(r *request, now time.Time) bool {
	return m.serves(r.configuration) && (!r.exclusive || m.starting() || now.Sub(m.born) < fresh)
}

func (p *pool) idleUntil(m *member) time.Time {
	idle := p.limits.Idle
	if first := slices.IndexFunc(p.members, func(o *member) bool { return o.serves(m.configuration) }); p.members[first] != m {
		idle = min(idle, spareIdle)
	}
	return m.lastUsed.Add(idle)
}

func (p *pool) expire(now time.Time) {
	for _, m := range p.members {
		switch {
		case m.retired != "":
		case now.Sub(m.born) >= p.limits.Age:
			m.retire(reasonAge)
		case m.users == 0 && !now.Before(p.idleUntil(m)):
			m.retire(reasonIdle)
		}
	}
}

// serve goes through the queue until it meets a request that no place can be
// freed for. Those behind it then wait too, so that busy processes fall idle.
func (p *pool) serve(now time.Time) {
	freeing := 0
	for _, m := range p.members {
		if m.stopping() {
			freeing++
		}
	}
	blocked := false
	p.queue = slices.DeleteFunc(p.queue, func(r *request) bool {
		if p.closed {
			r.granted <- nil
			return true
		}
		if blocked {
			return false
		}
		m := p.available(r, now)
		switch {
		case m != nil:
		case p.worthWaiting(r, now):
			return false
		case len(p.members) < p.limits.Processes:
			m = p.add(r, now)
		case freeing > 0:
			freeing--
			return false
		default:
			blocked = !p.evict()
			return false
		}
		if m.users++; m.users == 1 {
			m.lastUsed = now
		}
		m.exclusive = r.exclusive
		r.granted <- m
		return true
	})
}

// available prefers the oldest process, so that the others fall idle and go.
func (p *pool) available(r *request, now time.Time) *member {
	for _, m := range p.members {
		joinable := !m.exclusive && !r.exclusive && (m.starting() || now.Sub(m.lastUsed) < stalled)
		if m.suits(r, now) && (m.users == 0 || joinable) {
			return m
		}
	}
	return nil
}

// worthWaiting is also true for as long as a configuration's first process
// starts, which may take a download.
func (p *pool) worthWaiting(r *request, now time.Time) bool {
	i := slices.IndexFunc(p.members, func(m *member) bool { return m.suits(r, now) })
	return i >= 0 && (p.members[i].starting() || now.Sub(r.arrived) < patience)
}

// evict stops the idle process that was used longest ago, if there is one.
func (p *pool) evict() bool {
	var victim *member
	for _, m := range p.members {
		if m.retired == "" && m.users == 0 && (victim == nil || m.lastUsed.Before(victim.lastUsed)) {
			victim = m
		}
	}
	if victim != nil {
		victim.retire(reasonEvicted)
	}
	return victim != nil
}

func (p *pool) setAlarm(now time.Time) {
	var waits []time.Duration
	for _, m := range p.members {
		if m.retired == "" && m.users == 0 {
			waits = append(waits, p.idleUntil(m).Sub(now), m.born.Add(p.limits.Age).Sub(now))
		}
	}
	for _, r := range p.queue {
		if left := r.arrived.Add(patience).Sub(now); left > 0 {
			waits = append(waits, left)
		}
	}
	if len(waits) == 0 {
		p.alarm.Stop()
		return
	}
	p.alarm.Reset(slices.Min(waits))
}

func (p *pool) add(r *request, now time.Time) *member {
	ctx, stop := context.WithCancel(context.Background())
	m := &member{configuration: r.configuration, stop: stop, born: now, ready: make(chan struct{})}
	p.members = append(p.members, m)
	p.observer.Started()
	start := r.start
	p.running.Go(func() { p.keep(ctx, m, start) })
	return m
}

// keep lasts as long as a member does.
func (p *pool) keep(ctx context.Context, m *member, start func(context.Context) (*process, error)) {
	// The kernel kills the process when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer m.stop()

	m.process, m.err = start(ctx)
	p.change(func() {
		if m.err != nil {
			m.retire(reasonFailure)
		}
		m.lastUsed = time.Now()
		close(m.ready)
	})
	if m.err == nil {
		select {
		case <-ctx.Done():
		case <-m.process.exited:
			p.change(func() { m.retire(reasonCrash) })
		}
		m.process.close()
	}
	p.change(func() {
		p.members = slices.DeleteFunc(p.members, func(o *member) bool { return o == m })
		p.observer.Stopped(string(m.retired))
	})
}

func (p *pool) close() {
	p.change(func() {
		p.closed = true
		for _, m := range p.members {
			m.retire(reasonShutdown)
			m.stop()
		}
	})
	p.running.Wait()
}
