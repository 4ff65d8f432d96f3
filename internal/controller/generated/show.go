package generated

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/kind"
)

// A finding is what an operation learned of a resource.
type finding struct {
	// attributes is nil if the resource does not exist.
	attributes json.RawMessage
	tainted    bool
	destroyed  bool

	externalName string
	formerNames  []string
	created      bool

	// lateInit is what may be copied into the spec, or nil if not yet known.
	lateInit attrs.Values
}

// renames reports whether an object's external name gives way to the one found.
// Any other name is the user's request for another resource.
func (f *finding) renames(externalName string) bool {
	return externalName == "" || slices.Contains(f.formerNames, externalName)
}

// show puts a finding, which may be nil, on its object.
func (h *handler) show(ctx context.Context, obj kind.Object, found *finding) (managed.ExternalObservation, error) {
	// The reconciler would otherwise call Create or Update, which do nothing.
	observation := managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}
	mayCreate := lifecycle.Policies(obj).ShouldCreate()
	switch {
	case meta.WasDeleted(obj):
		obj.SetConditions(xpv2.Deleting())
		return observation, nil
	case found == nil:
		if mayCreate && obj.GetCondition(xpv2.TypeReady).Reason == "" {
			obj.SetConditions(xpv2.Creating())
		}
		return observation, nil
	case found.attributes == nil && mayCreate:
		obj.SetConditions(xpv2.Creating())
		return observation, nil
	case found.attributes == nil:
		obj.SetConditions(xpv2.Unavailable().WithMessage("The resource does not exist, and managementPolicies does not allow Create."))
		return managed.ExternalObservation{ResourceUpToDate: true}, nil
	}

	if err := h.annotate(ctx, obj, found); err != nil {
		return observation, err
	}
	values, err := attrs.Decode[attrs.Values](found.attributes)
	if err != nil {
		return observation, errors.Wrap(err, "cannot read the resource's state")
	}
	attrs.Untype(h.kind.Schema.Block, values)
	if err := setObservation(obj, attrs.Public(h.kind.Schema.Block, values)); err != nil {
		return observation, err
	}
	observation.ConnectionDetails, err = upjet.GetSensitiveAttributes(attrs.SecretsAsText(h.kind.Schema.Block, values), obj.GetConnectionDetailsMapping())
	if err != nil {
		return observation, errors.Wrap(err, "cannot collect the connection details")
	}
	if found.tainted {
		obj.SetConditions(xpv2.Creating())
	} else {
		obj.SetConditions(xpv2.Available())
	}
	return observation, nil
}

// annotate writes the external name and late-initialises the spec, in one write.
func (h *handler) annotate(ctx context.Context, obj kind.Object, found *finding) error {
	var lateInitErr error
	err := h.Edit(ctx, obj, func() {
		if found.renames(meta.GetExternalName(obj)) {
			meta.SetExternalName(obj, found.externalName)
		}
		if found.created && meta.GetExternalCreateSucceeded(obj).IsZero() {
			meta.SetExternalCreateSucceeded(obj, time.Now())
		}
		if found.lateInit == nil || !wantsLateInit(obj) {
			return
		}
		if lateInitErr = lateInitialize(obj, found.lateInit); lateInitErr == nil {
			meta.AddAnnotations(obj, map[string]string{v1alpha1.AnnotationLateInitialized: "true"})
		}
	})
	if err != nil {
		return errors.Wrap(err, "cannot record the external name")
	}
	return errors.Wrap(lateInitErr, "cannot late-initialise the spec")
}

// lateInitialize sets the values that the spec still lacks. upjet's own method
// leaves out false and 0, which the next plan would reset to their defaults.
func lateInitialize(obj kind.Object, values attrs.Values) error {
	missing := maps.Clone(values)
	for _, get := range []func() (map[string]any, error){obj.GetParameters, obj.GetInitParameters} {
		set, err := get()
		if err != nil {
			return errors.WithStack(err)
		}
		maps.DeleteFunc(missing, func(name string, _ any) bool { return set[name] != nil })
	}
	return errors.WithStack(obj.SetParameters(missing))
}

// setObservation replaces status.atProvider. upjet decodes on top of the old
// one, where a map would keep the keys that it has lost.
func setObservation(obj kind.Object, values attrs.Values) error {
	reflect.ValueOf(obj).Elem().FieldByName("Status").FieldByName("AtProvider").SetZero()
	return errors.Wrap(obj.SetObservation(values), "cannot fill in status.atProvider")
}

func wantsLateInit(obj kind.Object) bool {
	return lifecycle.Policies(obj).ShouldLateInitialize() && obj.GetAnnotations()[v1alpha1.AnnotationLateInitialized] == ""
}
