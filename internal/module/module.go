// Package module reads what Terraplane must know of a Terraform module before
// an engine sees it. It passes over what it does not understand, which is for
// the engine to judge, and its errors never quote a value.
package module

import (
	"path"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/tree"
)

// A Module describes a root module.
type Module struct {
	// Dir is its clean path in the tree. The top is ".".
	Dir string

	Variables map[string]Variable

	// Backend is the type of its backend block, "cloud" for a cloud block, or "".
	Backend string

	// BackendText is that block, whatever its layout, order and comments. It
	// holds any secret that the block does.
	BackendText string

	// Digest covers the files that can change a run, and no others.
	Digest string
}

// Inspect describes the root module in dir, which is a path as a user types it.
func Inspect(t tree.Tree, dir string) (*Module, error) {
	l := newLayout(t)
	root, files, err := l.loadRoot(dir)
	if err != nil {
		return nil, err
	}
	m := declarations(dir, files)
	if m.Digest, err = digest(l, root, files); err != nil {
		return nil, err
	}
	return m, nil
}

// Declarations is Inspect without the digest, so the tree needs only the root
// module's own code.
func Declarations(t tree.Tree, dir string) (*Module, error) {
	_, files, err := newLayout(t).loadRoot(dir)
	if err != nil {
		return nil, err
	}
	return declarations(dir, files), nil
}

func declarations(dir string, files []file) *Module {
	m := &Module{Dir: cleanDir(dir), Variables: map[string]Variable{}}
	for _, f := range files {
		f.declareVariables(m.Variables)
		if kind, text := f.backend(); kind != "" {
			m.Backend, m.BackendText = kind, text
		}
	}
	return m
}

func cleanDir(typed string) string {
	return path.Clean("./" + strings.ReplaceAll(strings.TrimSpace(typed), `\`, "/"))
}

// loadRoot returns where a typed path leads, and the files of the module there.
func (l layout) loadRoot(typed string) (string, []file, error) {
	dir := cleanDir(typed)
	root, err := l.tree.Resolve(dir)
	if err != nil {
		return "", nil, errors.Wrap(err, "cannot use the path")
	}
	if len(l.code[root]) == 0 {
		return "", nil, noModule(l, dir)
	}
	files, err := l.load(root)
	return root, files, err
}

func noModule(l layout, dir string) error {
	const most = 10
	dirs := l.moduleDirs()
	if len(dirs) == 0 {
		return errors.New("the source has no Terraform files (.tf, .tf.json, .tofu or .tofu.json)")
	}
	// The shallow ones are the likelier root modules.
	slices.SortStableFunc(dirs, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	if len(dirs) > most {
		dirs = append(dirs[:most], "...")
	}
	return errors.Errorf("the source has no Terraform files in %q. Set path to a directory that has some: %s", dir, strings.Join(dirs, ", "))
}
