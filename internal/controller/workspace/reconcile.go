// Package workspace reconciles Workspaces. A reconcile reads the record and the
// inputs, asks run.Next what follows, stores that, and submits any work to the pool.
// Status is only ever a view of the record.
//
// This file has the stages of a reconcile, and operation.go what happens in the pool.
package workspace

import (
	"cmp"
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

// A reconciler is the lifecycle.Handler of Workspaces. Each of its parts has only
// the dependencies that its own stages need.
type reconciler struct {
	newScope func(*v1alpha1.Workspace) *scope
	cache    *lifecycle.ObjectCache[cachedState]

	records    records
	resolver   resolver
	requests   requestReader
	graph      graph
	restorer   restorer
	committer  committer
	worker     *worker
	runSecrets runSecrets
	checks     checkQueue
}

// A stage reads what earlier stages have put in the scope, and adds its own part.
type stage func(context.Context, *scope) error

func runStages(ctx context.Context, s *scope, stages ...stage) error {
	for _, next := range stages {
		if err := next(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// Reconcile never waits: fetches, engines and remote calls all run in the pool.
func (r *reconciler) Reconcile(ctx context.Context, ws *v1alpha1.Workspace) (lifecycle.Result, error) {
	s := r.newScope(ws)
	err := runStages(ctx, s,
		r.records.claim,
		r.readDesired,
		decide,
		r.checks.admitCheck,
		settleMerges,
		r.committer.commitAndSubmit,
	)
	if errors.Is(err, errRecordTaken) && meta.WasDeleted(ws) {
		return lifecycle.Result{Destroyed: true}, nil // The state is another Workspace's.
	}
	if err != nil {
		s.scheduler.Withdraw()
		if s.dueInspection && !s.running { // The inspection may show that the Workspace can do without its record.
			submitInspection(s)
		}
		return lifecycle.Result{}, s.showUnwritable(err)
	}
	return r.report(ctx, s)
}

// readDesired works out what the object and its inputs ask for. Inputs that cannot be
// read are no error here: a destroy, a recovery and a cancel all go on without them.
func (r *reconciler) readDesired(ctx context.Context, s *scope) error {
	return runStages(ctx, s,
		r.resolver.resolveInputs,
		r.requests.read,
		r.worker.readPolicies,
		suspendAutoApply,
		r.graph.refuseCycle,
		r.resolver.chooseExecutor,
		lookUpMerges,
		checkSource,
		digestInputs,
		r.graph.waitForOthers,
		waitForModule,
		r.restorer.startLedger,
	)
}

// decide asks the pure decision function what happens next.
func decide(_ context.Context, s *scope) error {
	s.decision = run.Next(s.desired, s.record.ledger, run.Observed{Now: now(), Working: s.working(), Watched: s.watchedWork()})
	return nil
}

// report updates the Workspace's annotations, status and run Secrets from the record.
func (r *reconciler) report(ctx context.Context, s *scope) (lifecycle.Result, error) {
	s.showStoreFailure()
	if s.desired.Deleting && s.record.ledger.Gone() && !s.working() {
		if last := s.record.ledger.Run; last != nil {
			s.ws.Status.AtProvider.Run = s.showRun(last)
		}
		return lifecycle.Result{Destroyed: true}, nil
	}
	s.warnOfUndeclaredVariables()
	restoreErr := r.runSecrets.restore(ctx, s)
	annotateErr := r.requests.annotate(ctx, s)
	result, err := s.showStatus(ctx, r.records.store.Namespace())
	if err != nil {
		return result, err
	}
	return result, cmp.Or(s.problem(), s.autoApplyRefusal, annotateErr, restoreErr)
}

// Release removes the record, unless the Workspace is being orphaned with resources:
// a later Workspace with the same external name adopts that record.
func (r *reconciler) Release(ctx context.Context, ws *v1alpha1.Workspace, _ bool) error {
	s := r.newScope(ws)
	claimErr := r.records.claim(ctx, s)
	switch {
	case s.running:
		if claimErr == nil { // An orphan's run can still be cancelled.
			s.interrupt(run.Next(desiredFromObject(ws), s.record.ledger, run.Observed{Now: now(), Working: true}))
		}
		return errors.New("waiting for a run to end: cancel it to go on sooner")
	case claimErr == nil && s.record.ledger.Detached != nil:
		return r.awaitDetachedWork(ctx, s)
	}
	if err := r.runSecrets.remove(ctx, ownerOf(ws)); err != nil {
		return err
	}
	if claimErr != nil {
		if errors.Is(claimErr, errRecordTaken) || !lifecycle.Policies(ws).ShouldDelete() {
			return nil
		}
		return claimErr
	}
	return runStages(ctx, s, r.worker.releaseExecutors, r.records.removeIfEmpty)
}

// awaitDetachedWork follows the detached work of a Workspace that is being orphaned,
// because its result must reach the record. run.Next starts nothing else meanwhile. It
// always returns an error, which keeps the finalizer.
func (r *reconciler) awaitDetachedWork(ctx context.Context, s *scope) error {
	if err := r.readDesired(ctx, s); err != nil {
		return err
	}
	s.dueFetch, s.desired.Orphaned = nil, true
	if err := runStages(ctx, s, decide, r.committer.commitAndSubmit); err != nil {
		return s.showUnwritable(err)
	}
	executor := cmp.Or(s.record.snapshots.Detached, s.inputs.snapshot).Execution
	return errors.Errorf("waiting for %s %s to end: cancel its run to go on sooner", executor, s.record.ledger.Detached.Location)
}

// InterruptIfCancelled implements lifecycle.Canceller.
func (r *reconciler) InterruptIfCancelled(ctx context.Context, ws *v1alpha1.Workspace) error {
	record, err := r.records.load(ctx, recordKey(ws))
	if err != nil {
		return err
	}
	r.newScope(ws).interrupt(run.Next(desiredFromObject(ws), record.ledger, run.Observed{Now: now(), Working: true}))
	return nil
}

// Forget drops what this process remembers of a Workspace.
func (r *reconciler) Forget(name types.NamespacedName) {
	r.cache.Forget(name)
	r.checks.leave(name)
	r.worker.unstoredPlans.forget(name)
}
