package model

import (
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"
)

// markSensitive marks the write-only attributes, and those at the given paths.
func markSensitive(b *tfjson.SchemaBlock, paths []string) error {
	attrs := map[string]*tfjson.SchemaAttribute{}
	indexBlock(attrs, "", b)
	for _, a := range attrs {
		a.Sensitive = a.Sensitive || a.WriteOnly
	}
	for _, path := range paths {
		if a, ok := attrs[path]; ok {
			a.Sensitive = true
			continue
		}
		if blockFields("", b).Find(path) != nil {
			return errors.Errorf("%s cannot be marked by itself. List a block's attributes one by one, and an object-typed attribute as a whole", path)
		}
		return unknownAttribute(path)
	}
	return nil
}

func indexBlock(into map[string]*tfjson.SchemaAttribute, prefix string, b *tfjson.SchemaBlock) {
	if b == nil {
		return
	}
	for n, a := range b.Attributes {
		into[prefix+n] = a
		if a.AttributeNestedType != nil {
			indexBlock(into, prefix+n+".", &tfjson.SchemaBlock{Attributes: a.AttributeNestedType.Attributes})
		}
	}
	for n, nb := range b.NestedBlocks {
		indexBlock(into, prefix+n+".", nb.Block)
	}
}
