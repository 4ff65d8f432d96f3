// Package snapshot describes everything that a run needs, fixed at one moment.
// Plan, apply and destroy all work from a Snapshot and from nothing else.
package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/terraform/source"
)

// Format is the version of the JSON form that this release writes.
const Format = 1

// A Snapshot is stored, so its JSON form is a format that later releases must
// read. Its files are in archives that it names by their checksums.
type Snapshot struct {
	Format int    `json:"format"`
	Module Module `json:"module"`

	// Dependencies is the archive of the lock file and the child modules that
	// init fetched. It is empty until the first init.
	Dependencies string `json:"dependencies,omitempty"`

	Variables   map[string]json.RawMessage `json:"variables,omitempty"`
	Environment engine.Environment         `json:"environment"`
	Backend     Backend                    `json:"backend,omitzero"`

	// HostCredentials are what init may need to fetch those. They are no input.
	HostCredentials []source.HostCredential `json:"hostCredentials,omitempty"`

	// Architecture is that of the Job that planned from the snapshot, such as arm64.
	Architecture string `json:"architecture,omitempty"`

	// Execution is empty for the Local executor.
	Execution string `json:"execution,omitempty"`
	HCP       *HCP   `json:"hcp,omitempty"`
	Job       *Job   `json:"job,omitempty"`

	// SecretVariables names the variables that came from Secrets, and Secrets
	// holds every value that did.
	SecretVariables []string `json:"secretVariables,omitempty"`
	Secrets         []string `json:"secrets,omitempty"`

	// Origins tells which Secret gave each of SecretVariables. One that is another
	// Workspace's output has no entry.
	Origins map[string]string `json:"origins,omitempty"`

	// SecretRefs is nil in a snapshot that an earlier release stored.
	SecretRefs *SecretRefs `json:"secretRefs,omitempty"`

	// Rotated names the values that WithCredentials has replaced. Nothing has shown
	// yet that they lead to the resources that were applied.
	Rotated []string `json:"rotated,omitempty"`

	// Unapproved has, by variable, the digest of a value from a Secret that a later
	// plan has proposed. WithCredentials does not take that value.
	Unapproved map[string]string `json:"unapproved,omitempty"`
}

// A Backend is what a Workspace says of its backend.
type Backend struct {
	Type      string                     `json:"type,omitempty"`
	Workspace string                     `json:"workspace,omitempty"`
	Config    map[string]json.RawMessage `json:"config,omitempty"`
}

// BackendType returns the backend in effect, or "" if the store holds the
// state. The local backend counts as none, since the disk is only a cache.
func (s *Snapshot) BackendType() string {
	t := s.Backend.Type
	if t == "" {
		t = s.Module.Backend
	}
	if t == "local" {
		return ""
	}
	return t
}

// Digest changes when, and only when, an input does. The value of a credential
// is no input. It is not keyed, so it must never be shown.
func (s *Snapshot) Digest() string {
	inputs, _ := s.splitEnvironment()
	return s.digestWith(inputs)
}

// FullDigest is Digest with the values of credentials too. A ledger of format 1
// knows its inputs by this.
func (s *Snapshot) FullDigest() string { return s.digestWith(s.Environment) }

func (s *Snapshot) digestWith(environment engine.Environment) string {
	parts := s.withExecutor([]any{s.Module.Content, s.Module.Dir, s.Variables, environment, s.Backend})
	if sets := s.variableSets(); len(sets) > 0 { // Without any, the digest is the one that earlier releases stored.
		parts = append(parts, sets)
	}
	return Sum(parts)
}

// BackendDigest changes when the state may have moved, unless a variable moved it.
func (s *Snapshot) BackendDigest() string {
	if s.BackendType() == "" {
		return ""
	}
	return Sum([]any{s.Module.BackendDigest, s.Backend})
}

// Sum returns the SHA-256 of a value's JSON.
func Sum(value any) string {
	data, _ := json.Marshal(value) //nolint:errchkjson // Callers pass what was decoded from JSON.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Inherit keeps the dependencies of an earlier snapshot of the same module, so
// that changing a variable moves no pinned version.
func (s *Snapshot) Inherit(earlier *Snapshot) {
	if earlier != nil && s.Dependencies == "" && earlier.Module.Content == s.Module.Content &&
		earlier.Module.Dir == s.Module.Dir && earlier.Environment.Engine == s.Environment.Engine {
		s.Dependencies = earlier.Dependencies
	}
}

// Archives lists the digests of the archives that hold the snapshot's files.
func (s *Snapshot) Archives() []string {
	return slices.DeleteFunc([]string{s.Module.Archive, s.Dependencies}, func(digest string) bool { return digest == "" })
}

// Encode returns the stored form.
func (s *Snapshot) Encode() []byte {
	s.Format = Format
	data, _ := json.Marshal(s) //nolint:errchkjson // Its raw values were decoded from JSON.
	return data
}

// Decode reads the stored form. It returns nil for no data.
func Decode(data []byte) (*Snapshot, error) {
	if data == nil {
		return nil, nil
	}
	s := &Snapshot{}
	if json.Unmarshal(data, s) != nil {
		return nil, errors.New("the stored snapshot cannot be decoded")
	}
	if s.Format > Format {
		return nil, errors.Errorf("the stored snapshot is in format %d, and this release reads up to %d: upgrade the provider", s.Format, Format)
	}
	return s, nil
}
