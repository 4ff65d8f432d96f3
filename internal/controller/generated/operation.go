package generated

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/redact"
	"github.com/terraplane/provider-terraplane/internal/resource/driver"
	"github.com/terraplane/provider-terraplane/internal/resource/fields"
	"github.com/terraplane/provider-terraplane/internal/resource/kind"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// Reasons of a LastAsyncOperation that is False, beside upjet's for a failed
// create, update or delete.
const (
	reasonObserveFailure     = "ObserveFailure"
	reasonImportFailure      = "ImportFailure"
	reasonStateLost          = "StateLost"
	reasonCreateInterrupted  = "CreateInterrupted"
	reasonReplacementRefused = "ReplacementRefused"
	reasonAlreadyManaged     = "AlreadyManaged"
)

// An operation makes one resource match its desired state, using only that and the
// record. An operation that finds nothing to change writes nothing and takes no lease.
type operation struct {
	kind   kind.Kind
	want   *desired
	poll   time.Duration
	key    store.Key
	owner  store.Owner
	store  *store.Store
	driver driver.Driver
	log    logr.Logger

	// current reads the object as it is now.
	current func(context.Context) (client.Object, error)

	// retryResult returns the function that is told when a result cannot be stored.
	retryResult func(context.Context) func(error) bool

	// restoreDeadline is until when a missing record may yet be restored.
	restoreDeadline time.Time

	// changeLane is where the operation moves before it applies anything.
	changeLane async.Lane

	// otherOwners lists the objects that may change a resource with one of the
	// names, and claims is held while an object first takes a resource.
	otherOwners func(ctx context.Context, resourceNames []string, inAllShards bool) ([]otherOwner, error)
	claims      *sync.Mutex

	// object is the object without its status, for the Policies to match and to read, and
	// config identifies its ProviderConfig.
	object   client.Object
	config   async.Key
	policies lifecycle.PolicySource

	// announce is told when an apply begins, which may be long before the operation ends.
	announce func(*pendingChange, []event.Event)

	// fromMemory is true if want and record are those of an earlier poll. See poll.go.
	fromMemory bool

	id       string
	record   *store.Record
	stored   resourceRecord
	access   *access
	session  driver.Session
	redactor *redact.Redactor
	lateInit attrs.Values

	// formerAccess is the access that last reached the resource. While it is set, the
	// record keeps it, because the new access may lead to another server. See settings.go.
	formerAccess *access

	// planned is the configuration of the last plan.
	planned attrs.Values

	// requestedName is the user's external name, if the plan creates under it.
	requestedName string

	// unfinished is true if an apply is known to have left more to do.
	unfinished bool

	// change is the record's changePart, or nil.
	change *storedChange

	// reviewed is true once pending, which may be nil, says what status should show.
	reviewed bool
	pending  *pendingChange

	// destroyFailed is true while an update is tried because a destroy has failed.
	destroyFailed bool

	// outdated is true if a data source's stored result is for other arguments.
	outdated bool

	// exists is nil until the operation has found out.
	exists *bool
	action engine.Action
	events []event.Event
}

func (o *operation) name() string {
	if o.action == "" {
		return "observe"
	}
	return string(o.action)
}

func (o *operation) run(ctx context.Context) (*observation, error) {
	if err := o.load(ctx); err != nil {
		return nil, err
	}
	if o.want.Delete && o.nothingToDestroy() {
		return &observation{destroyed: true}, nil
	}
	if err := o.open(ctx); err != nil {
		return nil, err
	}
	defer o.session.Close()

	var err error
	switch {
	case o.want.Delete:
		err = async.WithReason(upjet.ReasonAsyncDeleteFailure, o.destroy(ctx))
		if errors.Is(err, errHeld) {
			return &observation{}, nil
		}
		return &observation{destroyed: err == nil}, o.withManifestNames(err)
	case o.kind.DataSource:
		err = o.readData(ctx)
	default:
		err = o.settleChange(ctx, o.converge(ctx))
	}
	if err == nil {
		err = o.saveSynced(ctx)
	}
	return o.observation(), async.WithReason(reasonObserveFailure, o.withManifestNames(err))
}

// readData reads a data source. Its result is stored like a state, so that a
// restart need not read it again and fieldsFrom finds its secrets.
func (o *operation) readData(ctx context.Context) error {
	state, err := o.session.ReadData(ctx, o.withInitial(o.want.Config, nil))
	if err != nil {
		// The last result stays good through a failed poll, but not for other arguments.
		o.outdated = o.stored.AppliedConfig != snapshot.Sum(o.want.Config)
		return err
	}
	o.stored = resourceRecord{State: state, AppliedConfig: snapshot.Sum(o.want.Config)}
	o.observed(state != nil)
	return nil
}

// withManifestNames rewrites a Terraform provider's diagnostics in place, to name fields
// as a manifest does. It returns the error that it was given.
func (o *operation) withManifestNames(err error) error {
	var failure *engine.Error
	if errors.As(err, &failure) {
		for i, d := range failure.Diagnostics {
			d.Summary, d.Detail = fields.Rename(o.kind.Fields, d.Summary), fields.Rename(o.kind.Fields, d.Detail)
			d.Address = fields.Name(o.kind.Fields, d.Address)
			failure.Diagnostics[i] = d
		}
	}
	return err
}

