package generator

import (
	"encoding/json"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/generator/model"
)

// addKindList writes the list behind kinds.All, and the schemas that it embeds.
func addKindList(files Files, root string, providers []*model.Provider) error {
	for _, p := range providers {
		s := tfjson.ProviderSchema{
			ConfigSchema:    &tfjson.Schema{Block: p.Settings},
			ResourceSchemas: map[string]*tfjson.Schema{},
		}
		dropDescriptions(p.Settings)
		for _, r := range p.Resources {
			dropDescriptions(r.Schema.Block)
			s.ResourceSchemas[r.Type] = r.Schema
		}
		data, err := json.MarshalIndent(s, "", " ")
		if err != nil {
			return errors.Wrapf(err, "cannot encode the schema of %s", p.Name)
		}
		files[kindsDir+"/zz_"+p.Name+"_schema.json"] = append(data, '\n')
	}
	return files.addTemplate(root, kindsDir+"/zz_kinds.go", "kinds.go.tmpl", providers)
}

func dropDescriptions(b *tfjson.SchemaBlock) {
	if b == nil {
		return
	}
	b.Description, b.DescriptionKind = "", ""
	for _, a := range b.Attributes {
		a.Description, a.DescriptionKind = "", ""
		if a.AttributeNestedType != nil {
			dropDescriptions(&tfjson.SchemaBlock{Attributes: a.AttributeNestedType.Attributes})
		}
	}
	for _, nb := range b.NestedBlocks {
		dropDescriptions(nb.Block)
	}
}
