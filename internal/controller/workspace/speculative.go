package workspace

// The files named speculative*.go are a second controller of Workspaces, which makes their
// speculative plans. Package speculative has its decisions. It only reads a Workspace's record,
// and of the Workspace it writes only status.atProvider.speculativePlans and the annotations
// that ask for plans. It holds no finalizer, and cleans up after the Workspace if need be.

import (
	"context"
	"crypto/rand"
	"reflect"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/speculative"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

const speculativeReconcileTimeout = time.Minute

// A speculativeReconciler reconciles the speculative plans of Workspaces.
type speculativeReconciler struct {
	shard    shard.Name
	client   client.Client
	store    *store.Store
	pool     *async.Pool
	queues   *lifecycle.Queues
	events   event.Recorder
	metrics  *metrics.Metrics
	resolver speculativeResolver
	worker   *speculativeWorker

	// cache has an entry for each plan, and not for each Workspace.
	cache lifecycle.ObjectCache[cachedPlan]
}

// cachedPlan is what this process alone knows of a speculative plan. Losing it in a restart
// costs only some repeated work.
type cachedPlan struct {
	// These are the fields of speculative.Observed.
	resumeAt, retryAt time.Time
	finished          speculative.Action

	// failures counts the operations in a row that could not store their result, and err is
	// the error of the last.
	failures int
	err      error
}

// A speculativeScope is one reconcile of one Workspace's speculative plans.
type speculativeScope struct {
	// key is the Workspace's in this controller's queue.
	key async.Key

	// ws has only a name and a namespace if the Workspace is gone.
	ws *v1alpha1.Workspace

	record   *store.Record
	list     speculative.List
	observed map[string]speculative.Observed
	desired  speculative.Desired
}

func speculativeQueueKey(name types.NamespacedName) async.Key {
	return async.Key{Kind: wsrecord.SpeculativeListKind, NamespacedName: name}
}

func (s *speculativeScope) planKey(p *speculative.Plan) store.Key {
	return wsrecord.SpeculativePlanKey(s.ws.Namespace, p.Run.ID)
}

// poolKey is each plan's own, because the pool runs one operation at a time for a key.
func (s *speculativeScope) poolKey(p *speculative.Plan) async.Key {
	key := s.planKey(p)
	return async.Key{Kind: key.Kind, NamespacedName: types.NamespacedName{Namespace: key.Namespace, Name: key.Name}}
}

func (r *speculativeReconciler) cacheEntry(s *speculativeScope, p *speculative.Plan) *lifecycle.CacheEntry[cachedPlan] {
	return r.cache.For(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: s.ws.Namespace, Name: p.Run.ID}})
}

// Reconcile never waits: fetches, plans and cleaning up all run in the pool.
func (r *speculativeReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, speculativeReconcileTimeout)
	defer cancel()
	s := &speculativeScope{
		key: speculativeQueueKey(req.NamespacedName), ws: owner{NamespacedName: req.NamespacedName}.object(),
		observed: map[string]speculative.Observed{},
	}
	err := r.reconcile(ctx, s)
	if store.Contended(err) || kerrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: lifecycle.ConflictPause}, nil
	}
	if err != nil && s.ws.UID != "" { // Status cannot show a plan that could not be stored.
		r.events.Event(s.ws, event.Warning("SpeculativePlanFailure", err))
	}
	return reconcile.Result{}, err
}

func (r *speculativeReconciler) reconcile(ctx context.Context, s *speculativeScope) error {
	if err := r.load(ctx, s); err != nil {
		return err
	}
	if s.ws.UID != "" && !r.shard.Owns(s.ws) {
		r.letGo(s)
		return nil
	}
	if meta.IsPaused(s.ws) || s.ws.UID != "" && lifecycle.Policies(s.ws).IsPaused() {
		for i := range s.list.Plans {
			r.pool.Withdraw(s.poolKey(&s.list.Plans[i]))
		}
		return nil
	}
	if err := r.observe(ctx, s); err != nil {
		return err
	}
	r.readDesired(ctx, s)
	decision := speculative.Next(s.desired, s.list, s.observed, now())
	if err := r.commit(ctx, s, decision.List); err != nil {
		return err
	}
	for _, work := range decision.Work {
		r.submit(s, work)
	}
	if !decision.WakeAt.IsZero() {
		r.queues.WakeAfter(s.key, time.Until(decision.WakeAt))
	}
	if s.ws.UID == "" {
		return nil
	}
	// Status comes first, so that a client never finds its request in neither place.
	if err := r.writeStatus(ctx, s); err != nil {
		return err
	}
	return r.removeRequests(ctx, s)
}

// letGo leaves the plans of a Workspace to the shard that it belongs to. A plan that is running
// here goes on, and stores its result.
func (r *speculativeReconciler) letGo(s *speculativeScope) {
	r.resolver.inputs.Watcher.Forget(s.key)
	for i := range s.list.Plans {
		key := s.poolKey(&s.list.Plans[i])
		r.pool.Withdraw(key)
		r.cache.Forget(key.NamespacedName)
	}
}

func (r *speculativeReconciler) load(ctx context.Context, s *speculativeScope) (err error) {
	if err := r.client.Get(ctx, s.key.NamespacedName, s.ws); client.IgnoreNotFound(err) != nil {
		return errors.Wrap(err, "cannot read the Workspace")
	}
	s.ws.SetGroupVersionKind(workspaceKind) // Decoding clears it, and Policies read it.
	s.ws.ManagedFields = nil
	if s.record, err = r.store.Load(ctx, wsrecord.SpeculativeListKey(s.ws.Namespace, s.ws.Name)); err != nil {
		return err
	}
	s.list.Salt = rand.Text() // A stored list replaces it.
	return s.record.GetJSON(ctx, wsrecord.SpeculativeListPart, &s.list)
}

