// Package kinds lists the generated kinds. Each zz_*_controller.go describes
// one to the reconciler that they all share.
package kinds

import (
	"embed"
	"encoding/json"
	"slices"
	"sync"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/kind"
)

//go:embed zz_*_schema.json
var schemas embed.FS

// An entry is a provider, without its schema, and the makers of its kinds.
type entry struct {
	provider kind.Provider
	kinds    []func(provider) kind.Kind
}

// A provider is a kind.Provider with the schemas of its resources.
type provider struct {
	kind.Provider
	resources map[string]*tfjson.Schema
}

// All returns every generated kind. Callers share the schemas, and must not
// change them.
func All() []kind.Kind {
	return slices.Clone(all())
}

var all = sync.OnceValue(func() []kind.Kind {
	var kinds []kind.Kind
	for _, e := range shipped {
		p, err := load(e.provider)
		if err != nil {
			// The schemas are compiled in, so only a broken build gets here.
			panic(errors.Wrapf(err, "the embedded schema of %s is damaged: run make generate", e.provider.Name))
		}
		for _, newKind := range e.kinds {
			kinds = append(kinds, newKind(p))
		}
	}
	return kinds
})

func load(p kind.Provider) (provider, error) {
	data, err := schemas.ReadFile("zz_" + p.Name + "_schema.json")
	if err != nil {
		return provider{}, err
	}
	var s tfjson.ProviderSchema
	if err := json.Unmarshal(data, &s); err != nil {
		return provider{}, err
	}
	p.Schema = s.ConfigSchema.Block
	return provider{Provider: p, resources: s.ResourceSchemas}, nil
}
