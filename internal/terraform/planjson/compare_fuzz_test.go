package planjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

// decodeExactly keeps numbers as they are written.
func decodeExactly(text string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return value, json.Valid([]byte(text)) && decoder.Decode(&value) == nil
}

// withoutNulls removes the null members of objects. To Terraform they are absent.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if value[key] = withoutNulls(member); member == nil {
				delete(value, key)
			}
		}
	case []any:
		for i := range value {
			value[i] = withoutNulls(value[i])
		}
	}
	return value
}

// Two updates of one value pass for the same change only if they end in the same value.
func FuzzCompare(f *testing.F) {
	f.Add(`{"n":1,"l":[1,2]}`, `{"n":2,"l":[1,2]}`, `{"l":[1, 2],"n":2}`)
	f.Add(`[{"a":"x"}]`, `[{"a":"y"},null]`, `[{"a":"y"}]`)
	f.Add(`{"a\"":{"b":1}}`, `{"a\"":{"b":"1"}}`, `{"a\"":[1]}`)
	f.Add(`null`, `{"\u001b":9007199254740993}`, `{"\n":9007199254740992}`)
	f.Fuzz(func(t *testing.T, before, planned, reviewed string) {
		var values []any
		var texts [][]byte
		for _, text := range []string{before, planned, reviewed} {
			value, ok := decodeExactly(text)
			if !ok {
				return
			}
			// An engine writes no key twice.
			encoded, err := json.Marshal(value)
			expect.NoError(t, err)
			values, texts = append(values, value), append(texts, encoded)
		}
		update := func(after []byte) (Effects, error) {
			return ReadEffects(planWith(changing(changeOf("a.b", "update", `"before":{"v":`+string(texts[0])+`},"after":{"v":`+string(after)+`}`))))
		}
		ours, ourErr := update(texts[1])
		theirs, theirErr := update(texts[2])
		if ourErr != nil || theirErr != nil { // The values are nested too deeply.
			return
		}
		differences := Compare(ours, theirs).Differences
		expect.Equal(t, "differences the other way round", len(Compare(theirs, ours).Differences), len(differences))
		switch {
		case len(differences) == 0 && !reflect.DeepEqual(withoutNulls(values[1]), withoutNulls(values[2])):
			t.Errorf("from %s, a change to %s passes for one to %s", texts[0], texts[1], texts[2])
		case len(differences) > 0 && bytes.Equal(texts[1], texts[2]):
			t.Errorf("a plan differs from itself: %v", differences)
		case len(differences) > 0 && strings.ContainsFunc(differences[0].String(), unicode.IsControl):
			t.Errorf("%q has a control character", differences[0])
		}
	})
}
