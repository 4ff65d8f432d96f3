package attrs

import (
	"encoding/json"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraplane/provider-terraplane/internal/redact"
)

func secret(a *tfjson.SchemaAttribute) bool { return a.Sensitive || a.WriteOnly }

// Public returns values without the sensitive ones.
func Public(schema *tfjson.SchemaBlock, values Values) Values {
	out := Clone(values)
	walk(schema, out, func(a *tfjson.SchemaAttribute, parent Values, name string) {
		if secret(a) {
			delete(parent, name)
		}
	})
	return out
}

// Secrets returns the strings and numbers in the sensitive values.
func Secrets(schema *tfjson.SchemaBlock, values Values) []string {
	var out []string
	walk(schema, values, func(a *tfjson.SchemaAttribute, parent Values, name string) {
		if secret(a) {
			out = append(out, redact.Leaves(parent[name])...)
		}
	})
	return out
}

// SecretsAsText returns values with each sensitive one in a form that a Secret
// can hold: a string, or a collection of strings. Others become JSON.
func SecretsAsText(schema *tfjson.SchemaBlock, values Values) Values {
	out := Clone(values)
	walk(schema, out, func(a *tfjson.SchemaAttribute, parent Values, name string) {
		t := a.AttributeType
		if !secret(a) || t == cty.String || t != cty.NilType && t.IsCollectionType() && t.ElementType() == cty.String {
			return
		}
		text, _ := json.Marshal(parent[name]) //nolint:errchkjson // It was decoded from JSON.
		parent[name] = string(text)
	})
	return out
}
