package engine

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/pkg/errors"
	"github.com/zclconf/go-cty/cty"
)

const (
	terraformRegistry = "registry.terraform.io"
	openTofuRegistry  = "registry.opentofu.org"
	platform          = runtime.GOOS + "_" + runtime.GOARCH
)

// A pluginPackage is one version of a provider: host/namespace/type/version.
type pluginPackage string

func (p pluginPackage) address() string { return path.Dir(string(p)) }

// plugins offers engines the providers that are on this machine: those of the
// operator's mirror, and those that an earlier init downloaded.
//
// The engines' own plugin cache is not used. They unpack into it in place, so
// concurrent inits overwrite programs that are running. Here an init downloads
// into its own directory, and a finished package is moved in by one rename.
type plugins struct {
	mirrored map[pluginPackage]string // The directory of each package.
	links    string                   // The mirror again, under every address it serves.
	cache    string

	mu sync.Mutex
}

func newPlugins(opts Options, links string) (*plugins, error) {
	p := &plugins{mirrored: map[pluginPackage]string{}, links: links, cache: filepath.Join(opts.WorkDir, "plugins")}
	if opts.PluginDir == "" {
		return p, nil
	}
	dir, err := filepath.Abs(opts.PluginDir)
	if err == nil {
		_, err = os.Stat(dir)
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the plugin directory")
	}
	found := packagesIn(dir)
	for _, pkg := range slices.Sorted(maps.Keys(found)) {
		for _, alias := range aliasesOf(pkg, opts.Aliases) {
			p.mirrored[alias] = found[pkg]
		}
	}
	maps.Copy(p.mirrored, found)
	return p, nil
}

func aliasesOf(pkg pluginPackage, sources []string) []pluginPackage {
	parts := strings.Split(string(pkg), "/")
	host, namespace, name, version := parts[0], parts[1], parts[2], parts[3]
	if host != terraformRegistry && host != openTofuRegistry {
		return nil
	}
	var out []pluginPackage
	for _, source := range append([]string{namespace + "/" + name}, sources...) {
		if path.Base(source) != name {
			continue
		}
		for _, h := range []string{terraformRegistry, openTofuRegistry} {
			out = append(out, pluginPackage(path.Join(h, strings.ToLower(source), version)))
		}
	}
	return out
}

// packagesIn lists this platform's packages in an unpacked mirror.
func packagesIn(dir string) map[pluginPackage]string {
	level := []string{""}
	for range 4 { // Host, namespace, type, version.
		var next []string
		for _, rel := range level {
			entries, _ := os.ReadDir(filepath.Join(dir, rel))
			for _, entry := range entries {
				next = append(next, path.Join(rel, entry.Name()))
			}
		}
		level = next
	}
	out := map[pluginPackage]string{}
	for _, rel := range level {
		if target, err := filepath.EvalSymlinks(filepath.Join(dir, rel, platform)); err == nil {
			out[pluginPackage(rel)] = target
		}
	}
	return out
}

// local lists the addresses of the providers that need no download, and makes
// sure that the directories which hold them are in place.
func (p *plugins) local() ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, dir := range []string{p.links, p.cache} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, errors.Wrap(err, "cannot create the plugin cache")
		}
	}
	var addresses []string
	for pkg, dir := range p.mirrored {
		// An engine follows a link at this level and no other.
		link := filepath.Join(p.links, string(pkg), platform)
		if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			return nil, errors.Wrap(err, "cannot link the plugin directory")
		}
		if err := os.Symlink(dir, link); err != nil && !os.IsExist(err) {
			return nil, errors.Wrap(err, "cannot link the plugin directory")
		}
		addresses = append(addresses, pkg.address())
	}
	for pkg := range packagesIn(p.cache) {
		addresses = append(addresses, pkg.address())
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

// cliConfig tells an engine to take the given providers from this machine, and
// to download any other.
func (p *plugins) cliConfig(local []string) []byte {
	file := hclwrite.NewEmptyFile()
	methods := file.Body().AppendNewBlock("provider_installation", nil).Body()
	if len(local) == 0 {
		methods.AppendNewBlock("direct", nil)
		return file.Bytes()
	}
	addresses := make([]cty.Value, len(local))
	for i, address := range local {
		addresses[i] = cty.StringVal(address)
	}
	for _, dir := range []string{p.links, p.cache} {
		mirror := methods.AppendNewBlock("filesystem_mirror", nil).Body()
		mirror.SetAttributeValue("path", cty.StringVal(dir))
		mirror.SetAttributeValue("include", cty.ListVal(addresses))
	}
	methods.AppendNewBlock("direct", nil).Body().SetAttributeValue("exclude", cty.ListVal(addresses))
	return file.Bytes()
}

// share moves the packages that an init downloaded into the cache. One that
// cannot be moved stays where it is, and works there.
func (p *plugins) share(providersDir string) error {
	for pkg := range packagesIn(providersDir) {
		own := filepath.Join(providersDir, string(pkg), platform)
		if info, err := os.Lstat(own); err != nil || !info.IsDir() {
			continue
		}
		shared := filepath.Join(p.cache, string(pkg), platform)
		if os.MkdirAll(filepath.Dir(shared), 0o700) != nil || os.Rename(own, shared) != nil {
			continue
		}
		if err := os.Symlink(shared, own); err != nil {
			return errors.Wrap(err, "cannot link a provider from the cache")
		}
	}
	return nil
}
