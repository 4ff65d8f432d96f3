package snapshot

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

func onHCP(change func(*Snapshot)) *Snapshot {
	s := &Snapshot{Execution: ExecutionHCP, HCP: &HCP{Address: "https://tfe.example.com", Organization: "acme", Access: HCPAccess{Token: "old"}}}
	change(s)
	return s
}

func TestWhatChangesAnHCPSnapshot(t *testing.T) {
	base := onHCP(func(*Snapshot) {})
	for name, c := range map[string]struct {
		change func(*Snapshot)
		run    bool
		token  string
	}{
		"token":        {func(s *Snapshot) { s.HCP.Access.Token = "new" }, false, "new"},
		"no token":     {func(s *Snapshot) { s.HCP.Access.Token = "" }, false, "old"},
		"tags":         {func(s *Snapshot) { s.HCP.Settings.Tags = []string{"a"} }, false, "old"},
		"team access":  {func(s *Snapshot) { s.HCP.Settings.TeamAccess = []TeamAccess{{Access: "read"}} }, false, "old"},
		"variable set": {func(s *Snapshot) { s.HCP.VariableSets = []HCPRef{{Name: "a"}} }, true, "old"},
		"address":      {func(s *Snapshot) { s.HCP.Address, s.HCP.Access.Token = "https://other.example.com", "new" }, true, "old"},
		"organization": {func(s *Snapshot) { s.HCP.Organization, s.HCP.Access.Token = "other", "new" }, true, "old"},
		"expression":   {func(s *Snapshot) { s.HCP.Expressions = map[string]string{"a": "1"} }, true, "old"},
		"branch":       {func(s *Snapshot) { s.HCP.VCS = &VCS{Branch: "next"} }, true, "old"},
		"execution":    {func(s *Snapshot) { s.Execution, s.HCP = "", nil }, true, "old"},
	} {
		live := onHCP(c.change)
		if run := live.Digest() != base.Digest(); run != c.run {
			t.Errorf("%s: starts a run: %t", name, run)
		}
		for _, got := range []*Snapshot{base.WithAccess(live), base.WithCredentials(live)} {
			if got.HCP.Access.Token != c.token || c.token == "new" && !slices.Contains(got.Secrets, "new") || base.HCP.Access.Token != "old" {
				t.Errorf("%s: the token is %q, and the secrets are %q", name, got.HCP.Access.Token, got.Secrets)
			}
		}
	}
}

func TestAnHCPSnapshotOfTheFirstReleaseKeepsItsDigests(t *testing.T) {
	const access = `{"token":"t","requestsPerMinute":60}`
	const settings = `{"name":"app","defaultName":"a-app-1","project":{"name":"Data"},"tags":["a"]}`
	s, err := Decode([]byte(`{"format":1,"execution":"HCP","hcp":{"address":"https://tfe.example.com","organization":"acme",` +
		`"vcs":{"repository":"acme/app"},"access":` + access + `,"settings":` + settings + `}}`))
	expect.NoError(t, err)
	expect.Equal(t, "digest", s.Digest(), Sum([]any{
		"", "", nil, s.Environment, Backend{}, "HCP", "https://tfe.example.com", "acme", json.RawMessage(`{"repository":"acme/app"}`), nil,
	}))
	expect.Equal(t, "digest of the settings", s.SettingsDigest(), Sum([]any{json.RawMessage(access), json.RawMessage(settings), nil, nil}))
}
