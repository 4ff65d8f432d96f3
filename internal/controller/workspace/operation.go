package workspace

import (
	"bytes"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/memory"
	"github.com/terraplane/provider-terraplane/internal/policy"
	"github.com/terraplane/provider-terraplane/internal/redact"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

// planningDelay is how long status goes on saying Queued of a plan that nobody has requested,
// and so nobody follows. A short plan then costs no status write of its own.
const planningDelay = time.Second

// A worker runs operations in the pool. Each has an executor do the work that a
// reconcile has decided on.
type worker struct {
	records    records
	policies   lifecycle.PolicySource
	executors  executor.Executors
	events     runEvents
	runSecrets runSecrets
	metrics    *metrics.Metrics
	log        logr.Logger

	unstoredPlans unstoredPlans
}

// An operation is one step of one piece of work. It never writes the Workspace.
type operation struct {
	// These come from the reconcile that decided on the work.
	owner      owner
	scheduler  lifecycle.Scheduler
	cacheEntry *lifecycle.CacheEntry[cachedState]
	key        store.Key
	work       run.Work
	desired    run.Desired
	live       *snapshot.Snapshot
	decidedOn  []byte // The encoded ledger that the work was chosen for.

	// policies are those that matched subject, which is a copy of the Workspace.
	policies policy.Set
	subject  *v1alpha1.Workspace

	// These are set as the operation goes on.
	record   *workspaceRecord
	executor executor.Executor
	request  executor.Request
	begun    run.Ledger // The ledger that is stored with the intent.
	leased   *leasedRecord

	// tidying deletes the store's spare Secrets while the result is being reported.
	tidying sync.WaitGroup
}

func (w *worker) submit(s *scope) {
	op := &operation{
		owner: ownerOf(s.ws), scheduler: s.scheduler, cacheEntry: s.cacheEntry, key: s.record.Key(),
		work: s.decision.Work, desired: s.desired, live: s.inputs.snapshot, decidedOn: encode(s.record.ledger),
		policies: s.policies, subject: s.policySubject(),
	}
	// Only work in the controller needs a slot for runs. A step of other work makes a
	// few API requests and returns.
	lane := async.Short
	if from := s.snapshotFor(op.work); op.work.Action != run.DoEvaluate && (from == nil || w.executors.Mode(from.Execution) == executor.InProcess) {
		lane = async.Runs
	}
	r := s.record.ledger.Find(op.work.ID)
	routine := op.work.Action == run.DoSync || r != nil && r.Type == run.Check

	report := func(ctx context.Context, result error) {
		op.scheduler.Report(ctx, result)
		op.tidying.Wait()
	}
	s.scheduler.Submit(async.Operation{Lane: lane, Routine: routine, Done: report, Run: func(ctx context.Context) error {
		result, err := w.run(ctx, op)
		if err == nil {
			op.cacheEntry.Update((*cachedState).clearStoreFailure)
			return result
		}
		op.cacheEntry.Update(func(c *cachedState) { c.watch = watchedWork{} })
		if errors.Is(err, errRefused) {
			return postpone(op.cacheEntry, refusalPause)
		}
		if lifecycle.Postponed(ctx, err) {
			return postpone(op.cacheEntry, lifecycle.ConflictPause)
		}
		return recordStoreFailure(op.cacheEntry, op.work, err)
	}})
}

// postpone has an operation run again after a pause, and shows nothing of this try in
// status.
func postpone(entry *lifecycle.CacheEntry[cachedState], pause time.Duration) error {
	entry.Update(func(c *cachedState) { c.resumeAt = time.Now().Add(pause) })
	return async.ErrNoResult
}

// run stores the intent, has the executor take a step, and stores the outcome. result is
// for the condition LastAsyncOperation. err is set if the record could not be read or
// written.
func (w *worker) run(ctx context.Context, op *operation) (result, err error) {
	if op.work.Action == run.DoEvaluate {
		return async.ErrNoResult, w.evaluateAgain(ctx, op)
	}
	if err := w.prepare(ctx, op); err != nil {
		return nil, err
	}
	if err := w.reserveStore(ctx, op); err != nil {
		return nil, err
	}
	ctx, releaseMemory := memory.Track(ctx)
	defer releaseMemory() // Also if the result is never stored.
	intent := op.intent()
	maps.Copy(intent, w.keepFoundState(ctx, op))
	ctx, lease, err := op.record.Acquire(ctx, intent)
	if err != nil {
		return nil, err
	}
	defer lease.Abandon()
	lease.DropSparesInBackground(&op.tidying)
	before := op.record.ledger
	if op.work.Action == run.DoApply && before.Attempt == nil { // Room is reserved, and the apply may take hours.
		op.cacheEntry.Update((*cachedState).clearStoreFailure)
	}
	op.showPhase()
	w.events.record(ctx, op.owner, before, op.begun)

	op.leased = &leasedRecord{
		store: w.records.store, record: op.record.Record, lease: lease, staged: store.Parts{},
		unstored: w.unstoredPlans.get(op.owner.NamespacedName, op.work.ID), destroys: op.request.Run.Type == run.Destroy,
	}
	after, workErr := w.step(ctx, op)
	if err := w.storeResult(ctx, op, after, workErr); err != nil {
		return nil, err
	}
	op.handOverRecord()
	w.events.record(ctx, op.owner, op.begun, after)
	return op.result(after, workErr), nil
}

// showPhase has a reconcile show that the work has begun.
func (op *operation) showPhase() {
	switch {
	case op.begun.Detached != nil: // A step of detached work ends in a moment, and requeues then.
	case op.work.Action == run.DoPlan && op.request.Run.Trigger != run.ByRequest && op.executor.Mode() == executor.InProcess:
		op.scheduler.RequeueAfter(planningDelay)
	default:
		op.scheduler.Requeue()
	}
}

// load reads the record again. It fails if the work was chosen for another ledger.
func (w *worker) load(ctx context.Context, op *operation) (err error) {
	if op.record, err = w.records.loadForOperation(ctx, op.owner, op.key); err != nil {
		return err
	}
	if !bytes.Equal(encode(op.record.ledger), op.decidedOn) {
		return store.ErrConflict
	}
	return nil
}

// prepare checks that the work may still begin, and builds the executor's request.
func (w *worker) prepare(ctx context.Context, op *operation) error {
	if err := w.load(ctx, op); err != nil {
		return err
	}
	if err := w.admit(ctx, op); err != nil {
		return err
	}
	before, d := op.record.ledger, op.desired
	from := op.snapshots().For(op.work, before, d)
	if from == nil {
		return errors.Wrap(store.ErrDamaged, "the run's snapshot is missing")
	}
	if op.executor = w.executors.Named(from.Execution); op.executor == nil {
		return errors.Errorf("this release has no %s executor: upgrade the provider", from.Execution)
	}
	l := before.Begin(op.work, d, from.Module.Revision, now())
	if op.executor.Mode() == executor.Detached {
		l = l.Detach(op.work, now())
	}
	op.begun, op.request = l, executor.Request{
		Key: op.key.ID(), Name: op.owner.Name, Work: op.work, Snapshot: from, Previous: op.record.snapshots.Applied,
		Redactor: redact.New(from.Secrets...),
		// An attempt that has begun uses its stored snapshot, so it does not need the
		// live inputs.
		Limits:   executor.Limits{Timeout: d.Timeout, MayChange: (d.Inputs != "" || l.Attempt != nil) && d.MayApply(l) && !d.Deleting},
		Progress: executor.Progress{Detached: l.Detached, Requeue: requeueOnChange(op.cacheEntry, op.scheduler)},
	}
	req := &op.request
	if req.Previous != nil {
		req.Redactor.Add(req.Previous.Secrets...) // A plan shows old values too.
	}
	if r := l.RunOf(op.work, d); r != nil {
		req.Run, req.Report.Run = *r, r.Remote
		req.Reviewed, req.ObserveOnly = d.MayBeReviewed(before, r), r.Type != run.Destroy && !d.MayApply(l)
		req.PlanJSON = r.Review.WantsJSON
	}
	if l.Attempt != nil && l.Attempt.Remote { // Otherwise Stop says why an apply ended, and must not stop its recovery.
		req.Stop, req.Withdrawn = l.Attempt.Stop, l.Attempt.Withdrawn
	}
	if remote := l.RemoteWorkspace; remote != nil {
		req.Report.WorkspaceID, req.Report.WorkspaceURL = remote.ID, remote.URL
	}
	return nil
}

// requeueOnChange returns the function that an executor calls when the work that it
// watches has changed. It is no method of operation, so that a long watch keeps no
// snapshots in memory.
func requeueOnChange(entry *lifecycle.CacheEntry[cachedState], scheduler lifecycle.Scheduler) func() {
	return func() {
		entry.Update(func(c *cachedState) { c.watch = watchedWork{} })
		scheduler.Requeue()
	}
}

func (op *operation) snapshots() run.Snapshots { return op.record.snapshotsWith(op.live) }

// intent returns what is stored before the executor acts: the ledger, and the
// snapshots that a later step, a recovery or a destroy would need.
func (op *operation) intent() store.Parts {
	parts, from := ledgerParts(op.begun), op.request.Snapshot
	if op.begun.Detached != nil {
		parts[wsrecord.DetachedPart] = from.Encode()
	}
	if op.desired.Remote {
		parts[wsrecord.AppliedPart] = op.snapshots().AppliedWithRemote(from, op.begun).Encode()
	}
	if op.desired.Remote && op.work.Action == run.DoPlan {
		parts[wsrecord.PlanningPart] = from.Encode()
	}
	// A detached apply may never begin, and a destroy then needs the old snapshot. So
	// stageResult replaces that snapshot once the apply has begun.
	if op.work.Action == run.DoApply && (op.begun.Detached == nil || op.request.Previous == nil) {
		maps.Copy(parts, op.applyBegunParts())
	}
	return parts
}

// applyBegunParts returns the parts that make a later destroy use the snapshot of this
// apply.
func (op *operation) applyBegunParts() store.Parts {
	return op.record.appliedParts(op.snapshots().AppliedOnceBegun(&op.request.Run, op.request.Snapshot))
}

// step calls the executor, and returns the resulting ledger. The other parts of the
// result are staged in the leased record.
func (w *worker) step(ctx context.Context, op *operation) (run.Ledger, error) {
	log := w.runSecrets.openLog(ctx, op.owner, op.request.Run)
	op.request.Record, op.request.Log = op.leased, log
	started, watch := time.Now(), watchedWork{}
	if detached := op.begun.Detached; detached != nil {
		started, watch = detached.Started, watchedWork{work: *detached, snapshot: snapshot.Sum(op.request.Snapshot)}
	}

	result, err := op.callExecutor(ctx)
	if op.work.Action == run.DoPlan && err == nil && result.Pending == nil {
		log.setPlan(result.Plan.Text)
		op.reviewPlan(ctx, &result.Plan, log)
		err = op.checkPlan(ctx, &result.Plan)
	}
	if result.Pending != nil {
		result.Pending.Note = truncate(op.request.Redactor.String(result.Pending.Note))
		watch.until = time.Now().Add(result.Pending.RequeueAfter)
	}
	if result.Report != nil {
		result.Report.Unread = truncate(result.Report.Unread)
	}
	result.Failure = failureOf(&op.request, err)
	if result.Failure != nil && op.work.Action == run.DoEdit {
		op.describeEditFailure(ctx, result.Failure)
	}
	after := op.begun.After(op.work, result.Outcome, op.desired, now())
	w.stageResult(ctx, op, result, after)
	w.stageVersion(ctx, op, after, err == nil)

	op.cacheEntry.Update(func(c *cachedState) { c.watch = watch })
	if after.Detached == nil {
		w.metrics.Operation(v1alpha1.WorkspaceKind, string(op.work.Action), started, err)
	}
	log.close(ctx, after.Find(op.work.ID) != nil || after.DriftPlanID() == op.work.ID)
	return after, err
}

func (op *operation) callExecutor(ctx context.Context) (executor.Result, error) {
	var readErr error
	switch {
	case op.work.Action == run.DoRecover && op.begun.Attempt.Work.Action == run.DoPlan:
		return executor.Result{}, nil // A plan leaves nothing to recover.
	case op.work.Action == run.DoPush:
		// A read error must not end detached work that already has the state. Any other
		// push fails in the executor, which refuses an empty state.
		op.request.Push.Force = op.record.push.Force
		op.request.Push.State, readErr = op.leased.Get(ctx, wsrecord.PushedStatePart)
	case op.work.Action == run.DoEdit:
		readErr = op.loadRollback(ctx)
		if readErr != nil && op.record.ledger.Detached == nil {
			return executor.Result{}, readErr
		}
	}
	result, err := op.executor.Step(ctx, op.request)
	if readErr != nil {
		err = errors.WithMessage(err, readErr.Error())
	}
	return result, err
}

// releaseExecutors has every executor clean up after a Workspace, because the Workspace
// may have used several.
func (w *worker) releaseExecutors(ctx context.Context, s *scope) error {
	for _, e := range w.executors {
		if err := e.Release(ctx, s.record.Key().ID(), s.record); err != nil {
			return err
		}
	}
	return nil
}
