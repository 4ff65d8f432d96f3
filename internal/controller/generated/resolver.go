package generated

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/resource/fields"
	"github.com/terraplane/provider-terraplane/internal/resource/kind"
	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// typeReferencesResolved is a condition that is present, and False, while a
// field does not have the value that its reference gives.
const (
	typeReferencesResolved xpv2.ConditionType   = "ReferencesResolved"
	reasonValueKept        xpv2.ConditionReason = "ValueKept"
)

// A resolver works out, for one reconcile, the values that an object takes from its
// ProviderConfig, from Secrets, from spec.fieldsFrom and through references.
type resolver struct {
	kind   kind.Kind
	obj    *object
	reader inputs.Reader
	kinds  *Kinds

	// The resolved-references annotation as it was read, and as it will be written. It
	// maps the path of a field to a hash of the value that a reference put there. A field
	// that still has that value follows its reference, and any other value is the user's.
	oldHashes, newHashes map[string]string

	// kept says, for each field that differs from what its reference gives, why.
	kept []string

	// stale is set if a value that came from a reference can no longer be read from it.
	stale error

	inLists []listValue
}

// A listValue is the value of a reference inside a list, or why it has none.
type listValue struct {
	path  string // From spec.
	value any
	err   error
}

// resolveReferences writes the values of references into the object's spec, as
// Crossplane does. The values of references inside lists go to r.inLists instead.
func (r *resolver) resolveReferences(ctx context.Context) error {
	obj, references := r.obj, referencesIn(r.kind.Fields, r.obj)
	r.oldHashes, r.newHashes = obj.resolvedReferences(), map[string]string{}
	if meta.WasDeleted(obj) || len(references) == 0 && len(r.oldHashes) == 0 {
		// A delete uses the values already in the spec. Only those inside lists, which are
		// never written there, are resolved.
		for _, ref := range slices.DeleteFunc(references, func(ref reference) bool { return !ref.inList() }) {
			if err := r.resolveReference(ctx, ref); err != nil {
				r.inLists = append(r.inLists, listValue{path: ref.annotationKey(ref.field.JSONName()), err: err})
			}
		}
		obj.setOrRemoveProblem(typeReferencesResolved, reasonValueKept, "")
		return nil
	}

	var unresolved error
	err := lifecycle.Edit(ctx, r.kinds.rt.Live, obj, func() {
		for _, ref := range references {
			err := r.resolveReference(ctx, ref)
			unresolved = cmp.Or(unresolved, err)
		}
		meta.RemoveAnnotations(obj, v1alpha1.AnnotationResolvedReferences)
		if len(r.newHashes) > 0 {
			data, _ := json.Marshal(r.newHashes) //nolint:errchkjson // Strings always encode.
			meta.AddAnnotations(obj, map[string]string{v1alpha1.AnnotationResolvedReferences: string(data)})
		}
	})
	obj.setOrRemoveProblem(typeReferencesResolved, reasonValueKept, strings.Join(r.kept, " "))
	return cmp.Or(errors.Wrap(err, "cannot fill in the references"), unresolved)
}

// fillListValues sets the values that belong to one part of the spec, such as
// forProvider, in its arguments.
func (r *resolver) fillListValues(part string, arguments attrs.Values) (failures []fields.Failure) {
	for _, v := range r.inLists {
		text, ok := strings.CutPrefix(v.path, part+".")
		if !ok {
			continue
		}
		path, err := fields.ParsePath(r.kind.Fields, text)
		if err != nil {
			return append(failures, fields.Failure{Err: err})
		}
		err = v.err
		if err == nil {
			err = path.Set(arguments, v.value)
		}
		if err != nil {
			failures = append(failures, fields.Failure{Attribute: path.Attribute(), Err: err})
		}
	}
	return failures
}

