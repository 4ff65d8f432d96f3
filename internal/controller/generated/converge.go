package generated

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/crossplane/upjet/v2/pkg/types/name"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/engine"
)

func (o *operation) converge(ctx context.Context) error {
	if err := o.recover(ctx); err != nil {
		return err
	}
	if err := o.adopt(ctx); err != nil {
		return err
	}
	if !o.want.MayUpdate && (o.stored.State != nil || !o.want.MayCreate) {
		if err := o.refresh(ctx); err != nil || *o.exists || !o.want.MayCreate {
			return err
		}
	}

	plan, err := o.plan(ctx)
	if err != nil {
		return err
	}
	if err := o.allowed(plan); err != nil {
		return err
	}
	if plan.Action == "" || plan.Action == engine.Create && !o.want.MayCreate || plan.Action == engine.Update && !o.want.MayUpdate {
		if *o.exists {
			return nil
		}
		return o.save(ctx)
	}
	if err := o.apply(ctx, plan); err != nil {
		return err
	}
	if o.want.LateInit && o.lateInit == nil {
		// The resource is made. If this fails, the next operation tries again.
		next, err := o.plan(ctx)
		o.unfinished = err != nil || next.Action != ""
	}
	return nil
}

// refresh reads the resource without a configuration, which may be incomplete
// when nothing is to be changed.
func (o *operation) refresh(ctx context.Context) error {
	if o.stored.State == nil {
		o.observed(false)
		return nil
	}
	state, err := o.session.Read(ctx, o.stored.State)
	if err != nil {
		return err
	}
	if o.observed(state != nil); state == nil {
		return nil
	}
	o.setState(state)
	if o.want.LateInit {
		o.lateInit = o.unset()
	}
	return nil
}

// unset returns what late initialisation may copy. It comes from the stored
// state, which is what we made or imported, and not from what has drifted since.
func (o *operation) unset() attrs.Values {
	taken := slices.AppendSeq(slices.AppendSeq(slices.Clone(o.kind.NoLateInit), maps.Keys(o.want.Config)), maps.Keys(o.want.Initial))
	return attrs.Unset(o.kind.Schema.Block, o.valuesOf(o.stored.State), taken)
}

// plan compares the resource with what is wanted. Until the spec is late-
// initialised it counts those values in, or an import would reset every
// attribute that the spec leaves out.
func (o *operation) plan(ctx context.Context) (*driver.Plan, error) {
	if !o.want.LateInit || o.stored.State == nil || o.stored.State.Tainted {
		return o.planWith(ctx, o.want.Config)
	}
	extra := o.unset()
	for {
		config := attrs.Clone(o.want.Config)
		maps.Copy(config, extra)
		plan, err := o.planWith(ctx, config)
		if err == nil {
			o.lateInit = extra
			return plan, nil
		}
		// A provider may refuse a value of its own, or two of them together.
		before := len(extra)
		words := strings.FieldsFunc(err.Error(), func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') })
		maps.DeleteFunc(extra, func(attribute string, _ any) bool { return slices.Contains(words, attribute) })
		if len(extra) == before || !o.invalid(err) {
			return nil, err
		}
	}
}

// invalid reports whether a driver blames an error on an attribute.
func (o *operation) invalid(err error) bool {
	var failure *engine.Error
	return errors.As(err, &failure) && slices.ContainsFunc(failure.Diagnostics, func(d engine.Diagnostic) bool { return d.Address != "" })
}

func (o *operation) planWith(ctx context.Context, config attrs.Values) (*driver.Plan, error) {
	prior := o.stored.State
	asked := o.withInitial(config, prior)
	plan, err := o.session.Plan(ctx, prior, asked)
	if err != nil {
		return nil, err
	}
	// What only initProvider sets follows the resource, which may have moved.
	if again := o.withInitial(config, plan.Current); !reflect.DeepEqual(asked, again) {
		if plan, err = o.session.Plan(ctx, plan.Current, again); err != nil {
			return nil, err
		}
	}
	// The last state of a resource that is gone stays stored until there is a
	// new one: a provider that was pointed elsewhere by mistake also finds none.
	if o.observed(plan.Current != nil); plan.Current != nil {
		o.setState(plan.Current)
	}
	return plan, nil
}

func (o *operation) withInitial(config attrs.Values, state *driver.State) attrs.Values {
	if state != nil && state.Tainted {
		state = nil
	}
	current := o.valuesOf(state)
	return attrs.KeepEmpty(o.kind.Schema.Block, attrs.WithInitial(config, o.want.Initial, current), current)
}

// allowed refuses a plan that needs more than the object gives.
func (o *operation) allowed(plan *driver.Plan) error {
	// What a failed create left behind was never in use.
	tainted := plan.Current != nil && plan.Current.Tainted
	if (plan.Action == engine.Create && o.want.MayCreate || tainted) && o.want.InitialErr != "" {
		return async.WithReason(upjet.ReasonAsyncCreateFailure, errors.New(o.want.InitialErr))
	}
	if plan.Action != engine.Replace {
		return nil
	}
	cause := "this change"
	if len(plan.ReplacedBy) > 0 {
		fields := make([]string, len(plan.ReplacedBy))
		for i, attribute := range plan.ReplacedBy {
			fields[i] = name.NewFromSnake(attribute).LowerCamelComputed
		}
		cause = "the change to " + strings.Join(fields, ", ")
	}
	switch {
	case !o.want.MayCreate || !o.want.MayDelete:
		return async.WithReason(reasonReplacementRefused, errors.Errorf(
			"%s would replace the resource, which needs Create and Delete in managementPolicies: add them and set the annotation %s to \"true\", or undo the change",
			cause, v1alpha1.AnnotationAllowReplace))
	case !o.want.AllowReplace && !tainted:
		return async.WithReason(reasonReplacementRefused, errors.Errorf(
			"%s would replace the resource: set the annotation %s to \"true\" to destroy and re-create it, or undo the change",
			cause, v1alpha1.AnnotationAllowReplace))
	}
	return nil
}
