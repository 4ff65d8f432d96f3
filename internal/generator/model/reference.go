package model

import (
	"maps"
	"slices"

	"github.com/pkg/errors"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraplane/provider-terraplane/internal/generator/catalog"
)

// A Reference fills an argument from a field in another kind's status, which
// has a value only once that resource exists.
type Reference struct {
	To    *Resource
	Field *Field
}

func (p *Provider) link(r *Resource, refs map[string]catalog.Reference) error {
	for _, path := range slices.Sorted(maps.Keys(refs)) {
		if err := p.linkField(r.Fields, path, refs[path]); err != nil {
			return errors.Wrapf(err, "references: %s", path)
		}
	}
	return nil
}

func (p *Provider) linkField(fields Fields, path string, ref catalog.Reference) error {
	f := fields.Find(path)
	if f == nil {
		return unknownAttribute(path)
	}
	stringList := f.IsSequence() && f.Type.ElementType().Equals(cty.String)
	if !f.Configurable() || f.Sensitive || (!f.isString() && !stringList) {
		return errors.New("only an argument that is a string or a list of strings, and not sensitive, can have a reference. Remove it")
	}
	for _, parent := range fields.All() {
		if parent.Nesting == Map && slices.Contains(parent.Children.All(), f) {
			return errors.Errorf("an argument inside the map %s cannot have a reference. Remove it", parent.Path)
		}
	}

	to := p.Resource(ref.To)
	if to == nil {
		return errors.Errorf("to: %q is not a selected resource of %s. Include it, or remove the reference", ref.To, p.Name)
	}
	if ref.Attribute == "" {
		ref.Attribute = "id"
	}
	target := to.Fields.Get(ref.Attribute)
	if target == nil || target.Sensitive || !target.isString() {
		return errors.Errorf("attribute: %s has no top-level string %q in its status. Name one that is not sensitive", ref.To, ref.Attribute)
	}
	f.Reference = &Reference{To: to, Field: target}
	return nil
}

func (f *Field) isString() bool {
	return f.Nesting == Leaf && f.Type.Equals(cty.String)
}
