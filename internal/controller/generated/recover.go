package generated

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/engine"
)

// recover settles an apply that never stored its result. It goes on only when
// that cannot make a second resource.
func (o *operation) recover(ctx context.Context) error {
	pending := o.stored.Pending
	if pending == nil {
		return nil
	}
	var rescued rescue
	if err := o.record.GetJSON(ctx, rescuedPart, &rescued); err != nil {
		return err
	}
	state, found := o.session.Leftover(pending.ID)
	if rescued.Operation == pending.ID && rescued.State != nil {
		state, found = rescued.State, true
	}
	if found {
		o.finish(state)
		return o.save(ctx)
	}

	safe, err := o.safeToRepeat(ctx, pending)
	if err != nil {
		return err
	}
	if !safe {
		adopt := ""
		if o.kind.Importable {
			id := "its ID"
			if pending.ExternalName != "" {
				id = strconv.Quote(pending.ExternalName)
			}
			adopt = fmt.Sprintf("If it is this object's, set the annotation %s to %s to adopt it. ", meta.AnnotationKeyExternalName, id)
		}
		return async.WithReason(reasonCreateInterrupted, errors.Errorf(
			"%s. %sTo create it again, first remove what exists, then set the annotation %s to %q",
			o.mayExist(), adopt, v1alpha1.AnnotationRetryCreate, pending.ID))
	}
	o.stored.Pending = nil
	return nil
}

func (o *operation) safeToRepeat(ctx context.Context, pending *intent) (bool, error) {
	if pending.Action == engine.Delete || o.kind.Provider.StateOnly || o.want.RetryCreate == pending.ID {
		return true, nil
	}
	if o.stored.State != nil {
		if state, err := o.session.Read(ctx, o.stored.State); err != nil || state != nil {
			return true, err
		}
	}
	// The user has said which resource is this object's.
	if name := o.want.ExternalName; name != "" && o.kind.Importable {
		state, err := o.importOwn(ctx, name)
		if err != nil {
			return false, err
		}
		if state != nil {
			o.setState(state)
			o.stored.Changed = true
			o.stored.retire(name)
			return true, nil
		}
	}
	if pending.ExternalName == "" {
		return false, nil
	}
	// One that exists under the expected name may be older than our create.
	state, err := o.session.Import(ctx, pending.ExternalName)
	return state == nil, err
}

// importOwn imports a resource that this object created. An import guesses at
// what cannot be read back, such as a database's template, and a wrong guess
// would call for a replacement. The spec knows better.
func (o *operation) importOwn(ctx context.Context, name string) (*driver.State, error) {
	state, err := o.session.Import(ctx, name)
	if err != nil || state == nil || o.want.Config == nil {
		return state, err
	}
	config := o.withInitial(o.want.Config, state)
	plan, err := o.session.Plan(ctx, state, config)
	if err != nil || plan.Action != engine.Replace {
		return state, err
	}
	values, _ := attrs.Decode[attrs.Values](state.Attributes) // A driver gave it as an object.
	for _, attribute := range plan.ReplacedBy {
		if config[attribute] != nil {
			values[attribute] = config[attribute]
		}
	}
	assumed := *state
	assumed.Attributes, _ = json.Marshal(values) //nolint:errchkjson // All of it was decoded from JSON.
	if o.nameOf(&assumed) != o.nameOf(state) {
		return state, nil
	}
	// A read overwrites whatever the provider can see for itself.
	if read, err := o.session.Read(ctx, &assumed); err != nil || read != nil {
		return read, err
	}
	return state, nil
}

func (o *operation) mayExist() string {
	pending := o.stored.Pending
	what := "a " + o.kind.Type + " may exist"
	if pending.ExternalName != "" {
		what = fmt.Sprintf("%s %q exists and may be its work", o.kind.Type, pending.ExternalName)
	}
	return fmt.Sprintf("the %s that started at %s was interrupted before it saved its state, and %s", pending.Action, pending.Started.Format(time.RFC3339), what)
}

// adopt imports the resource that the object names, unless the record has it.
func (o *operation) adopt(ctx context.Context) error {
	name, held := o.want.ExternalName, o.stored.State != nil
	unrecorded := !o.record.Has(resourcePart)
	lost := unrecorded && o.want.Created
	switch {
	case lost && (o.kind.Provider.StateOnly || !o.kind.Importable || name == ""):
		return async.WithReason(reasonStateLost, errors.Errorf(
			"the object was created before, but its state is missing from the store and cannot be read back: restore Secret %s/%s from a backup, or remove the annotations %s and %s to create a new resource",
			o.store.Namespace(), o.key.SecretName(), meta.AnnotationKeyExternalName, meta.AnnotationKeyExternalCreateSucceeded))
	case name == "" && !held && !o.want.MayCreate:
		return async.WithReason(reasonImportFailure, errors.Errorf(
			"managementPolicies does not allow Create: set the annotation %s to the ID of the resource to import", meta.AnnotationKeyExternalName))
	case name == "" || o.stored.knows(name):
		return nil
	case held && (o.kind.Provider.StateOnly || !o.kind.Importable):
		return async.WithReason(reasonImportFailure, errors.Errorf(
			"the external name of this resource cannot change: set the annotation %s back to %q", meta.AnnotationKeyExternalName, o.stored.ExternalName))
	case !o.kind.Importable:
		return async.WithReason(reasonImportFailure, errors.Errorf(
			"the store has no state for this object, and %s cannot be imported: restore Secret %s/%s from a backup, or remove the annotation %s to create a new resource",
			o.kind.Type, o.store.Namespace(), o.key.SecretName(), meta.AnnotationKeyExternalName))
	}

	read := o.session.Import
	if lost {
		read = o.importOwn
	}
	state, err := read(ctx, name)
	switch {
	case err != nil:
		return async.WithReason(reasonImportFailure, errors.Wrapf(err, "cannot import %q", name))
	case state == nil && held && o.stored.Changed:
		return async.WithReason(reasonImportFailure, errors.Errorf(
			"cannot import %q, which does not exist: correct the annotation %s, or set it back to %q", name, meta.AnnotationKeyExternalName, o.stored.ExternalName))
	}
	o.stored = resourceRecord{Created: lost && state != nil}
	if o.setState(state); state == nil {
		return nil
	}
	o.stored.retire(name)
	return o.save(ctx)
}
