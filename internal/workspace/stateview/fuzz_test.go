package stateview

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/terraform/statefile"
)

// Wherever an object has a copy of a sensitive value, and whatever its own marks say, the
// view lists the object and does not show the value.
func FuzzViewShowsNoSecret(f *testing.F) {
	const marked = "marked-elsewhere"
	f.Add(`{"a": [{"k": "x marked-elsewhere"}], "from-a-secret": 1}`, steps(attr("a"), index("0"), index(`"l"`)), false)
	f.Add(`{"id": "from-an-output", "m": {"marked-elsewhere": {}}}`, `"new"`, false)
	f.Add(`{"input": {"type": 1, "value": {"a": "from-a-secret"}}, "output": {"type": 1, "value": ["from-an-output"]}}`, steps(attr("input"), attr("a")), true)
	f.Add(`null`, steps(), true)
	f.Fuzz(func(t *testing.T, attributes, paths string, builtIn bool) {
		if !json.Valid([]byte(attributes)) || !json.Valid([]byte("["+paths+"]")) {
			return
		}
		resourceType := "t"
		if builtIn {
			resourceType = "terraform_data"
		}
		state := stateOf(1, resourceType, instance(`{"a": "`+marked+`"}`, steps(attr("a"))), `{"index_key": 1, `+instance(attributes, paths)[1:])
		if _, err := statefile.Parse(state); err != nil { // The values are nested too deeply.
			return
		}
		resources := view(t, Source{State: state, Marked: true})
		expect.Equal(t, "resources", len(resources), 2)

		// The names of attributes come from the schema, so only their values can be secret.
		shown, err := attrs.Decode[attrs.Values](resources[1].Attributes)
		expect.NoError(t, err)
		for name, value := range shown {
			for _, secret := range []string{marked, "from-an-output", "from-a-secret"} {
				if strings.Contains(fmt.Sprint(value), secret) {
					t.Errorf("%q is shown as %v", name, value)
				}
			}
		}
	})
}
