package model

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/terraplane/provider-terraplane/internal/generator/catalog"
)

var (
	markdownLink = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)
	// The registry shows a paragraph that starts with an arrow as a side note.
	callout = regexp.MustCompile(`(?m)^\s*[-~!]> .*(\n.+)*`)
)

// describe gives the resource and each field one line of plain text.
func (r *Resource) describe(o catalog.Resource) error {
	r.Description = firstText(o.Description, callout.ReplaceAllString(r.Schema.Block.Description, ""),
		fmt.Sprintf("%s manages a %s resource.", r.Kind, r.Type))

	for _, path := range slices.Sorted(maps.Keys(o.Descriptions)) {
		if r.Fields.Find(path) == nil {
			return unknownAttribute(path)
		}
	}
	for _, f := range r.Fields.All() {
		fallback := fmt.Sprintf("The %s attribute of %s.", f.Path, r.Type)
		if f.Path == "id" {
			fallback = "The ID that the Terraform provider gives this resource."
		}
		f.Description = firstText(o.Descriptions[f.Path], f.Description, fallback)
		if f.Deprecated && !strings.Contains(strings.ToLower(f.Description), "deprecated") {
			f.Description += " Deprecated."
		}
		if f.Sensitive {
			f.Description += secretNote(f)
		}
	}
	return nil
}

func secretNote(f *Field) string {
	switch {
	case f.Type.IsMapType():
		return " Each key of this Secret, in the object's namespace, is one entry."
	case f.IsSequence():
		return " Each item is read from a key of a Secret in the object's namespace."
	default:
		return " Read from a key of a Secret in the object's namespace."
	}
}

// firstText returns the first candidate that says anything, as plain text.
func firstText(candidates ...string) string {
	for _, s := range candidates {
		s = strings.ReplaceAll(markdownLink.ReplaceAllString(s, "$1"), "**", "")
		// In a Go comment, a leading + is a marker and --- ends the text.
		s = strings.TrimLeft(strings.Join(strings.Fields(s), " "), "+- ")
		if s == "" {
			continue
		}
		if !strings.ContainsAny(s[len(s)-1:], ".?!") {
			s += "."
		}
		return s
	}
	return ""
}
