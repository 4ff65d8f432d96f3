package workspace

import (
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/policy"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// A scope is one reconcile of one Workspace. The stages fill it in from top to bottom.
type scope struct {
	ws        *v1alpha1.Workspace
	scheduler lifecycle.Scheduler
	events    event.Recorder
	poll      time.Duration

	// reader reads the Workspace's inputs, and has it reconciled when they change.
	reader inputs.Reader

	// running is true if this process has an operation of the Workspace under way.
	running bool

	// cached is what cacheEntry held when the reconcile began.
	cacheEntry *lifecycle.CacheEntry[cachedState]
	cached     cachedState

	record  *workspaceRecord
	inputs  *liveInputs
	desired run.Desired

	// policies are those that match the Workspace.
	policies policy.Set

	// invalidRequest is why the annotation run-new cannot be followed, if it cannot.
	invalidRequest error

	// autoApplyRefusal is why hcp.autoApply cannot be followed, if it cannot.
	autoApplyRefusal error

	// dueFetch is nil unless the source is due to be checked.
	dueFetch *sourceCheck

	// waitingFor says which other objects must go first, if any must.
	waitingFor string

	// dueInspection is true if the module must be inspected without being stored.
	dueInspection bool

	decision run.Decision
}

// cachedState is what this process alone knows of a Workspace. Losing it in a
// restart costs only some repeated work.
type cachedState struct {
	source     sourceCheck
	inspection inspection
	store      storeFailure
	watch      watchedWork
	view       viewFailure
	refusal    refusal
	merges     mergeWatch
	handedOver handedOverRecord

	// resumeAt is the earliest time for the next operation.
	resumeAt time.Time
}

// watchedWork is detached work as it was at its last step. It is cleared when the
// executor sees a change, which makes the next step due.
type watchedWork struct {
	work run.DetachedWork

	// snapshot is the digest of the snapshot that the step used, and until is when the
	// next step is due at the latest.
	snapshot string
	until    time.Time
}

func (s *scope) updateCache(change func(*cachedState)) {
	change(&s.cached)
	s.cacheEntry.Update(change)
}

// working reports whether this or another process has an operation of the Workspace
// under way.
func (s *scope) working() bool { return s.running || s.record.busy }

// snapshotFor returns the snapshot that work would use. It is nil if the record is
// damaged.
func (s *scope) snapshotFor(work run.Work) *snapshot.Snapshot {
	return s.record.snapshotsWith(s.inputs.snapshot).For(work, s.record.ledger, s.desired)
}

// watchedWork returns the ledger's detached work as it was at its last step, or nil if
// the next step is due. A changed snapshot makes it due too, so that correcting the
// ProviderConfig unblocks the work at once.
func (s *scope) watchedWork() *run.DetachedWork {
	watch, detached := s.cached.watch, s.record.ledger.Detached
	if detached == nil || time.Now().After(watch.until) || snapshot.Sum(s.snapshotFor(detached.Work)) != watch.snapshot {
		return nil
	}
	s.scheduler.RequeueAfter(time.Until(watch.until))
	return &watch.work
}

func now() time.Time { return time.Now().UTC() }

// An owner is a Workspace by its name and UID, which is how an operation refers to it.
type owner struct {
	types.NamespacedName
	uid types.UID

	// speculativePlan is the ID of the speculative plan that the operation is for, if any.
	speculativePlan string
}

func ownerOf(ws *v1alpha1.Workspace) owner {
	return owner{NamespacedName: client.ObjectKeyFromObject(ws), uid: ws.UID}
}

func (o owner) object() *v1alpha1.Workspace {
	return &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.uid}}
}
