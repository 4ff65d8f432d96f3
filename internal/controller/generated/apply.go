package generated

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/resource/driver"
	"github.com/terraplane/provider-terraplane/internal/resource/fields"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
)

var outcomes = map[engine.Action]struct {
	failure xpv2.ConditionReason
	success event.Reason
	message string
}{
	engine.Create:  {upjet.ReasonAsyncCreateFailure, "CreatedExternalResource", "Created the external resource"},
	engine.Update:  {upjet.ReasonAsyncUpdateFailure, "UpdatedExternalResource", "Updated the external resource"},
	engine.Replace: {upjet.ReasonAsyncUpdateFailure, "ReplacedExternalResource", "Replaced the external resource"},
	engine.Delete:  {upjet.ReasonAsyncDeleteFailure, "DestroyedExternalResource", "Destroyed the external resource"},
}

// apply stores its intent, carries out the plan, and stores the result. Every change to a
// resource is made here, so this is where the Policies are asked. It returns errHeld if
// one holds the change.
func (o *operation) apply(ctx context.Context, plan *driver.Plan) error {
	if o.fromMemory {
		return errReconcileFirst
	}
	policies := &review{op: o, plan: plan}
	if err := policies.checkCached(ctx); err != nil {
		return err
	}
	if err := o.checkSettingsFor(ctx, plan.Action); err != nil {
		return err
	}
	if !async.TryMove(ctx, o.changeLane) {
		return errNoChangeSlot
	}
	if err := policies.checkLive(ctx); err != nil {
		return err
	}
	if !o.kind.Provider.StateOnly { // A resource that exists only in its state loses nothing if interrupted.
		async.DelayShutdown(ctx)
	}
	if err := o.checkFirstWrite(ctx); err != nil {
		return err
	}
	if !o.want.Delete { // A delete makes room, so a full store never stops it.
		// An ordinary state fits in the record's head Secret. A larger one is split into
		// chunks, and its next version needs as many again.
		if err := o.record.Reserve(ctx, len(o.record.Chunks(resourcePart))); err != nil {
			return errors.Wrapf(err, "the %s has not started", plan.Action)
		}
	}
	events := policies.begin()
	pending := o.recordIntent(plan)
	leased, lease, err := o.record.Acquire(ctx, o.parts())
	if err != nil {
		return err
	}
	defer lease.Abandon()
	o.announce(o.pending, events)

	before := o.stored.State
	state, applyErr := o.session.Apply(leased)
	interrupted := context.Cause(leased)
	applyErr = o.withManifestNames(applyErr)
	if !errors.Is(applyErr, driver.ErrCutOff) {
		o.recordResult(state)
	}
	if applyErr == nil {
		o.change, o.pending = nil, nil
	}
	switch {
	case state == nil:
	case applyErr == nil && !o.want.Delete:
		o.markSynced()
	case state.Tainted && (plan.Current == nil || !bytes.Equal(plan.Current.Attributes, state.Attributes)) && interrupted != nil && !o.kind.Provider.StateOnly:
		// The create was interrupted while it waited, and did not fail. Keep the resource:
		// the next operation reads it, and updates whatever the create did not get to.
		o.untaint()
		state, o.stored.Resumed = o.stored.State, time.Now().UTC()
	case state.Tainted && applyErr != nil && plan.Action != engine.Delete:
		o.stored.CreateError = applyErr.Error()
	case applyErr != nil && plan.Action == engine.Update:
		// A Terraform provider may return the state of a failed update as if it had worked.
		// Store that state, since the update may have partly worked, but show the earlier
		// one.
		defer func() { o.stored.State = before }()
	}

	var rescued store.Parts
	if state != nil && plan.Action != engine.Delete { // A delete is simply repeated, and its record may have gone with the object.
		rescued = store.Parts{rescuedPart: encode(&rescue{Operation: o.id, State: state})}
	}
	if err := lease.Finish(ctx, o.parts(), rescued, o.retryResult(ctx)); err != nil {
		return err
	}
	switch {
	case applyErr == nil:
		o.events = append(o.events, o.successEvent(plan))
	case errors.Is(interrupted, store.ErrLeaseLost):
		return interrupted
	case state == nil && pending.ExternalName != "" && strings.Contains(strings.ToLower(strings.ReplaceAll(applyErr.Error(), " ", "")), "alreadyexists"):
		applyErr = errors.Errorf("%s. To adopt it, set the annotation %s to %q", strings.TrimSuffix(applyErr.Error(), "."), meta.AnnotationKeyExternalName, pending.ExternalName)
	}
	return async.WithReason(outcomes[plan.Action].failure, applyErr)
}

// recordIntent puts the planned action in o.stored, with what another process would need
// to find the resource if this one dies during the apply.
func (o *operation) recordIntent(plan *driver.Plan) *intent {
	o.action, o.stored.LastSyncedHash = plan.Action, ""
	pending := &intent{ID: o.id, Action: plan.Action, Started: time.Now().UTC().Truncate(time.Second)}
	if o.kind.Importable && plan.Action != engine.Delete {
		pending.ExternalName = externalName(o.kind, o.planned)
		if identityName(o.kind, o.planned) != "" {
			pending.Identity = identityIn(o.kind, o.planned)
		}
	}
	o.markConfigured()
	o.stored.Pending = pending
	return pending
}

func (o *operation) successEvent(plan *driver.Plan) event.Event {
	outcome := outcomes[plan.Action]
	if changed := o.changedAttributes(plan); len(changed) > 0 && (plan.Action == engine.Update || len(plan.ReplacedBy) > 0) {
		return event.Normal(outcome.success, outcome.message+": "+fields.Names(o.kind.Fields, changed))
	}
	return event.Normal(outcome.success, outcome.message)
}

// markSynced sets the hashes that saveSynced will most likely set, so that they are
// stored with the apply's result and a second write is often saved. That is safe,
// because the object matches LastSyncedHash only after the result has been written back
// to it.
func (o *operation) markSynced() {
	found := o.observation()
	if o.want.LateInit && found.lateInit == nil {
		found.lateInit = o.lateInitCandidates()
	}
	o.markApplied(o.lateInit)
	o.stored.LastSyncedHash = o.want.afterWriteBack(found).hash()
}

// recordResult puts the state that the pending apply ended with in o.stored.
func (o *operation) recordResult(state *driver.State) {
	action := o.stored.Pending.Action
	o.stored.Pending, o.stored.Changed = nil, true
	o.setState(state)
	if state == nil {
		return
	}
	if action == engine.Create || action == engine.Replace {
		o.stored.Created, o.stored.CreateError = true, ""
	}
	if o.stored.ManagedSince.IsZero() && o.want.manages() && !o.kind.Provider.StateOnly {
		o.stored.ManagedSince = time.Now().UTC()
	}
	if o.requestedName != "" {
		o.stored.RequestedName = o.requestedName
	}
	o.stored.addFormerName(o.want.ExternalName)
}

// untaint clears the mark of a failed or interrupted create, so that the resource is not
// replaced.
func (o *operation) untaint() {
	if state := o.stored.State; state != nil && state.Tainted {
		kept := *state
		kept.Tainted = false
		o.stored.State, o.stored.CreateError = &kept, ""
	}
}
