package receiver

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

// A body is refused unless its signature is right. With the right one, it gives a few keys
// that a ConfigMap can hold, and the same ones whether it comes as JSON or in a form.
func FuzzWebhook(f *testing.F) {
	f.Add(hubPush("team/app"), "")
	f.Add(labPush("team/app", "refs/tags/v1"), "sha256=")
	f.Add(`{"object_kind": "merge_request", "project": {"git_ssh_url": "ssh://git@[::1]:22/a%zz"}}`, token+" ")
	f.Add(`{"pull_request": {}, "repository": {"clone_url": "git@:"}}`, sign("", ""))
	f.Add(asForm(hubPush("team/app")), sign(token, ""))
	f.Fuzz(func(t *testing.T, body, signature string) {
		// The receiver has no Pushes, so recording an event would panic.
		r := New(&Tokens{values: [][]byte{[]byte(token)}, readAt: time.Now().Add(time.Hour)}, nil, logr.Discard())
		for _, from := range forges {
			for _, contentType := range []string{"application/json", formType} {
				req := post(body, "Content-Type", contentType, from.eventHeader, from.events[0], from.signatureHeader, signature)
				payload := string(payloadOf(req.Header, []byte(body)))
				if signature == token || signature == "sha256="+sign(token, body) || signature == sign(token, payload) {
					continue
				}
				answer := httptest.NewRecorder()
				r.ServeHTTP(answer, req)
				expect.Equal(t, "the answer to a wrong "+from.signatureHeader, answer.Code, http.StatusUnauthorized)
			}
		}

		var direct, inForm event
		if json.Unmarshal([]byte(body), &direct) != nil {
			return
		}
		expect.NoError(t, json.Unmarshal(payloadOf(http.Header{"Content-Type": {formType}}, []byte(asForm(body))), &inForm))
		keys := direct.keys()
		expect.Equal(t, "the keys of the form", inForm.keys(), keys)
		const addresses, refs = 4, 2
		if len(keys) > addresses*refs {
			t.Errorf("one event has %d keys", len(keys))
		}
		for _, key := range keys {
			if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
				t.Errorf("the key %q: %v", key, problems)
			}
		}
	})
}
