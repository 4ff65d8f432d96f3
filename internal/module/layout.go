package module

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/terraplane/provider-terraplane/internal/tree"
)

// A layout is a tree, indexed by directory.
type layout struct {
	tree tree.Tree

	// entries holds the paths of each directory's files and subdirectories.
	entries map[string][]string

	// code holds the paths of each directory's Terraform files, sorted.
	code map[string][]string
}

func newLayout(t tree.Tree) layout {
	l := layout{tree: t, entries: map[string][]string{}, code: map[string][]string{}}
	for _, name := range t.Paths() {
		if _, ok := codeStem(name); ok {
			l.code[path.Dir(name)] = append(l.code[path.Dir(name)], name)
		}
		for known := false; !known && name != path.Dir(name); name = path.Dir(name) {
			parent := path.Dir(name)
			known = l.isDir(parent)
			l.entries[parent] = append(l.entries[parent], name)
		}
	}
	return l
}

// codeStem returns the name, less its extension, of a file that an engine loads.
func codeStem(name string) (string, bool) {
	base := strings.TrimSuffix(path.Base(name), ".json")
	ext := path.Ext(base)
	return strings.TrimSuffix(base, ext), (ext == ".tf" || ext == ".tofu") && !strings.HasPrefix(base, ".")
}

func (l layout) isDir(name string) bool { return len(l.entries[name]) > 0 }

func (l layout) moduleDirs() []string { return slices.Sorted(maps.Keys(l.code)) }

// load parses dir's Terraform files in the order in which they take effect,
// with override files last. As in OpenTofu, x.tofu hides x.tf.
func (l layout) load(dir string) ([]file, error) {
	var primary, overrides []file
	for _, name := range l.code[dir] {
		stem, _ := codeStem(name)
		twin := path.Join(dir, stem+".tofu")
		if path.Ext(name) == ".json" {
			twin += ".json"
		}
		if _, hidden := l.tree[twin]; hidden && twin != name {
			continue
		}
		target, err := l.tree.Resolve(name)
		if err != nil {
			return nil, err
		}
		f, err := parseFile(name, l.tree[target].Data)
		if err != nil {
			return nil, err
		}
		if f.override = stem == "override" || strings.HasSuffix(stem, "_override"); f.override {
			overrides = append(overrides, f)
		} else {
			primary = append(primary, f)
		}
	}
	return append(primary, overrides...), nil
}
