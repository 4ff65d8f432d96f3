package plugin

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/opentofu/configs/configschema"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/engine"
)

// decodeConfig checks values against a schema and converts them to its types.
// It gives the engines' own decoder a syntax tree of literals, so nothing is
// parsed or evaluated. The "file" of each node is its top-level attribute.
func decodeConfig(schema *configschema.Block, values attrs.Values) (cty.Value, error) {
	var b bodyBuilder
	body := b.body(schema, values, "")
	if len(b.faults) > 0 {
		return cty.NilVal, b.faults
	}
	value, diagnostics := hcldec.Decode(body, schema.DecoderSpec(), nil)
	for _, d := range diagnostics {
		if d.Severity != hcl.DiagError {
			continue
		}
		fault := engine.Diagnostic{Summary: d.Summary, Detail: d.Detail}
		if d.Subject != nil {
			fault.Address = d.Subject.Filename
		}
		b.faults = append(b.faults, fault)
	}
	// The decoder goes through a map, and a message that varies would be written anew.
	slices.SortFunc(b.faults, byText)
	return value, b.faults.orNil()
}

type bodyBuilder struct{ faults faults }

func (b *bodyBuilder) body(schema *configschema.Block, values attrs.Values, top string) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: hcl.Range{Filename: top}}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value, at := values[name], hcl.Range{Filename: cmp.Or(top, name)}
		if value == nil {
			continue
		}
		if a, ok := schema.Attributes[name]; ok {
			if a.Computed && !a.Optional {
				b.fail(at, "Value for unconfigurable attribute", "The provider decides "+name+", so it cannot be set.")
			}
			body.Attributes[name] = &hclsyntax.Attribute{
				Name: name, Expr: &hclsyntax.LiteralValueExpr{Val: b.literal(value, at), SrcRange: at}, SrcRange: at, NameRange: at,
			}
		}
		if nested, ok := schema.BlockTypes[name]; ok {
			body.Blocks = append(body.Blocks, b.blocks(name, nested, value, at)...)
		}
	}
	return body
}

func (b *bodyBuilder) blocks(name string, schema *configschema.NestedBlock, value any, at hcl.Range) hclsyntax.Blocks {
	var blocks hclsyntax.Blocks
	add := func(values attrs.Values, labels ...string) {
		blocks = append(blocks, &hclsyntax.Block{
			Type: name, Labels: labels, Body: b.body(&schema.Block, values, at.Filename),
			TypeRange: at, LabelRanges: slices.Repeat([]hcl.Range{at}, len(labels)), OpenBraceRange: at, CloseBraceRange: at,
		})
	}
	if schema.Nesting != configschema.NestingMap {
		for _, values := range attrs.Objects(tfjson.SchemaNestingModeList, value) {
			add(values)
		}
		return blocks
	}
	byLabel, _ := value.(attrs.Values)
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		values, _ := byLabel[label].(attrs.Values)
		add(values, label)
	}
	return blocks
}

func (b *bodyBuilder) literal(value any, at hcl.Range) cty.Value {
	switch v := value.(type) {
	case string:
		return cty.StringVal(v)
	case bool:
		return cty.BoolVal(v)
	}
	var literal ctyjson.SimpleJSONValue
	data, err := json.Marshal(value)
	if err != nil || literal.UnmarshalJSON(data) != nil {
		b.fail(at, "Invalid value", "Terraform cannot hold it.")
	}
	return literal.Value
}

func (b *bodyBuilder) fail(at hcl.Range, summary, detail string) {
	b.faults = append(b.faults, engine.Diagnostic{Summary: summary, Detail: detail, Address: at.Filename})
}
