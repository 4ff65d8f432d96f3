package model

import "github.com/zclconf/go-cty/cty"

// normalise rewrites the fields into shapes that upjet takes, where the data
// stays the same, and refuses the rest.
func normalise(fields Fields, inCollection bool) error {
	for _, f := range fields {
		if f.Sensitive && !f.Configurable() {
			// It gets no field, only a connection detail, so its type is moot.
			f.Nesting, f.Type, f.Children = Leaf, cty.String, nil
			continue
		}
		if f.Nesting == Leaf {
			if err := normaliseLeaf(f, inCollection); err != nil {
				return err
			}
			continue
		}

		// A Secret holds strings, so a sensitive object is an object of Secret
		// references. And nothing inside an output can be set.
		for _, c := range f.Children {
			c.Sensitive = c.Sensitive || f.Sensitive
			if !f.Configurable() {
				c.Required, c.Optional, c.Computed = false, false, true
			}
		}
		f.Sensitive = false
		if err := normalise(f.Children, inCollection || f.Nesting != Single); err != nil {
			return err
		}
	}
	return nil
}

func normaliseLeaf(f *Field, inCollection bool) error {
	t := f.Type
	if t == cty.NilType {
		return refuse(f, "has no type")
	}
	if !f.Sensitive {
		if !isPlain(t) {
			f.Type = cty.DynamicPseudoType
		}
		return nil
	}

	// Terraform converts a string to the number or bool that it needs.
	switch {
	case t.IsPrimitiveType():
		f.Type = cty.String
	case !t.IsCollectionType() || !t.ElementType().IsPrimitiveType():
		return refuse(f, "is a sensitive "+t.FriendlyName()+", which the strings in a Secret cannot express")
	case !t.IsMapType():
		f.Type = cty.List(cty.String)
	case inCollection:
		return refuse(f, "is a sensitive map inside a repeated block, which upjet cannot fill from a Secret")
	default:
		f.Type = cty.Map(cty.String)
	}
	return nil
}

// isPlain is true of a primitive, and of collections of them to any depth.
func isPlain(t cty.Type) bool {
	for t.IsCollectionType() {
		t = t.ElementType()
	}
	return t.IsPrimitiveType()
}
