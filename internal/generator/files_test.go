package generator

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWriteTouchesOnlyGeneratedFiles(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"apis/v1alpha1/types.go":          "by hand",
		"package/crds/README.md":          "by hand",
		"apis/gone/v1alpha1/zz_types.go":  "old",
		"package/crds/gone.yaml":          "old",
		"package/crds/stale.yaml":         "old",
		"examples/generated/a/same.yaml":  "same\r\n",
		"examples/by-hand/something.yaml": "by hand",
	} {
		if err := writeFile(root, name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	files := Files{"apis/zz_new.go": []byte("new"), "package/crds/stale.yaml": []byte("new"), "examples/generated/a/same.yaml": []byte("same\n")}
	want := []Difference{
		{"apis/zz_new.go", Missing},
		{"package/crds/stale.yaml", Stale},
		{"apis/gone/v1alpha1/zz_types.go", LeftOver},
		{"package/crds/gone.yaml", LeftOver},
	}

	// Write would find less to do if Diff had changed anything.
	for _, step := range []func(string) ([]Difference, error){files.Diff, files.Write} {
		got, err := step(root)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}

	got, err := listFiles(root, ".")
	if err != nil {
		t.Fatal(err)
	}
	left := []string{"apis/v1alpha1/types.go", "apis/zz_new.go", "examples/by-hand/something.yaml", "examples/generated/a/same.yaml", "package/crds/README.md", "package/crds/stale.yaml"}
	if diff := cmp.Diff(left, got); diff != "" {
		t.Error(diff)
	}
	if diffs, err := files.Diff(root); err != nil || len(diffs) > 0 {
		t.Errorf("after Write, Diff gives %v, %v", diffs, err)
	}
	if _, err := os.Stat(filepath.Join(root, "apis/gone")); !os.IsNotExist(err) {
		t.Errorf("the emptied directory is still there: %v", err)
	}
	if info, err := os.Stat(filepath.Join(root, "apis/zz_new.go")); err != nil || info.Mode() != 0o644 {
		t.Errorf("got %v, %v; want mode 0644", info, err)
	}
}
