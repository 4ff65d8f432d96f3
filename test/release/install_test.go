//go:build release

package release

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/internal/devenv/subprocess"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

const module = "github.com/terraplane/provider-terraplane"

// runDemo does in an empty directory what docs/install.md tells a new user to.
func runDemo(t *testing.T, terraplane string) {
	t.Helper()
	dir := t.TempDir()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), terraplane, args...)
		cmd.Dir = dir
		return cmd
	}
	if listed := output(t, command("example")); !strings.Contains(listed, "demo/pet\n") {
		t.Errorf("the examples are:\n%s", listed)
	}
	if said, err := command("example", "dem").CombinedOutput(); err == nil || !bytes.Contains(said, []byte(`no example "dem"`)) {
		t.Errorf("an unknown example gave %v: %s", err, said)
	}
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "demo.yaml"), []byte(output(t, command("example", "demo"))), 0o600))

	log := filepath.Join(t.TempDir(), "output")
	var said []byte
	dev, err := subprocess.Serve(t.Context(), command("dev", "--apply", "demo.yaml"), log, func(context.Context) error {
		if said, _ = os.ReadFile(log); !bytes.Contains(said, []byte("Press Ctrl-C")) {
			return os.ErrNotExist
		}
		return nil
	})
	expect.NoError(t, err)
	dev.Stop(syscall.SIGINT, time.Minute)
	expect.NoError(t, dev.Wait())
	for _, kind := range []string{"Pet", "Password", "Workspace"} {
		if !bytes.Contains(said, []byte(kind+" demo is Ready")) {
			t.Errorf("the %s did not turn Ready:\n%s", kind, said)
		}
	}
}

func TestArchive(t *testing.T) {
	t.Parallel()
	platform := runtime.GOOS + "_" + runtime.GOARCH
	top := "terraplane_" + version + "_" + platform
	dist(t, "--image", "registry.example.org/acme/terraplane", "archives", platform)

	file, err := os.Open(filepath.Join(out, top+".tar.gz"))
	expect.NoError(t, err)
	defer file.Close()
	sum := sha256.New()
	stream, err := gzip.NewReader(io.TeeReader(file, sum))
	expect.NoError(t, err)
	dir, _ := unpack(t, stream)
	_, err = io.Copy(sum, file)
	expect.NoError(t, err)
	dir = filepath.Join(dir, top)

	for name, want := range map[string]string{
		filepath.Join(out, "terraplane_"+version+"_SHA256SUMS"):                     fmt.Sprintf("%x  %s.tar.gz\n", sum.Sum(nil), top),
		filepath.Join(dir, "LICENSE"):                                               "Apache License",
		filepath.Join(dir, "cluster/admission/policy.yaml"):                         "kind: ValidatingAdmissionPolicy",
		filepath.Join(dir, "cluster/rbac/reviewer.yaml"):                            "name: terraplane-reviewer",
		filepath.Join(dir, "cluster/crossplane/provider.yaml"):                      "package: registry.example.org/acme/terraplane:" + version + "\n",
		filepath.Join(dir, "cluster/standalone/provider.yaml"):                      "image: registry.example.org/acme/terraplane:" + version + "\n",
		filepath.Join(dir, "cluster/shard/deployment.yaml"):                         "image: registry.example.org/acme/terraplane:" + version + "\n",
		filepath.Join(dir, "package/crds/terraplane.crossplane.io_workspaces.yaml"): "kind: CustomResourceDefinition",
	} {
		if got, err := os.ReadFile(name); !bytes.Contains(got, []byte(want)) {
			t.Errorf("%s lacks %q (%v)", name, want, err)
		}
	}
	for _, program := range []string{"provider", "terraplane"} {
		if got := output(t, exec.CommandContext(t.Context(), filepath.Join(dir, program), "--version")); got != version {
			t.Errorf("%s is version %q, want %s", program, got, version)
		}
	}
	runDemo(t, filepath.Join(dir, "terraplane"))
}

// commitCheckout returns a new repository with the checkout as it is, and the
// commit. The same files give the same commit, which Go has then compiled before.
func commitCheckout(t *testing.T) (repository, commit string) {
	t.Helper()
	repository = t.TempDir()
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"--git-dir", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"}, args...)...)
		cmd.Dir = root
		cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z")
		return output(t, cmd)
	}
	git("init", "--bare")
	git("--work-tree", ".", "add", "--all")
	git("--work-tree", ".", "commit", "--message", "Snapshot")
	return repository, git("rev-parse", "HEAD")
}

func TestGoInstallFromGit(t *testing.T) {
	t.Parallel()
	repository, commit := commitCheckout(t)
	pseudoVersion := "v0.0.0-20260101000000-" + commit[:12]
	t.Cleanup(func() {
		// The module cache is shared, to find the dependencies compiled.
		cache := output(t, exec.CommandContext(context.Background(), "go", "env", "GOMODCACHE"))
		unpacked := filepath.Join(cache, module+"@"+pseudoVersion)
		downloads, _ := filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", pseudoVersion+".*"))
		_ = filepath.WalkDir(unpacked, func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o700) }) //nolint:gosec // Go has just unpacked it, and a module has no links.
		for _, path := range append(downloads, unpacked) {
			expect.NoError(t, os.RemoveAll(path))
		}
	})

	bin := t.TempDir()
	install := goCommand(t, bin, "go", "install", "-ldflags=-s -w", module+"/cmd/terraplane@"+commit)
	install.Env = append(install.Env, "GOBIN="+bin, "GOPRIVATE=github.com/terraplane", "GOSUMDB=off",
		// The module's address leads to the repository, and git to nowhere else.
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	output(t, install)

	terraplane := filepath.Join(bin, "terraplane")
	if got := output(t, exec.CommandContext(t.Context(), terraplane, "--version")); got != pseudoVersion {
		t.Errorf("the version is %q, want %s", got, pseudoVersion)
	}
	runDemo(t, terraplane)
}