// saveSynced stores the state of a resource that exists, with the hash of the desired
// state that the resource now matches.
func (o *operation) saveSynced(ctx context.Context) error {
	found := o.observation()
	if found == nil || found.attributes == nil {
		return nil
	}
	o.stored.LastSyncedHash = ""
	if !o.unfinished {
		o.stored.LastSyncedHash = o.want.afterWriteBack(found).hash()
	}
	err := o.save(ctx)
	if o.action != "" {
		return nil // The apply has already stored its result, so the operation has succeeded.
	}
	return err
}

func (o *operation) load(ctx context.Context) (err error) {
	if !o.fromMemory {
		if o.record, err = o.store.Load(ctx, o.key); err != nil {
			return err
		}
	}
	if o.record.Busy() {
		return store.ErrBusy
	}
	// The key holds the name, so an owner with another UID no longer exists.
	o.record.Claim(o.owner)
	o.access = o.want.Access
	if o.access == nil && o.record.Has(accessPart) {
		o.access = &access{}
		if err := o.record.GetJSON(ctx, accessPart, o.access); err != nil {
			return err
		}
	}
	if err := o.record.GetJSON(ctx, resourcePart, &o.stored); err != nil {
		return err
	}
	if err := o.record.GetJSON(ctx, changePart, &o.change); err != nil {
		return err
	}
	return o.loadFormerAccess(ctx)
}

func (o *operation) open(ctx context.Context) (err error) {
	if o.access == nil {
		return errors.New("the resource cannot be deleted without its ProviderConfig and Secrets: restore them, or remove Delete from managementPolicies to leave it")
	}
	o.id = strings.ToLower(rand.Text()[:10])
	o.redactor = redact.New(o.access.Secrets...)
	o.redactor.Add(attrs.Secrets(o.kind.Schema.Block, o.want.Config)...)
	o.redactor.Add(attrs.Secrets(o.kind.Schema.Block, o.want.Initial)...)
	o.redactor.Add(attrs.Secrets(o.kind.Schema.Block, valuesOf(o.kind, o.stored.State))...)
	o.session, err = o.driver.Open(ctx, o.target(o.access, o.key.ID()))
	return err
}

func (o *operation) target(a *access, key string) driver.Target {
	return driver.Target{Kind: o.kind, Access: a.Access, Key: key, Operation: o.id, Redactor: o.redactor, StartTimeout: pluginStartWait}
}

// setState records the resource's state, and the name that follows from it.
func (o *operation) setState(state *driver.State) {
	o.stored.State = state
	o.observed(state != nil)
	if state == nil {
		return
	}
	former := o.stored.ExternalName
	o.stored.ExternalName = o.nameOf(state)
	o.stored.addFormerName(former)
	// After a rename or a replacement, the user's name may name nothing.
	if former != "" && former != o.stored.ExternalName && !hasArgument(o.kind, valuesOf(o.kind, state), o.stored.RequestedName) {
		o.stored.RequestedName = ""
	}
}

func (o *operation) nameOf(state *driver.State) string {
	return cmp.Or(externalName(o.kind, valuesOf(o.kind, state)), o.key.Name)
}

func (o *operation) observed(exists bool) { o.exists = &exists }

// save stores the record if it differs from what is stored.
func (o *operation) save(ctx context.Context) error {
	if o.awaitsRestore() {
		return nil
	}
	parts := o.parts()
	unchanged := o.record.Owner() == o.owner
	for name, data := range parts {
		unchanged = unchanged && o.isStored(ctx, name, data)
	}
	if unchanged {
		return nil
	}
	if err := o.checkFirstWrite(ctx); err != nil {
		return err
	}
	return o.record.Commit(ctx, parts)
}

// isStored reports whether the record has a part with this data, undamaged.
func (o *operation) isStored(ctx context.Context, part string, data []byte) bool {
	if o.fromMemory { // The poll that kept the record has read its parts.
		return o.record.Holds(part, data)
	}
	stored, err := o.record.Get(ctx, part)
	return err == nil && bytes.Equal(stored, data)
}

// checkFirstWrite refuses to create a record if the object has been deleted or replaced
// since the operation was submitted: another replica may have removed the record with
// the object. For a record that exists, the store's own conflict check does this.
func (o *operation) checkFirstWrite(ctx context.Context) error {
	if o.record.Has(resourcePart) {
		return nil
	}
	obj, err := o.current(ctx)
	if kerrors.IsNotFound(err) || err == nil && (obj.GetUID() != o.owner.UID || meta.WasDeleted(obj) != o.want.Delete) {
		return store.ErrConflict
	}
	return errors.Wrap(err, "cannot read the object")
}

// observation returns nil if nothing is known of the resource. If the operation failed
// before reading the resource, the stored state is used, so that a failure after a
// restart does not take the connection Secret away.
func (o *operation) observation() *observation {
	switch state := o.stored.State; {
	case o.outdated:
		return &observation{unavailable: "The data source has not been read with these arguments."}
	case o.exists != nil && !*o.exists:
		return &observation{}
	case state == nil:
		return nil
	default:
		found := o.stored.observation()
		found.lateInit = o.lateInit
		return found
	}
}
