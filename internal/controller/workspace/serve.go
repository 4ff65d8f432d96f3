package workspace

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
)

var workspaceKind = v1alpha1.GroupVersion.WithKind(v1alpha1.WorkspaceKind)

// Serve has Workspaces reconciled whenever the API server serves them. The companions run
// for as long.
func Serve(mgr manager.Manager, rt *lifecycle.Runtime, executors executor.Executors, sources Sources, companions ...lifecycle.Companion) {
	recorder := lifecycle.Recorder(mgr, "terraplane")
	cache := &lifecycle.ObjectCache[cachedState]{}
	records := records{store: rt.Store, client: rt.Live}
	others := NewReader(rt)
	resolver := resolver{executors: executors, sources: sourceResolver{sources}, others: others}
	secrets := runSecrets{client: rt.Live, log: rt.Log}
	events := runEvents{recorder: recorder, metrics: rt.Metrics, runSecrets: secrets}
	worker := &worker{records: records, policies: rt.Policies, executors: executors, events: events, runSecrets: secrets, metrics: rt.Metrics, log: rt.Log}
	fetcher := fetcher{records: records, metrics: rt.Metrics, log: rt.Log}

	speculativeResolver := speculativeResolver{resolver: resolver, inputs: rt.Inputs, records: records}
	speculativePlans := &speculativeReconciler{
		shard: rt.Shard, client: rt.Live, store: rt.Store, pool: rt.Pool, queues: rt.Queues, events: recorder, metrics: rt.Metrics, resolver: speculativeResolver,
		worker: &speculativeWorker{
			store: rt.Store, resolver: speculativeResolver, executors: executors, policies: rt.Policies,
			uploads: uploads{client: rt.Live}, runSecrets: secrets, log: rt.Log,
		},
	}

	lifecycle.Serve(mgr, rt, lifecycle.Kind[*v1alpha1.Workspace]{
		Definition: lifecycle.Definition{GVK: workspaceKind, Plural: "workspaces", Cached: &v1alpha1.Workspace{}, Indexes: indexes},
		New:        func() *v1alpha1.Workspace { return &v1alpha1.Workspace{} },
		NewList:    func() resource.ManagedList { return &v1alpha1.WorkspaceList{} },
		Companions: append(companions, speculativePlans.companion(rt)),
	}, func(c *lifecycle.Controller) lifecycle.Handler[*v1alpha1.Workspace] {
		return &reconciler{
			newScope: func(ws *v1alpha1.Workspace) *scope {
				s := &scope{ws: ws, scheduler: c.SchedulerFor(ws), cacheEntry: cache.For(ws), poll: c.PollInterval(ws), events: recorder}
				// Read the pool's status, then the cache, and only later the record. If
				// an operation ends in between, this reconcile sees it as running or
				// sees all of its results.
				s.running = s.scheduler.Status() == async.Running
				s.cached, s.reader = s.cacheEntry.Get(), rt.Inputs.For(s.scheduler.Key)
				return s
			},
			cache: cache, records: records, resolver: resolver, worker: worker, runSecrets: secrets,
			requests:  requestReader{client: rt.Live},
			graph:     graph{others: others, records: records, resolver: resolver, cached: c.Cached, findInAllShards: rt.FindInAllShards, referrers: rt.Referrers},
			restorer:  restorer{storeNamespace: rt.Store.Namespace()},
			committer: committer{client: rt.Live, events: events, worker: worker, fetcher: fetcher},
		}
	})
}