func (r *resolver) resolveReference(ctx context.Context, ref reference) error {
	name := ref.field.JSONName()
	path, value := ref.path+"."+name, ref.parent[name]
	if err := r.checkNamespaces(ref, path); err != nil {
		return err
	}
	ours, always := r.wroteEarlier(ref, name), ref.anyPolicy((*xpv2.Policy).IsResolvePolicyAlways)
	list, isList := value.([]any)
	empty := value == nil || value == "" || isList && len(list) == 0
	selected := r.wroteEarlier(ref, ref.field.RefName()) || len(ref.chosen) > 0
	r.recordSelection(ref, ref.chosen)
	noTargets := len(ref.refs()) == 0 && ref.selector() == nil
	if noTargets && !ours || !empty && !always && strings.HasPrefix(path, "spec.initProvider") {
		return nil
	}

	targets, chosen, err := r.targets(ctx, ref, selected)
	var values []any
	if err == nil {
		values, err = r.values(ctx, ref, targets)
	}
	if err != nil { // Nothing else would retry an optional reference.
		r.reader.ReadAgainNextTime()
	}
	optional := ref.anyPolicy((*xpv2.Policy).IsResolutionPolicyOptional)
	switch {
	case err != nil && empty && optional:
	case err != nil && (empty || always && !optional):
		return fmt.Errorf("%s is %w", path, err)
	case err != nil:
		kept := errors.Errorf("%s keeps its present value, and its reference is %s", path, err)
		r.kept = append(r.kept, kept.Error()+".")
		if ours && !optional {
			r.stale = cmp.Or(r.stale, kept)
		}
	case empty || always || ours && !ref.anyPolicy(resolvesOnce) || reflect.DeepEqual(value, ref.fieldValue(values)):
		r.use(ref, targets, chosen, values)
	default:
		r.kept = append(r.kept, fmt.Sprintf("%s keeps its present value, though its reference gives another: remove %s, or add policy: {resolve: Always} to the reference.", path, name))
	}
	return nil
}

func (r *resolver) checkNamespaces(ref reference, path string) error {
	var namespaces []string
	for _, target := range ref.refs() {
		namespaces = append(namespaces, target.Namespace)
	}
	if selector := ref.selector(); selector != nil {
		namespaces = append(namespaces, selector.Namespace)
	}
	for _, namespace := range namespaces {
		if namespace != "" && namespace != r.obj.GetNamespace() {
			return errors.Errorf("%s refers to namespace %q, but an object may refer only to its own, %q. Remove namespace from the reference or selector", path, namespace, r.obj.GetNamespace())
		}
	}
	return nil
}

func hashOf(value any) string { return snapshot.Sum(value)[:8] }

// wroteEarlier reports whether a field still has the value that its reference put there.
// If so, it carries the field's hash over to the new annotation.
func (r *resolver) wroteEarlier(ref reference, name string) bool {
	key := ref.annotationKey(name)
	if hash, ok := r.oldHashes[key]; !ok || hash != hashOf(ref.parent[name]) {
		return false
	}
	r.newHashes[key] = r.oldHashes[key]
	return true
}

// use gives a field the values of its targets, which its selector may have just
// chosen.
func (r *resolver) use(ref reference, targets []string, chosen bool, values []any) {
	if ref.inList() {
		r.inLists = append(r.inLists, listValue{path: ref.annotationKey(ref.field.JSONName()), value: ref.fieldValue(values)})
		if chosen {
			r.recordSelection(ref, targets)
		}
		return
	}
	r.write(ref, ref.field.JSONName(), ref.fieldValue(values))
	if chosen {
		refs := make([]any, len(targets))
		for i, target := range targets {
			refs[i] = fields.Object{"name": target, "namespace": r.obj.GetNamespace()}
		}
		r.write(ref, ref.field.RefName(), ref.fieldValue(refs))
	}
}

func (r *resolver) recordSelection(ref reference, names []string) {
	if len(names) > 0 {
		r.newHashes[ref.annotationKey(ref.field.SelectorName())] = strings.Join(names, " ")
	}
}

func (r *resolver) write(ref reference, name string, value any) {
	ref.parent[name], r.newHashes[ref.annotationKey(name)] = value, hashOf(value)
}
