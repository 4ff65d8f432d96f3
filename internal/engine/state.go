package engine

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"os"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/pkg/errors"
	"github.com/zclconf/go-cty/cty"
)

// StateVersion is the state format of both engines.
const StateVersion = 4

// A State is the part of a state file that Terraplane reads.
type State struct {
	Version       int               `json:"version"`
	EngineVersion string            `json:"terraform_version,omitempty"`
	Serial        uint64            `json:"serial"`
	Lineage       string            `json:"lineage"`
	Outputs       map[string]Output `json:"outputs,omitempty"`
	Resources     []StateResource   `json:"resources"`
}

// An Output is a root module's output.
type Output struct {
	Value     json.RawMessage `json:"value"`
	Sensitive bool            `json:"sensitive,omitempty"`
}

// A StateResource is a resource block and its instances.
type StateResource struct {
	Module    string     `json:"module,omitempty"`
	Mode      string     `json:"mode"`
	Type      string     `json:"type"`
	Name      string     `json:"name"`
	Provider  string     `json:"provider"`
	Instances []Instance `json:"instances"`
}

// An Instance is one real object.
type Instance struct {
	IndexKey              json.RawMessage `json:"index_key,omitempty"`
	Status                string          `json:"status,omitempty"`
	Deposed               string          `json:"deposed,omitempty"`
	SchemaVersion         uint64          `json:"schema_version"`
	Attributes            json.RawMessage `json:"attributes"`
	SensitiveAttributes   json.RawMessage `json:"sensitive_attributes,omitempty"`
	IdentitySchemaVersion uint64          `json:"identity_schema_version,omitempty"`
	Identity              json.RawMessage `json:"identity,omitempty"`
	Private               []byte          `json:"private,omitempty"`
}

// ID returns the object's id attribute, if it has one.
func (i Instance) ID() string {
	var attributes struct {
		ID string `json:"id"`
	}
	_ = json.Unmarshal(i.Attributes, &attributes) // An id of another type is no ID.
	return attributes.ID
}

// ParseState reads a state file. An empty one is an empty state.
func ParseState(data []byte) (*State, error) {
	state := &State{}
	if len(bytes.TrimSpace(data)) == 0 {
		return state, nil
	}
	if json.Unmarshal(data, state) != nil {
		// The decoder's error may quote the state.
		return nil, errors.New("the state is not a whole JSON state file")
	}
	if state.Version != StateVersion {
		return nil, errors.Errorf("the state is not in format %d: an encrypted state, or one from before Terraform 0.12, cannot be read", StateVersion)
	}
	return state, nil
}

// Objects returns the current object of each managed resource, by address.
func (s *State) Objects() map[string]Instance {
	objects := map[string]Instance{}
	for _, r := range s.Resources {
		if r.Mode != "managed" {
			continue
		}
		address := r.Type + "." + r.Name
		if r.Module != "" {
			address = r.Module + "." + address
		}
		for _, instance := range r.Instances {
			if instance.Deposed == "" {
				objects[address+indexSuffix(instance.IndexKey)] = instance
			}
		}
	}
	return objects
}

func indexSuffix(key json.RawMessage) string {
	if len(key) == 0 {
		return ""
	}
	var name string
	if json.Unmarshal(key, &name) == nil {
		key = hclwrite.TokensForValue(cty.StringVal(name)).Bytes()
	}
	return "[" + string(key) + "]"
}

// RefreshedState returns the state as the plan in PlanFile found the world. A
// plan file is a zip archive that holds it as an ordinary state file.
func (s *Session) RefreshedState() (*State, error) { return s.stateInPlan("tfstate") }

// PriorState returns the state that the plan in PlanFile read from the backend.
func (s *Session) PriorState() (*State, error) {
	refreshed, err := s.RefreshedState()
	if err != nil {
		return nil, err
	}
	prior, err := s.stateInPlan("tfstate-prev")
	if err != nil {
		return nil, err
	}
	prior.Lineage, prior.Serial = refreshed.Lineage, refreshed.Serial // Only that entry has them.
	return prior, nil
}

func (s *Session) stateInPlan(name string) (*State, error) {
	archive, err := zip.OpenReader(s.Path(PlanFile))
	if err != nil {
		return nil, errors.Wrap(err, "cannot open the plan")
	}
	defer func() { _ = archive.Close() }()
	entry, err := archive.Open(name)
	if err != nil {
		return nil, errors.Wrap(err, "cannot find the state in the plan")
	}
	data, err := io.ReadAll(entry)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the state in the plan")
	}
	return ParseState(data)
}

// A LocalState is StateFile, held open. Engines write it in place, so what
// they write can still be read if the work directory is emptied under them.
type LocalState struct {
	file *os.File
}

// PlaceState writes StateFile. Remove it when its content is safe elsewhere.
func (s *Session) PlaceState(data []byte) (*LocalState, error) {
	if err := s.Write(StateFile, data); err != nil {
		return nil, err
	}
	file, err := os.Open(s.Path(StateFile))
	return &LocalState{file: file}, errors.Wrap(err, "cannot open the state")
}

// Read returns what the engine last wrote.
func (l *LocalState) Read() ([]byte, error) {
	if data, err := os.ReadFile(l.file.Name()); err == nil {
		return data, nil
	}
	if _, err := l.file.Seek(0, io.SeekStart); err != nil {
		return nil, errors.Wrap(err, "cannot read the state")
	}
	data, err := io.ReadAll(l.file)
	return data, errors.Wrap(err, "cannot read the state")
}

// Close lets go of the file and leaves it on disk.
func (l *LocalState) Close() { _ = l.file.Close() }

// Remove deletes the file.
func (l *LocalState) Remove() {
	l.Close()
	_ = os.Remove(l.file.Name())
}
