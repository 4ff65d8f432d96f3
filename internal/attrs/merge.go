package attrs

import (
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// WithInitial returns config plus what only initial sets. Those values count
// when a resource is created, and are left alone afterwards: given the
// resource's current values, they are taken from there instead.
func WithInitial(config, initial, current Values) Values {
	out := Clone(config)
	for name, value := range initial {
		if current == nil {
			out[name] = merge(out[name], value, value)
		} else {
			out[name] = merge(out[name], value, current[name])
		}
		if out[name] == nil {
			delete(out, name)
		}
	}
	return out
}

// merge fills what config lacks with the parts of source that initial names.
func merge(config, initial, source any) any {
	switch init := initial.(type) {
	case nil:
		return config
	case Values:
		object, _ := config.(Values)
		current, ok := source.(Values)
		if !ok {
			return config
		}
		return WithInitial(object, init, current)
	case []any:
		list, _ := config.([]any)
		current, _ := source.([]any)
		if len(init) == 0 || !isObject(init[0]) {
			break // A list of plain values is one value.
		}
		// Blocks are matched by position.
		for i := range min(len(init), len(current)) {
			if i < len(list) {
				list[i] = merge(list[i], init[i], current[i])
			} else if config == nil {
				list = append(list, merge(nil, init[i], current[i]))
			}
		}
		if list == nil {
			return nil
		}
		return list
	}
	if config != nil {
		return config
	}
	return cloneValue(source)
}

// Unset returns the values of current that a user could have configured and
// that taken lacks: what late initialisation may copy into a spec.
func Unset(schema *tfjson.SchemaBlock, current Values, taken []string) Values {
	out := Clone(current)
	walk(schema, out, func(a *tfjson.SchemaAttribute, parent Values, name string) {
		if secret(a) || a.Deprecated || !a.Optional && !a.Required {
			delete(parent, name)
		}
	})
	for name, value := range out {
		block, isBlock := schema.NestedBlocks[name]
		if name == "id" || name == "timeouts" || empty(value) || slices.Contains(taken, name) || isBlock && block.Block.Deprecated {
			delete(out, name)
		}
	}
	return out
}

// false and 0 are not empty: they may differ from the default.
func empty(value any) bool {
	switch v := value.(type) {
	case string:
		return v == ""
	case []any:
		return len(v) == 0
	case Values:
		return len(v) == 0
	}
	return value == nil
}

// KeepEmpty adds to config the collections that it lacks and that are empty in
// current. The API cannot tell empty from absent, but some providers replace a
// resource over the difference.
func KeepEmpty(schema *tfjson.SchemaBlock, config, current Values) Values {
	for name, a := range schema.Attributes {
		if value := current[name]; a.Optional && !a.Computed && isStructured(a.AttributeType) && config[name] == nil && value != nil && empty(value) && !a.Deprecated {
			config[name] = value
		}
	}
	return config
}
