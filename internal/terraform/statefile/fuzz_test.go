package statefile

import (
	"slices"
	"testing"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

// contents lists each object's attributes, and fails unless a user can type its address.
func contents(t *testing.T, f *File) (attributes []string) {
	t.Helper()
	for instance := range f.Instances() {
		attributes = append(attributes, string(instance.Attributes()))
		text := instance.Address().String()
		if typed, err := ParseAddress(text); typed != instance.Address() && len(text) <= maxAddressLength {
			t.Fatalf("the address %q is read as %+v, with the error %v", text, typed, err)
		}
	}
	slices.Sort(attributes)
	return attributes
}

// A move loses and changes no object, a removal takes only what it names, and a refusal
// changes nothing.
func FuzzEditState(f *testing.F) {
	state := func(resource, key string) []byte {
		return []byte(`{"version":4,"serial":1,"resources":[{` + resource + `,"instances":[{"index_key":` + key + `,"attributes":{"id":"1"}}]},
{"module":"module.m[\"k\"]","type":"t","name":"other","instances":[{"attributes":{"id":"2"},"dependencies":["t.a"]},{"deposed":"d","attributes":{"id":"3"}}]}]}`)
	}
	const plain = `"type":"t","name":"a"`
	f.Add(state(plain, "null"), "t.a", "t.b[0]")
	f.Add(state(plain, `"${x}\n"`), `module.m["k"]`, "module.n")
	f.Add(state(plain, "0"), "t.a", `module.m["k"].t.other`)
	for _, key := range []string{"true", "[]", "-1", "0.5", "1e999999999"} {
		f.Add(state(plain, key), "t.a", "t.b")
	}
	f.Add(state(`"type":"t","name":"a[0]"`, "null"), "t.a", "t.b")
	f.Fuzz(func(t *testing.T, data []byte, fromText, toText string) {
		file, err := Parse(data)
		if err != nil {
			return
		}
		stored := func() *File {
			again, err := Parse(file.Encode())
			expect.NoError(t, err)
			return again
		}
		before := contents(t, file)
		expect.Equal(t, "the objects after encoding", contents(t, stored()), before)
		from, fromErr := ParseAddress(fromText)
		to, toErr := ParseAddress(toText)
		if fromErr != nil || toErr != nil {
			return
		}

		file.dropEmptyResources()
		unedited := string(file.Encode())
		if err := file.Move(from, to); err != nil {
			expect.Equal(t, "the state after a refusal", string(file.Encode()), unedited)
			return
		}
		file = stored()
		expect.Equal(t, "the objects after the move", contents(t, file), before)

		named := len(file.find(to))
		_, err = file.Remove(to)
		expect.NoError(t, err)
		expect.Equal(t, "objects after the removal", len(contents(t, stored())), len(before)-named)
	})
}
