// Package async runs operations away from reconciles, and reports their
// results to the objects that asked for them.
package async

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
)

// ErrShutdown is the cause with which operations are interrupted when the
// provider stops.
var ErrShutdown = errors.New("the provider is shutting down")

// ErrCrashed is the result of an operation that panicked.
var ErrCrashed = errors.New("the operation crashed: see the provider's log")

// A Key names the object that an operation is for.
type Key struct {
	Kind string
	types.NamespacedName
}

// An Operation is work that may take long.
type Operation struct {
	Key Key

	// Routine marks a periodic check, which gives way to other work.
	Routine bool

	Run func(ctx context.Context) error

	// Done gets Run's result. It does not hold up a slot.
	Done Callback
}

// A Callback receives an operation's result.
type Callback func(ctx context.Context, result error)

// A Status says where an object's operation is.
type Status int

// The places where an operation can be.
const (
	Idle Status = iota
	Queued
	Running
)

type entry struct {
	rank
	queued    *Operation
	arrival   uint64
	interrupt context.CancelCauseFunc
	reporting bool // The last operation's callback has not returned.
}

// A Pool runs a bounded number of operations, one at a time for each object. A
// free slot goes to the namespace that has the fewest operations running.
type Pool struct {
	slots int
	log   logr.Logger

	mu      sync.Mutex
	ctx     context.Context //nolint:containedctx // That of Start, for operations submitted later.
	entries map[Key]*entry
	queue   queue
	queued  int
	arrived uint64
	busy    int
	wg      sync.WaitGroup
}

// NewPool returns a Pool that runs nothing until it is started.
func NewPool(slots int, log logr.Logger) *Pool {
	return &Pool{slots: slots, log: log, entries: map[Key]*entry{}}
}

// Start runs operations until ctx ends. It then interrupts those that are
// running, and returns when they have reported.
func (p *Pool) Start(ctx context.Context) error {
	runs, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	p.mu.Lock()
	p.ctx = runs
	p.dispatch()
	p.mu.Unlock()

	<-ctx.Done()
	p.mu.Lock()
	stop(ErrShutdown)
	p.mu.Unlock()
	p.wg.Wait()
	return nil
}

// Drain waits, for no longer than timeout, until a Pool whose context has ended
// has no operation left.
func (p *Pool) Drain(timeout time.Duration) {
	drained := make(chan struct{})
	go func() {
		p.wg.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(timeout):
	}
}

// Submit queues op and returns at once. It takes the place of an operation that
// is queued for the same object, and is refused while one is running.
func (p *Pool) Submit(op Operation) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := p.entries[op.Key]
	if e == nil {
		e = &entry{}
		p.entries[op.Key] = e
	}
	switch {
	case e.interrupt != nil:
		return false
	case e.queued != nil:
		p.queue.remove(e)
	default:
		p.queued++
		p.arrived++
		e.arrival = p.arrived
	}
	// It waits for its predecessor's report, so that results arrive in order.
	if e.queued = &op; !e.reporting {
		p.queue.add(e)
	}
	p.dispatch()
	return true
}

// Status returns where an object's operation is.
func (p *Pool) Status(key Key) Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := p.entries[key]; {
	case e != nil && e.interrupt != nil:
		return Running
	case e != nil && e.queued != nil:
		return Queued
	}
	return Idle
}

// Withdraw drops an object's queued operation, if it has one.
func (p *Pool) Withdraw(key Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.entries[key]; e != nil && e.queued != nil {
		p.queue.remove(e)
		p.queued--
		e.queued = nil
		p.tidy(key)
	}
}

// Interrupt ends the context of an object's running operation, if it has one.
func (p *Pool) Interrupt(key Key, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.entries[key]; e != nil && e.interrupt != nil {
		e.interrupt(cause)
	}
}

// Load returns how many operations are queued and running.
func (p *Pool) Load() (queued, running int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.queued, p.busy
}

func (p *Pool) tidy(key Key) {
	if e := p.entries[key]; e.queued == nil && e.interrupt == nil && !e.reporting {
		delete(p.entries, key)
	}
	if len(p.entries) == 0 {
		p.queue = queue{}
	}
}

func (p *Pool) dispatch() {
	for p.ctx != nil && p.ctx.Err() == nil && p.busy < p.slots {
		e := p.queue.start()
		if e == nil {
			return
		}
		op := *e.queued
		e.queued = nil
		p.queued--
		p.busy++

		var ctx context.Context
		ctx, e.interrupt = context.WithCancelCause(p.ctx)
		p.wg.Go(func() { p.run(ctx, op, e) })
	}
}

func (p *Pool) run(ctx context.Context, op Operation, e *entry) {
	result := p.survive(op.Key, func() error { return op.Run(ctx) })

	p.mu.Lock()
	e.interrupt(nil)
	e.interrupt, e.reporting = nil, true
	p.busy--
	p.queue.ended(op.Key.Namespace)
	p.dispatch()
	reportCtx, done := lingering(p.ctx)
	p.mu.Unlock()

	_ = p.survive(op.Key, func() error { op.Done(reportCtx, result); return nil })
	done()

	p.mu.Lock()
	defer p.mu.Unlock()
	if e.reporting = false; e.queued != nil {
		p.queue.add(e)
	}
	p.tidy(op.Key)
	p.dispatch()
}

// survive keeps one operation's panic from killing every other's engine.
func (p *Pool) survive(key Key, work func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = ErrCrashed
			p.log.Error(err, "Panic", "kind", key.Kind, "object", key.NamespacedName, "panic", r, "stack", string(debug.Stack()))
		}
	}()
	return work()
}

// lingering returns a context that ends a little after parent, so that
// operations interrupted by a shutdown can still report.
func lingering(parent context.Context) (context.Context, context.CancelFunc) {
	const grace = 5 * time.Second
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() { stop(); cancel() }
}
