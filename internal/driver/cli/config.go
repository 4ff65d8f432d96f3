package cli

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/driver/statefile"
	"github.com/terraplane/provider-terraplane/internal/engine"
	"github.com/terraplane/provider-terraplane/internal/kind"
)

const variableName = "values"

// A module is the configuration of one resource. Its HCL is made of names from
// the schema alone; every value is an element of one variable, given as JSON.
type module struct {
	file   *hclwrite.File
	values []any
}

// render returns main.tf and the variables file. With a nil config the module
// has no resource.
func render(k kind.Kind, settings, config attrs.Values) (mainTF, variables []byte, err error) {
	m := &module{file: hclwrite.NewEmptyFile(), values: []any{}}
	root := m.file.Body()
	engine.RequireProvider(root, k.Provider.Name, k.Provider.Source, k.Provider.Version)
	root.AppendNewBlock("variable", []string{variableName})
	m.fill(root.AppendNewBlock("provider", []string{k.Provider.Name}).Body(), k.Provider.Schema, settings)
	if config != nil {
		m.fill(root.AppendNewBlock("resource", []string{k.Type, statefile.ResourceName}).Body(), k.Schema.Block, config)
	}
	variables, err = json.Marshal(map[string][]any{variableName: m.values})
	return m.file.Bytes(), variables, errors.Wrap(err, "cannot encode the resource's values")
}

func (m *module) fill(body *hclwrite.Body, schema *tfjson.SchemaBlock, values attrs.Values) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		if value == nil {
			continue
		}
		if _, ok := schema.Attributes[name]; ok {
			body.SetAttributeTraversal(name, hcl.Traversal{
				hcl.TraverseRoot{Name: "var"},
				hcl.TraverseAttr{Name: variableName},
				hcl.TraverseIndex{Key: cty.NumberIntVal(int64(len(m.values)))},
			})
			m.values = append(m.values, value)
		}
		nested, ok := schema.NestedBlocks[name]
		if !ok {
			continue
		}
		if nested.NestingMode == tfjson.SchemaNestingModeMap {
			// A label is never evaluated, and hclwrite quotes it.
			byLabel, _ := value.(attrs.Values)
			for _, label := range slices.Sorted(maps.Keys(byLabel)) {
				block, _ := byLabel[label].(attrs.Values)
				m.fill(body.AppendNewBlock(name, []string{label}).Body(), nested.Block, block)
			}
			continue
		}
		for _, block := range attrs.Objects(nested.NestingMode, value) {
			m.fill(body.AppendNewBlock(name, nil).Body(), nested.Block, block)
		}
	}
}
