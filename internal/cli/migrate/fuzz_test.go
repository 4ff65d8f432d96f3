package migrate_test

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/cli/migrate"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

// FuzzConvert wants any objects to be refused, or to give manifests that can be read again.
func FuzzConvert(f *testing.F) {
	samples, err := filepath.Glob(filepath.Join("testdata", "*.yaml"))
	expect.NoError(f, err)
	for _, name := range samples {
		data, err := os.ReadFile(name)
		expect.NoError(f, err)
		f.Add(data)
	}
	f.Add([]byte(`{"apiVersion":"app.terraform.io/v1alpha2","kind":"WorkspaceList","items":[{"metadata":{"name":"a"},"spec":{"name":"a","organization":"o",` +
		`"token":{"secretKeyRef":{"name":"s","key":"k"}},"teamAccess":[null],"terraformVariables":[{"valueFrom":{}}],"versionControl":{}}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := migrate.Read("input", data)
		if err != nil {
			return
		}
		if r, err := migrate.Convert(objects, options); err == nil {
			wantReadable(t, r)
		}
	})
}

// FuzzAtlantis is FuzzConvert for an atlantis.yaml.
func FuzzAtlantis(f *testing.F) {
	f.Add([]byte(withSteps(`{init: {extra_args: [-backend-config=prod.hcl]}}, {env: {name: A, value: b}}, {plan: {extra_args: [-var-file, env/prod.tfvars, '-var=tags={a="b"}']}}`)))
	f.Add([]byte("version: 3\nprojects:\n  - &a {dir: 'apps/**', execution_order_group: 1}\n  - {<<: *a, name: n, dir: net, workspace: prod, depends_on: [a]}\n---\n"))
	root := f.TempDir()
	for name, content := range estate {
		expect.NoError(f, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o700))
		expect.NoError(f, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		a := migrate.AtlantisOptions{Repository: "https://example.com/acme/infra.git", Ref: "main"}
		if r, err := migrate.ConvertAtlantis(t.Context(), filepath.Join(root, migrate.AtlantisFile), data, a, options); err == nil {
			wantReadable(t, r)
		}
	})
}

func wantReadable(t *testing.T, r *migrate.Result) {
	t.Helper()
	printed(t, r)
	for _, o := range r.Objects {
		manifest, err := migrate.Manifests([]client.Object{o})
		expect.NoError(t, err)
		read, err := migrate.Read("output", manifest)
		if err != nil || len(read) != 1 || read[0].Name != o.GetName() {
			t.Fatalf("%s is read again as %v, with the error %v:\n%s", migrate.Describe(o), read, err, manifest)
		}
	}
}
