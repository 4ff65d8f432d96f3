package module

import (
	"testing"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/terraform/tree"
)

// Whatever a module's code says, a partial download gives the digest of the whole source,
// and the footprint covers each file that changes the digest.
func FuzzInspect(f *testing.F) {
	f.Add(`module "m" { source = "../modules/m" }`, false)
	f.Add(`locals { a = [file("${path.module}/../data/a.txt"), fileset("../data", "*")] }`, false)
	f.Add("variable \"v\" {\n type = list(string)\n default = [\"../data/deep\"]\n}\nmodule \"m\" { source = var.v }", false)
	f.Add("terraform {\n backend \"s3\" { key = <<E\n${path.root}/..\nE\n }\n}", false)
	f.Add(`{"module": {"m": {"source": "./sub", "a": "${file(\"../data/a.txt\")}"}}, "variable": {"v": {"sensitive": true}}}`, true)
	f.Fuzz(func(t *testing.T, code string, isJSON bool) {
		main := "app/main.tf"
		if isJSON {
			main += ".json"
		}
		whole := files{
			main: code, "app/README.md": "a", "app/script.sh": "a", "app/sub/main.tf": "", "app/.hidden/a": "a",
			"modules/m/main.tf": `locals { a = file("${path.module}/../../data/deep/b.txt") }`,
			"data/a.txt":        "a", "data/deep/b.txt": "a", "other/main.tf": "",
		}.tree()
		m, err := Inspect(whole, "app")
		if err != nil {
			return
		}

		partial := tree.Tree{}
		for name := range whole {
			partial[name] = tree.File{}
		}
		expect.NoError(t, Load(partial, "app", nil, func(names []string) error {
			for _, name := range names {
				if file, ok := whole[name]; ok {
					partial[name] = file
				}
			}
			return nil
		}))
		loaded, err := Inspect(partial, "app")
		expect.NoError(t, err)
		expect.Equal(t, "the digest of what was loaded", loaded.Digest, m.Digest)

		footprint, err := FootprintOf(whole, "app")
		expect.NoError(t, err)
		for name := range whole {
			if !footprint.Covers(name) {
				whole[name] = tree.File{Data: []byte("# edited")}
			}
		}
		edited, err := Inspect(whole, "app")
		expect.NoError(t, err)
		expect.Equal(t, "the digest after editing every file outside the footprint", edited.Digest, m.Digest)
	})
}
