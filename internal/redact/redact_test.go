package redact

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestString(t *testing.T) {
	const marker = "s3cr3t-marker/value"
	cases := map[string]struct {
		secrets    []string
		text, want string
	}{
		"a long secret goes even inside a word": {[]string{marker}, "x" + marker + "y", "x(sensitive)y"},
		"a short one goes as a word":            {[]string{"postgres"}, `user "postgres" of postgresql`, `user "(sensitive)" of postgresql`},
		"a Secret's last newline is not needed": {[]string{"hunter2\n"}, "bad hunter2.", "bad (sensitive)."},
		"escaped in a URL":                      {[]string{marker}, "?p=s3cr3t-marker%2Fvalue", "?p=(sensitive)"},
		"quoted as a plan quotes it":            {[]string{`a"b${c}defghij`}, `"a\"b$${c}defghij"`, `"(sensitive)"`},
		"indented line by line":                 {[]string{"first line here\nsecond line here"}, "  first line here\n  second line here", "  (sensitive)\n  (sensitive)"},
		"overlapping secrets":                   {[]string{"0123456789ab", "6789abcdefgh"}, "0123456789abcdefgh", "(sensitive)"},
		"the password of a URL":                 {[]string{"postgres://u:pw1@host/db"}, "password pw1 refused", "password (sensitive) refused"},
		"a value of a JSON document":            {[]string{`{"key": "0123456789ab"}`}, "key = 0123456789ab", "key = (sensitive)"},
		"switches and blanks are no secrets":    {[]string{"true", "", " "}, "it is true", "it is true"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if got := New(tc.secrets...).String(tc.text); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestBase64AtEveryAlignment(t *testing.T) {
	const secret = "s3cr3t-marker-value"
	for n := range 3 {
		encoded := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("u", n) + ":" + secret + "!"))
		if !New(secret).Contains(encoded) {
			t.Errorf("after %d bytes: %s was not recognised", n+1, encoded)
		}
	}
}
