package statefile

import (
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/pkg/errors"
	"github.com/zclconf/go-cty/cty"
)

const maxAddressLength = 4 << 10

// An Address names a module, a resource, or one instance of a resource. Its fields are
// spelt as the engines print them, so equal addresses compare equal.
type Address struct {
	// Module is empty for the root module, and otherwise like module.a["x"].module.b.
	Module string

	// Data is true for a data source. Type and Name are empty in the address of a module.
	Data       bool
	Type, Name string

	// Key is empty, or like [0] or ["x"].
	Key string
}

// ParseAddress reads an address as a user types it.
func ParseAddress(text string) (Address, error) {
	trimmed := strings.TrimSpace(text)
	if len(trimmed) > maxAddressLength {
		return Address{}, errors.Errorf("an address is over the limit of %d bytes", maxAddressLength)
	}
	steps, diags := hclsyntax.ParseTraversalAbs([]byte(trimmed), "", hcl.InitialPos)
	// The parser skips comments, so check that the address is all of the text.
	if !diags.HasErrors() && !strings.ContainsFunc(trimmed, unicode.IsControl) && steps.SourceRange().Start.Byte == 0 && steps.SourceRange().End.Byte == len(trimmed) {
		if address, ok := addressOf(steps); ok {
			return address, nil
		}
	}
	return Address{}, errors.Errorf(`%.100q is not an address such as aws_vpc.main, aws_subnet.a[0] or module.db["a"]: in a shell, put single quotes around one that has a key`, text)
}

// A segment is a name in an address, with the key that follows it.
type segment struct{ name, key string }

func addressOf(steps hcl.Traversal) (a Address, ok bool) {
	rest := []segment{{name: steps.RootName()}}
	for _, step := range steps[1:] {
		last := &rest[len(rest)-1]
		switch step := step.(type) {
		case hcl.TraverseAttr:
			rest = append(rest, segment{name: step.Name})
		case hcl.TraverseIndex:
			if last.key != "" || !isKey(step.Key) {
				return a, false
			}
			last.key = formatKey(step.Key)
		}
	}
	for len(rest) >= 2 && rest[0] == (segment{name: "module"}) {
		a.Module, rest = join(a.Module, "module."+rest[1].name+rest[1].key), rest[2:]
	}
	if len(rest) == 0 {
		return a, true
	}
	if rest[0] == (segment{name: "data"}) {
		a.Data, rest = true, rest[1:]
	}
	if len(rest) != 2 || rest[0].key != "" {
		return a, false
	}
	a.Type, a.Name, a.Key = rest[0].name, rest[1].name, rest[1].key
	return a, true
}

// isKey reports whether for_each or count can give an instance that key.
func isKey(key cty.Value) bool {
	if key.Type() != cty.Number {
		return key.Type() == cty.String
	}
	const largestExponent = 31
	index := key.AsBigFloat()
	return index.IsInt() && !index.Signbit() && index.MantExp(nil) <= largestExponent
}

func formatKey(key cty.Value) string { return "[" + string(hclwrite.TokensForValue(key).Bytes()) + "]" }

func join(module, rest string) string {
	if module == "" || rest == "" {
		return module + rest
	}
	return module + "." + rest
}

func (a Address) String() string {
	switch {
	case a.IsModule():
		return a.Module
	case a.Data:
		return join(a.Module, "data."+a.Type+"."+a.Name+a.Key)
	}
	return join(a.Module, a.Type+"."+a.Name+a.Key)
}

// IsModule reports whether the address names a module, and no resource in it.
func (a Address) IsModule() bool { return a.Type == "" }

// Contains reports whether an instance is the one that a names, or lies in the resource
// or module that a names.
func (a Address) Contains(instance Address) bool {
	if a.IsModule() {
		return instance.inModule(a.Module) || strings.HasPrefix(instance.Module, a.Module+"[")
	}
	return a == instance || a == instance.resource()
}

// inModule reports whether a lies in exactly that instance of a module, or below it.
func (a Address) inModule(module string) bool { return strings.HasPrefix(a.Module+".", module+".") }

func (a Address) resource() Address {
	a.Key = ""
	return a
}

// key returns the instance's key, which is null if it has none.
func (a Address) key() cty.Value {
	steps, _ := hclsyntax.ParseTraversalAbs([]byte("a"+a.Key), "", hcl.InitialPos)
	if index, ok := steps[len(steps)-1].(hcl.TraverseIndex); ok {
		return index.Key
	}
	return cty.NullVal(cty.String)
}

// InConfiguration returns the address without keys, as lists of dependencies have it.
func (a Address) InConfiguration() string {
	steps, _ := hclsyntax.ParseTraversalAbs([]byte(a.String()), "", hcl.InitialPos)
	text := steps.RootName()
	for _, step := range steps {
		if attribute, ok := step.(hcl.TraverseAttr); ok {
			text += "." + attribute.Name
		}
	}
	return text
}
