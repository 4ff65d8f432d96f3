package engine

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/terraplane/provider-terraplane/internal/testenv/program"
)

// nullPackage returns the directory of the real null provider.
func nullPackage(t *testing.T) string {
	t.Helper()
	dirs, _ := filepath.Glob(filepath.Join(program.PluginDir(t), "*", "*", "null", "*", platform))
	if len(dirs) == 0 {
		t.Fatal("the mirror has no null provider")
	}
	return dirs[0]
}

func mirrorOf(t *testing.T, pkg, dir string) string {
	t.Helper()
	mirror := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(mirror, pkg), 0o700))
	must(t, os.Symlink(dir, filepath.Join(mirror, pkg, platform)))
	return mirror
}

func usesNull(source, version string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    null = { source = %q, version = %q }\n  }\n}\nresource \"null_resource\" \"x\" {}\n", source, version)
}

func initAndPlan(t *testing.T, s *Session) {
	err := s.Init(t.Context(), "")
	if err == nil {
		_, err = s.Plan(t.Context(), PlanOptions{})
	}
	if err != nil {
		t.Error(err)
	}
}

// A registry serves the null provider, signed, as version 2.0.0 of source.
type registry struct {
	source    string
	env       map[string]string
	requests  atomic.Int32
	downloads atomic.Int32
}

func newRegistry(t *testing.T) *registry {
	t.Helper()
	var archive, signature, publicKey bytes.Buffer
	programs, _ := filepath.Glob(filepath.Join(nullPackage(t), "terraform-provider-*"))
	executable, err := os.ReadFile(programs[0])
	must(t, err)
	header := &zip.FileHeader{Name: "terraform-provider-null_v2.0.0"}
	header.SetMode(0o755)
	zipped := zip.NewWriter(&archive)
	member, err := zipped.CreateHeader(header)
	must(t, err)
	_, err = member.Write(executable)
	must(t, err)
	must(t, zipped.Close())

	sum := fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	sums := []byte(sum + "  null.zip\n")
	signer, err := openpgp.NewEntity("registry", "", "", nil)
	must(t, err)
	must(t, openpgp.DetachSign(&signature, signer, bytes.NewReader(sums), nil))
	armored, err := armor.Encode(&publicKey, openpgp.PublicKeyType, nil)
	must(t, err)
	must(t, signer.Serialize(armored))
	must(t, armored.Close())
	download, err := json.Marshal(map[string]any{
		"protocols": []string{"5.0"}, "os": runtime.GOOS, "arch": runtime.GOARCH, "filename": "null.zip", "shasum": sum,
		"download_url": "/null.zip", "shasums_url": "/sums", "shasums_signature_url": "/sums.sig",
		"signing_keys": map[string]any{"gpg_public_keys": []map[string]string{{"key_id": signer.PrimaryKey.KeyIdString(), "ascii_armor": publicKey.String()}}},
	})
	must(t, err)
	files := map[string][]byte{
		"/.well-known/terraform.json": []byte(`{"providers.v1": "/v1/"}`),
		"/v1/acme/null/versions":      fmt.Appendf(nil, `{"versions": [{"version": "2.0.0", "protocols": ["5.0"], "platforms": [{"os": %q, "arch": %q}]}]}`, runtime.GOOS, runtime.GOARCH),
		"/v1/acme/null/2.0.0/download/" + runtime.GOOS + "/" + runtime.GOARCH: download,
		"/null.zip": archive.Bytes(), "/sums": sums, "/sums.sig": signature.Bytes(),
	}

	r := &registry{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.requests.Add(1); req.Method == http.MethodGet && req.URL.Path == "/null.zip" {
			r.downloads.Add(1)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(files[req.URL.Path])
	}))
	t.Cleanup(server.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	r.source, r.env = server.Listener.Addr().String()+"/acme/null", map[string]string{"SSL_CERT_FILE": authority}
	return r
}

func TestConcurrentColdInits(t *testing.T) {
	eachEngine(t, func(t *testing.T, opts SessionOptions) {
		r, host := newRegistry(t), newHost(t, Options{})
		opts.Env = r.env
		var inits sync.WaitGroup
		for range 3 {
			s := open(t, host, opts, usesNull(r.source, "2.0.0"))
			inits.Go(func() { initAndPlan(t, s) })
		}
		inits.Wait()
		equal(t, "anything was downloaded", r.downloads.Load() > 0, true)

		r.requests.Store(0)
		restarted := newHost(t, Options{WorkDir: host.opts.WorkDir})
		initAndPlan(t, open(t, restarted, opts, usesNull(r.source, "2.0.0")))
		equal(t, "requests with a warm cache", r.requests.Load(), 0)
	})
}

func TestUnusableMirrorFallsBackToTheRegistry(t *testing.T) {
	eachEngine(t, func(t *testing.T, opts SessionOptions) {
		r := newRegistry(t)
		opts.Env = r.env
		host := newHost(t, Options{PluginDir: mirrorOf(t, r.source+"/1.0.0", nullPackage(t))})
		s := open(t, host, opts, usesNull(r.source, "2.0.0"))
		initAndPlan(t, s)
		equal(t, "downloads for a missing version", r.downloads.Load(), 1)
		wantError(t, open(t, host, opts, usesNull(r.source, "3.0.0")).Init(t.Context(), ""), "3.0.0", "Downloading it failed too")

		// The mirror has the version, but not the build that a lock file names.
		lock, err := os.ReadFile(s.Path(LockFile))
		must(t, err)
		other := filepath.Join(t.TempDir(), "terraform-provider-null_v2.0.0")
		must(t, os.WriteFile(other, []byte("another build"), 0o755))
		s = open(t, newHost(t, Options{PluginDir: mirrorOf(t, r.source+"/2.0.0", filepath.Dir(other))}), opts, usesNull(r.source, "2.0.0"))
		must(t, s.Init(t.Context(), ""))
		must(t, s.Write(LockFile, lock))
		initAndPlan(t, s)
		equal(t, "downloads after a wrong checksum", r.downloads.Load(), 2)
		data, err := os.ReadFile(other)
		must(t, err)
		equal(t, "the mirror is untouched", string(data) == "another build", true)
	})
}

func TestMirrorAliases(t *testing.T) {
	eachEngine(t, func(t *testing.T, opts SessionOptions) {
		mirror := mirrorOf(t, terraformRegistry+"/hashicorp/null/1.0.0", nullPackage(t))
		host := newHost(t, Options{PluginDir: mirror, Aliases: []string{"Acme/null", "acme/other"}})
		initAndPlan(t, open(t, host, opts, usesNull("acme/null", "1.0.0")))
		local, err := host.plugins.local()
		must(t, err)
		equal(t, "addresses", local, []string{
			openTofuRegistry + "/acme/null", openTofuRegistry + "/hashicorp/null", terraformRegistry + "/acme/null", terraformRegistry + "/hashicorp/null",
		})
	})
}
