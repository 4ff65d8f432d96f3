package catalog

import (
	"maps"
	"path"
	"slices"

	"github.com/pkg/errors"
)

// Select returns, sorted, those of the provider's resource types that the
// entry asks for. A glob or an override that matches no type is a mistake.
func (p Provider) Select(types []string) ([]string, error) {
	for _, glob := range slices.Concat(p.Include, p.Exclude) {
		if !slices.ContainsFunc(types, func(t string) bool { return matches([]string{glob}, t) }) {
			return nil, errors.Errorf("%q matches no resource of %s %s: correct or remove it. Globs match the whole type, such as %s_*", glob, p.Source, p.Version, p.Name)
		}
	}
	for _, t := range slices.Sorted(maps.Keys(p.Resources)) {
		if !slices.Contains(types, t) {
			return nil, errors.Errorf("%s %s has no resource %q: correct or remove it under resources", p.Source, p.Version, t)
		}
	}

	var selected []string
	for _, t := range types {
		if (len(p.Include) == 0 || matches(p.Include, t)) && !matches(p.Exclude, t) {
			selected = append(selected, t)
		}
	}
	if len(selected) == 0 {
		return nil, errors.Errorf("none of its %d resources is selected: change include or exclude, or remove the provider", len(types))
	}
	slices.Sort(selected)
	return selected, nil
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, name) // Parse has checked the syntax.
		return ok
	})
}