// observe reads the pool's status, then the cache, and only then a plan's record. If an
// operation ends in between, the plan is seen as working or with all of its results.
func (r *speculativeReconciler) observe(ctx context.Context, s *speculativeScope) error {
	for i := range s.list.Plans {
		p := &s.list.Plans[i]
		o := speculative.Observed{Working: r.pool.Status(s.poolKey(p)) == async.Running}
		cached := r.cacheEntry(s, p).Get()
		o.ResumeAt, o.RetryAt, o.Finished = cached.resumeAt, cached.retryAt, cached.finished
		if p.Admitted && p.Run.Active() {
			record, err := r.store.Load(ctx, s.planKey(p))
			if err == nil {
				err = record.GetJSON(ctx, wsrecord.SpeculativeProgressPart, &o.Progress)
			}
			if err != nil {
				return err
			}
			if record.Busy() && !o.Working { // Another process holds the lease, and will not requeue.
				o.RetryAt = time.Now().Add(lifecycle.BusyPause)
			}
		}
		s.observed[p.Run.ID] = o
	}
	return nil
}

func (r *speculativeReconciler) readDesired(ctx context.Context, s *speculativeScope) {
	ws, reader := s.ws, r.resolver.inputs.For(s.key)
	s.desired = speculative.Desired{
		Owner:    speculative.Owner{UID: string(ws.UID), Deleting: meta.WasDeleted(ws)},
		Requests: speculative.Requests(ws.Annotations),
		Cancel:   annotation(ws, v1alpha1.AnnotationCancel),
		Timeout:  duration(ws.Spec.ForProvider.Timeout, defaultTimeout),
	}
	// Entries may outlast spec.pullRequests for a moment. They must never be planned with the
	// Workspace's own configuration.
	if ws.Spec.ForProvider.PullRequests == nil {
		return
	}
	// So may the Open entry of a fork outlast allowForks. That change of the spec would even
	// have its failed plan made again.
	s.desired.PullRequests = slices.DeleteFunc(slices.Clone(ws.Status.AtProvider.PullRequests), func(pr v1alpha1.PullRequest) bool {
		return pr.Fork && pr.State == v1alpha1.PullRequestOpen && !ws.Spec.ForProvider.PullRequests.AllowForks
	})
	if slices.ContainsFunc(s.desired.PullRequests, func(pr v1alpha1.PullRequest) bool { return pr.State == v1alpha1.PullRequestOpen }) {
		s.desired.Settings = r.resolver.settingsDigest(ctx, reader, ws)
	}
}

// commit stores the list, or deletes its record once it is empty.
func (r *speculativeReconciler) commit(ctx context.Context, s *speculativeScope, after speculative.List) (err error) {
	switch {
	case len(after.Plans) == 0:
		err = s.record.Delete(ctx)
	case !reflect.DeepEqual(after, s.list):
		s.record.MarkListed()
		err = s.record.Commit(ctx, executor.JSONPart(wsrecord.SpeculativeListPart, after))
	}
	if err != nil {
		return errors.Wrap(err, "cannot store the speculative plans")
	}
	for _, was := range s.list.Plans {
		if !slices.ContainsFunc(after.Plans, func(p speculative.Plan) bool { return p.Run.ID == was.Run.ID }) {
			r.cache.Forget(s.poolKey(&was).NamespacedName)
		}
	}
	r.countEnded(s.list, after)
	s.list = after
	return nil
}

// countEnded counts plans as runs of a type of their own. They are not counted as operations,
// whose failures raise an alert: code that is not merged yet is often broken.
func (r *speculativeReconciler) countEnded(before, after speculative.List) {
	for _, p := range after.Plans {
		if !p.Run.Active() && !slices.ContainsFunc(before.Plans, func(was speculative.Plan) bool { return was.Run.ID == p.Run.ID && !was.Run.Active() }) {
			p.Run.Type, p.Run.Changes = "speculative-plan", nil
			r.metrics.Run(p.Run)
		}
	}
}

func (r *speculativeReconciler) submit(s *speculativeScope, work speculative.Work) {
	p, queueKey := &work.Plan, s.key
	op := &speculativeOperation{
		action: work.Action, plan: *p, progress: s.observed[p.Run.ID].Progress, key: s.planKey(p), poolKey: s.poolKey(p),
		ws: s.ws.DeepCopy(), timeout: s.desired.Timeout, cacheEntry: r.cacheEntry(s, p), requeue: func() { r.queues.Wake(queueKey) },
	}
	op.ws.Status = v1alpha1.WorkspaceStatus{AtProvider: v1alpha1.WorkspaceObservation{Record: op.ws.Status.AtProvider.Record}}
	submitted := work.Action != "" && r.pool.Submit(async.Operation{
		// The plans of pull requests give way to the namespace's runs.
		Key: op.poolKey, Lane: r.worker.laneOf(op), Routine: p.Code.PullRequest != 0 && work.Action == speculative.Step && !op.progress.HandedOver(),
		Run:  func(ctx context.Context) error { return r.worker.run(ctx, op) },
		Done: op.done,
	})
	if !submitted && work.Interrupt != "" {
		r.pool.Interrupt(op.poolKey, work.Interrupt)
	}
}

func (r *speculativeReconciler) removeRequests(ctx context.Context, s *speculativeScope) error {
	err := lifecycle.Edit(ctx, r.client, s.ws, func() {
		for _, request := range s.desired.Requests {
			meta.RemoveAnnotations(s.ws, v1alpha1.AnnotationPrefixSpeculativePlan+request.Token)
		}
	})
	return errors.Wrap(client.IgnoreNotFound(err), "cannot remove the requests for speculative plans")
}
