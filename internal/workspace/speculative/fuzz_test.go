package speculative

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

// A request names one source of code, which reads the same from the store. Even one that is
// refused names only Secrets that can exist, and its refusal fits in status.
func FuzzPlanRequest(f *testing.F) {
	upload := `"upload": {"secrets": ["a-0"], "sha256": "` + strings.Repeat("aB", 32) + `", "path": "app"}`
	for _, value := range []string{`{"ref": "main"}`, "{" + upload + "}", `{"ref": "a", ` + upload + "}", `{"upload": {"secrets": ["../a"]}}`, `{"ref": "a\u0085"} x`, "null"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		request := Requests(map[string]string{v1alpha1.AnnotationPrefixSpeculativePlan + "t": value})[0]
		code := request.Code
		if code.Upload != nil {
			for _, name := range code.Upload.Secrets {
				expect.Equal(t, "problems with a Secret's name", len(validation.IsDNS1123Subdomain(name)), 0)
			}
		}
		if request.Invalid != nil {
			if text := request.Invalid.Error(); len(text) > 2<<10 || strings.ContainsFunc(text, unicode.IsControl) {
				t.Errorf("the refusal is %q", text)
			}
			return
		}
		if (code.Ref == "") == (code.Upload == nil) || code.PullRequest != 0 {
			t.Fatalf("the code is %+v", code)
		}
		stored, err := json.Marshal(code)
		expect.NoError(t, err)
		var read Code
		expect.NoError(t, json.Unmarshal(stored, &read))
		expect.Equal(t, "the stored code", read, code)
	})
}
