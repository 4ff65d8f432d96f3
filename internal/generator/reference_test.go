package generator

import (
	"strings"
	"testing"
)

func TestReference(t *testing.T) {
	files := Files{}
	for _, name := range []string{"postgresql.terraplane.crossplane.io_databases", "terraplane.crossplane.io_workspaces"} {
		name = crdsDir + "/" + name + ".yaml"
		files[name] = mustRead(t, "../..", name)
	}
	if err := addReference(files); err != nil {
		t.Fatal(err)
	}
	for page, lines := range map[string][]string{
		"README.md":     {"[Database](postgresql.md#database)", "| `writeConnectionSecretToRef` | {name} |"},
		"postgresql.md": {"| **`name`** | string | The name of the database. |", "| `owner` | string, *ref* Role |"},
		"terraplane.md": {"| `approval` | `Auto`, `Destructive`, `Manual` |", "| **`source.git.url`** |", "| `backend.config` | map of any |", "Like `status.atProvider.history[]`."},
	} {
		for _, line := range lines {
			if !strings.Contains(string(files[referenceDir+"/"+page]), line) {
				t.Errorf("%s lacks %q", page, line)
			}
		}
	}
	if strings.Contains(string(files[referenceDir+"/postgresql.md"]), "ownerSelector") {
		t.Error("a selector has a row of its own")
	}

	root := t.TempDir()
	mustWrite(t, root, referenceDir+"/gone.md", nil)
	if diffs, err := (Files{}).Diff(root); err != nil || len(diffs) != 1 || diffs[0].State != LeftOver {
		t.Errorf("the page of a group that has gone gave %v, %v", diffs, err)
	}
}
