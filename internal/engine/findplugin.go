package engine

import (
	"context"
	"crypto/rand"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/pkg/errors"
)

// FindPlugin returns the program of one version of a provider. If it is not on
// this machine, the environment's engine downloads and verifies it.
func (h *Host) FindPlugin(ctx context.Context, e Environment, source, version string) (string, error) {
	pkg := pluginPackage(path.Join(e.Engine.Name.Registry(), strings.ToLower(source), version))
	if program, ok := h.plugins.program(pkg); ok {
		return program, nil
	}
	dir := h.Dir("downloads", rand.Text()[:8])
	defer func() { _ = os.RemoveAll(dir) }()
	s, err := h.Open(ctx, SessionOptions{Environment: e, Dir: dir})
	if err != nil {
		return "", err
	}
	defer s.Close()
	config := hclwrite.NewEmptyFile()
	RequireProvider(config.Body(), path.Base(source), source, version)
	if err := s.Write("main.tf", config.Bytes()); err != nil {
		return "", err
	}
	if err := s.Init(ctx, ""); err != nil {
		return "", err
	}
	if program, ok := h.plugins.program(pkg); ok {
		return program, nil
	}
	return "", errors.Errorf("%s %s was installed, but its program is not in the plugin cache: add it to --plugin-dir, or use --driver=cli", source, version)
}

func (p *plugins) program(pkg pluginPackage) (string, bool) {
	name := "terraform-provider-" + path.Base(pkg.address())
	for _, dir := range []string{p.mirrored[pkg], filepath.Join(p.cache, string(pkg), platform)} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			rest, ok := strings.CutPrefix(entry.Name(), name)
			if ok && !entry.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
				return filepath.Join(dir, entry.Name()), true
			}
		}
	}
	return "", false
}
