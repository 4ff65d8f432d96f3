package generated

import (
	"context"
	"reflect"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/async/pacing"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/store"
)

const (
	shortestRetry = 2 * time.Second
	longestRetry  = 5 * time.Minute

	shortestRelease = time.Second
	longestRelease  = time.Minute
)

// A cachedState is what this process knows of an object's last operation. Losing it does
// no harm: the next operation finds everything out again.
type cachedState struct {
	hash     string // Of the desired state that the operation was given.
	due      time.Time
	failures int
	err      error
	observed *observation

	// waitingChange is the hash for which an operation planned a change, but found no free
	// slot in the change lane to apply it.
	waitingChange string

	// awaitingResult is true from the start of an operation for a new hash until an
	// operation has a result. Comparing hashes is not enough, because hash is also set
	// when an operation is postponed.
	awaitingResult bool

	// lastPluginWait is when an operation was last postponed because its plugin process
	// had not started.
	lastPluginWait time.Time

	// destroying is true once the destroy has been submitted.
	destroying bool

	// storeErr is why the running operation cannot store its result yet.
	storeErr error

	// recordMissing is true if the object once had a record, and none was found.
	recordMissing bool

	// pending is the change that a Policy holds, or nil. Until pendingKnown is true, as
	// after a restart, status keeps the one that it shows.
	pending      *pendingChange
	pendingKnown bool

	// releasing is true, in a reconcile's own copy, if the operation is due because the
	// held change may be allowed now. releases counts such operations, and nextRelease
	// spaces them, in case the API server keeps disagreeing with the cache.
	releasing   bool
	releases    int
	nextRelease time.Time

	// idle is what polls use in place of the API server, or nil. Any reconcile drops it.
	idle *idleInputs

	// reader has the Secrets that were read for an operation, until that has ended. They
	// serve for as long as the object stays at readerGeneration.
	reader           *inputs.Reader
	readerGeneration int64

	// reconciles counts the object's reconciles in this process.
	reconciles int
}

// begin counts a reconcile, and brings the next poll forward if the poll interval has
// been shortened.
func (c *cachedState) begin(uid types.UID, poll time.Duration) {
	c.reconciles++
	c.idle, c.reader = nil, nil
	if c.failures == 0 && time.Until(c.due) > max(poll, pluginStartWait) {
		c.due = nextPoll(uid, poll)
	}
}

// nothingNewSince reports whether an operation that was submitted when the cache held
// last has left nothing for a reconcile to do. It is false if any reconcile ran
// meanwhile, since that one may have seen an edit and been unable to submit.
func (c *cachedState) nothingNewSince(last cachedState) bool {
	return c.reconciles == last.reconciles && c.hash == last.hash && last.err == nil &&
		!last.awaitingResult && !last.releasing && last.waitingChange == "" && c.recordMissing == last.recordMissing && reflect.DeepEqual(c.observed, last.observed) &&
		c.pendingKnown == last.pendingKnown && reflect.DeepEqual(c.pending, last.pending)
}

// recordPending keeps the known change if an operation for the same desired state has
// failed before it could plan, as when the server is down.
func (c *cachedState) recordPending(op *operation) {
	switch {
	case op.reviewed:
		c.pending, c.pendingKnown = op.pending, true
	case c.pending != nil && c.pending.hash != op.want.hash():
		c.pending = nil
	}
}

func (c *cachedState) countRelease() {
	c.releases++
	c.nextRelease = time.Now().Add(pacing.Backoff(c.releases, shortestRelease, longestRelease))
}

func (c *cachedState) recordResult(hash string, found *observation, err error, poll time.Duration) {
	if hash != c.hash || err == nil {
		c.failures = 0
	}
	c.hash, c.err, c.waitingChange = hash, err, ""
	c.awaitingResult, c.lastPluginWait = false, time.Time{}
	if found != nil {
		c.observed = found
	}
	pause := poll
	if err != nil {
		c.failures++
		pause = pacing.Backoff(c.failures, shortestRetry, longestRetry)
	}
	if store.Unwritable(err) || errors.Is(err, store.ErrDamaged) {
		pause = min(pause, lifecycle.LongestStoreRetry)
	}
	c.due = time.Now().Add(pause)
}

// restoreFromStore fills the cache of a healthy object from its record, so that a
// restart does not check every resource at once. If anything is in doubt, the cache
// stays empty and an operation runs immediately.
func (h *handler) restoreFromStore(ctx context.Context, obj *object) {
	if !isHealthy(obj) {
		return
	}
	record, stored, err := loadRecord(ctx, h.controller.Store, RecordKey(h.kind, client.ObjectKeyFromObject(obj)))
	if err != nil || record.Busy() || record.Has(changePart) || record.Owner().UID != obj.GetUID() {
		return
	}
	if stored.LastSyncedHash == "" || stored.Pending != nil || stored.State == nil || stored.State.SchemaVersion != h.kind.Schema.Version {
		return
	}
	h.cache.For(obj).Update(func(c *cachedState) {
		c.hash, c.observed, c.due = stored.LastSyncedHash, stored.observation(), nextPoll(obj.GetUID(), h.controller.PollInterval(obj))
		c.pendingKnown = true
	})
}

func isHealthy(obj *object) bool {
	return !meta.WasDeleted(obj) && obj.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue &&
		obj.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionTrue &&
		obj.GetCondition(async.TypeLastAsyncOperation).Status != corev1.ConditionFalse
}

// nextPoll returns when to check an object whose last check is not known.
func nextPoll(uid types.UID, poll time.Duration) time.Time {
	return pacing.NextPoll(string(uid), pacing.OwnInterval(string(uid), poll), time.Now())
}
