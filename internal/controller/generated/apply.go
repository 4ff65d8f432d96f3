package generated

import (
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/engine"
	"github.com/terraplane/provider-terraplane/internal/store"
)

var outcomes = map[engine.Action]struct {
	failure xpv2.ConditionReason
	success event.Event
}{
	engine.Create:  {upjet.ReasonAsyncCreateFailure, event.Normal("CreatedExternalResource", "Created the external resource")},
	engine.Update:  {upjet.ReasonAsyncUpdateFailure, event.Normal("UpdatedExternalResource", "Updated the external resource")},
	engine.Replace: {upjet.ReasonAsyncUpdateFailure, event.Normal("ReplacedExternalResource", "Replaced the external resource")},
	engine.Delete:  {upjet.ReasonAsyncDeleteFailure, event.Normal("DestroyedExternalResource", "Destroyed the external resource")},
}

// apply stores its intent, carries out the plan, and stores the result.
func (o *operation) apply(ctx context.Context, plan *driver.Plan) error {
	if err := o.checkFirstWrite(ctx); err != nil {
		return err
	}
	o.action, o.stored.Answered = plan.Action, ""
	o.stored.Pending = &intent{ID: o.id, Action: plan.Action, Started: time.Now().UTC().Truncate(time.Second)}
	if o.kind.Importable {
		if name, err := externalName(o.kind.ExternalName, attrs.WithInitial(o.want.Config, o.want.Initial, nil)); err == nil {
			o.stored.Pending.ExternalName = name
		}
	}
	// This fails if anyone has written the record since the plan's state was read.
	leased, lease, err := o.record.Acquire(ctx, o.parts())
	if err != nil {
		return err
	}
	defer lease.Abandon()

	before, expectedName := o.stored.State, o.stored.Pending.ExternalName
	state, applyErr := o.session.Apply(leased)
	if !errors.Is(applyErr, driver.ErrCutOff) {
		o.finish(state)
	}
	if applyErr == nil && state != nil {
		o.stored.Answered = o.expectedAnswer()
	}
	if applyErr != nil && plan.Action == engine.Update && state != nil {
		// A provider may record an update that failed as if it had worked. Keep
		// that, since part of it may have, but show what was last seen.
		defer func() { o.stored.State = before }()
	}
	interrupted := context.Cause(leased)
	retrying := func(err error) { o.log.Error(err, "Cannot store the state; trying again") }
	if err := lease.Release(ctx, o.parts(), retrying); err != nil {
		// A delete is simply repeated, and its record may have gone with the object.
		if state != nil && plan.Action != engine.Delete {
			o.record.Rescue(ctx, rescuedPart, encode(&rescue{Operation: o.id, State: state}), retrying)
		}
		return err
	}
	if applyErr != nil && errors.Is(interrupted, store.ErrLeaseLost) {
		return interrupted
	}
	if applyErr == nil {
		o.events = append(o.events, outcomes[plan.Action].success)
	} else if state == nil && expectedName != "" && strings.Contains(applyErr.Error(), "already exists") {
		applyErr = errors.Errorf("%s. To adopt it, set the annotation %s to %q", strings.TrimSuffix(applyErr.Error(), "."), meta.AnnotationKeyExternalName, expectedName)
	}
	return async.WithReason(outcomes[plan.Action].failure, applyErr)
}

// expectedAnswer spares conclude a write, unless a provider refuses a late-
// initialised value. No object matches it before it has been shown the result.
func (o *operation) expectedAnswer() string {
	found := o.finding()
	if o.want.LateInit && found.lateInit == nil {
		found.lateInit = o.unset()
	}
	return o.want.onceShown(found).digest()
}

// finish records the state that the pending apply ended with.
func (o *operation) finish(state *driver.State) {
	action := o.stored.Pending.Action
	o.stored.Pending = nil
	o.stored.Changed = true
	o.stored.Created = o.stored.Created || state != nil && (action == engine.Create || action == engine.Replace)
	o.setState(state)
	if state != nil {
		o.stored.retire(o.want.ExternalName)
	}
}

func (o *operation) nothingToDestroy() bool {
	if o.record.Has(resourcePart) {
		return o.stored.State == nil && o.stored.Pending == nil
	}
	// Without a record there may still be a resource: one that the store lost,
	// or one that the object names and nobody got round to importing.
	named := o.want.ExternalName != "" && o.kind.Importable && o.access != nil
	return o.kind.Provider.StateOnly || !o.want.Created && !named
}

func (o *operation) destroy(ctx context.Context) error {
	err := o.recover(ctx)
	if async.ReasonOf(err) == reasonCreateInterrupted {
		// Nobody can say that what may exist is ours, so it is not ours to drop.
		o.events = append(o.events, event.Warning(reasonCreateInterrupted, errors.Errorf("the object is deleted, but %s", o.mayExist())))
		o.stored.Pending, o.stored.State = nil, nil
		return o.save(ctx)
	}
	if err != nil {
		return err
	}
	if !o.record.Has(resourcePart) {
		if err := o.adopt(ctx); err != nil {
			return errors.Wrap(err, "cannot delete the resource (to leave it, remove Delete from managementPolicies)")
		}
	}
	if o.stored.State != nil {
		plan, err := o.session.Plan(ctx, o.stored.State, nil)
		if err != nil {
			return err
		}
		if plan.Current != nil {
			return o.apply(ctx, plan)
		}
	}
	if o.setState(nil); !o.record.Has(resourcePart) {
		return nil // Another provider may be letting the object go, and would leave a record behind.
	}
	return o.save(ctx)
}
