// Package model joins a provider's schema with its catalog entry. The result
// has only shapes that upjet can generate and that round-trip to Terraform.
package model

import (
	stderrors "errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/upjet/v2/pkg/types/name"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/generator/catalog"
)

// A Provider is a Terraform provider with its selected resources.
type Provider struct {
	Name, Source, Version string
	StateOnly             bool

	Settings  *tfjson.SchemaBlock
	Resources []*Resource
}

// A Resource is everything needed to generate one kind.
type Resource struct {
	Type, Kind, Description string

	// Schema is the provider's own, with every secret marked sensitive.
	Schema *tfjson.Schema
	Fields Fields

	ExternalName string
	Importable   bool
	NoLateInit   []string
	Example      catalog.Example
}

// Resource returns the selected resource of that type, or nil.
func (p *Provider) Resource(typ string) *Resource {
	for _, r := range p.Resources {
		if r.Type == typ {
			return r
		}
	}
	return nil
}

// Build models the resources that the entry selects, and marks their secrets
// in s. It reports every resource that cannot be generated, not only the first.
func Build(entry catalog.Provider, s *tfjson.ProviderSchema) (*Provider, error) {
	types, err := entry.Select(slices.Collect(maps.Keys(s.ResourceSchemas)))
	if err != nil {
		return nil, err
	}

	p := &Provider{Name: entry.Name, Source: entry.Source, Version: entry.Version, StateOnly: entry.StateOnly, Settings: &tfjson.SchemaBlock{}}
	if s.ConfigSchema != nil && s.ConfigSchema.Block != nil {
		p.Settings = s.ConfigSchema.Block
	}
	if err := markSensitive(p.Settings, entry.SensitiveSettings); err != nil {
		return nil, errors.Wrap(err, "sensitiveSettings")
	}

	var errs []error
	for _, t := range types {
		r, err := buildResource(entry.Name, t, entry.Resources[t], s.ResourceSchemas[t])
		if err != nil {
			errs = append(errs, errors.Wrap(err, t))
			continue
		}
		p.Resources = append(p.Resources, r)
	}
	if len(errs) > 0 {
		return nil, stderrors.Join(errs...)
	}

	for _, r := range p.Resources {
		if err := p.link(r, entry.Resources[r.Type].References); err != nil {
			errs = append(errs, errors.Wrap(err, r.Type))
		}
		if err := checkFieldNames(r.Fields); err != nil {
			errs = append(errs, errors.Wrap(err, r.Type))
		}
	}
	errs = append(errs, checkKindNames(p.Resources))
	if err := stderrors.Join(errs...); err != nil {
		return nil, err
	}
	return p, nil
}

var validKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,58}$`)

func buildResource(provider, typ string, o catalog.Resource, s *tfjson.Schema) (*Resource, error) {
	if s == nil || s.Block == nil {
		return nil, errors.New("the provider gives no schema for it. Add the resource to exclude")
	}
	r := &Resource{Type: typ, Kind: o.Kind, Schema: s, NoLateInit: o.NoLateInit, Example: o.Example}
	if r.Kind == "" {
		r.Kind = name.NewFromSnake(strings.TrimPrefix(typ, provider+"_")).Camel
	}
	if !validKind.MatchString(r.Kind) {
		return nil, errors.Errorf("%q cannot be a kind, which is a capital and up to 58 more letters and digits. Set its kind, or add the resource to exclude", r.Kind)
	}

	if err := markSensitive(s.Block, o.Sensitive); err != nil {
		return nil, errors.Wrap(err, "sensitive")
	}
	fields, err := omit(resourceFields(s.Block), o.Omit)
	if err != nil {
		return nil, errors.Wrap(err, "omit")
	}
	r.Fields = fields
	if err := normalise(r.Fields, false); err != nil {
		return nil, err
	}
	if err := r.describe(o); err != nil {
		return nil, errors.Wrap(err, "descriptions")
	}
	for _, attr := range r.NoLateInit {
		if f := r.Fields.Get(attr); f == nil || !f.Configurable() {
			return nil, errors.Errorf("noLateInit: %q is not a top-level argument. Correct or remove it", attr)
		}
	}
	return r, errors.Wrap(r.setExternalName(o), "externalName")
}

func unknownAttribute(path string) error {
	return errors.Errorf("there is no attribute %q. Use Terraform's name, with dots between nested ones", path)
}

// refuse explains why a field cannot be generated, and the way out.
func refuse(f *Field, why string) error {
	if f.Required {
		return errors.Errorf("attribute %s %s. Add the resource to exclude", f.Path, why)
	}
	return errors.Errorf("attribute %s %s. Add it to the resource's omit list, or the resource to exclude", f.Path, why)
}
