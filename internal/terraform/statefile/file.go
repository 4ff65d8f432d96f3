// Package statefile lists and edits the resources in a state file.
//
// It removes and moves them as the engines' state commands do, and its tests compare it
// with both engines. Doing so without an engine makes an edit one write, whatever the
// number of addresses, and lets it work on HCP Terraform, without a Job, and while the
// module cannot be initialised.
package statefile

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"

	"github.com/pkg/errors"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

const formatVersion = "4"

// The decoder's own error may quote the state.
var errUnreadable = errors.New("the state is not a whole JSON state file of format " + formatVersion)

// A File is a parsed state.
type File struct {
	Serial  uint64
	Lineage string

	fields    object
	resources []*resource
	size      int
}

type resource struct {
	address   Address
	fields    object
	instances []*Instance
}

// An Instance is one object in a state.
type Instance struct {
	resource *resource
	key      string
	fields   object
}

// Parse reads a state file. The result points into data, so the caller must not change
// data. An empty file is an empty state.
func Parse(data []byte) (*File, error) {
	f := &File{fields: object{"version": rawValue(formatVersion)}, size: len(data)}
	if len(bytes.TrimSpace(data)) == 0 {
		return f, nil
	}
	f.fields = nil
	var resources []object
	if json.Unmarshal(data, &f.fields) != nil || string(f.fields["version"]) != formatVersion ||
		!decodeIfSet(f.fields["serial"], &f.Serial) || !decodeIfSet(f.fields["resources"], &resources) {
		return nil, errUnreadable
	}
	f.Lineage = f.fields.text("lineage")
	for _, fields := range resources {
		r, ok := parseResource(fields)
		if !ok {
			return nil, errUnreadable
		}
		f.resources = append(f.resources, r)
	}
	return f, nil
}

func decodeIfSet[T any](data rawValue, into *T) bool {
	return data == nil || json.Unmarshal(data, into) == nil
}

func parseResource(fields object) (*resource, bool) {
	r := &resource{fields: fields, address: Address{Data: fields.text("mode") == "data", Type: fields.text("type"), Name: fields.text("name")}}
	if text := fields.text("module"); text != "" {
		module, err := ParseAddress(text)
		if err != nil || !module.IsModule() {
			return nil, false
		}
		r.address.Module = module.Module
	}
	var instances []object
	if typed, err := ParseAddress(r.address.String()); err != nil || typed != r.address || r.address.IsModule() || !decodeIfSet(fields["instances"], &instances) {
		return nil, false
	}
	for _, fields := range instances {
		instance := &Instance{resource: r, fields: fields}
		var key ctyjson.SimpleJSONValue
		if len(fields) == 0 || !decodeIfSet(fields["index_key"], &key) {
			return nil, false
		}
		if !key.IsNull() {
			if !isKey(key.Value) {
				return nil, false
			}
			instance.key = formatKey(key.Value)
		}
		r.instances = append(r.instances, instance)
	}
	return r, true
}

// Encode returns the file, with its Serial as it is now.
func (f *File) Encode() []byte {
	const roomToGrow = 64 << 10
	e := encoder{bytes.NewBuffer(make([]byte, 0, f.size+roomToGrow))}
	f.fields["serial"], f.fields["resources"] = strconv.AppendUint(nil, f.Serial, 10), nil
	e.object(f.fields, 0, "resources", func() {
		e.list(len(f.resources), 1, func(i int) { f.resources[i].encode(e) })
	})
	e.out.WriteString("\n")
	return e.out.Bytes()
}

func (r *resource) encode(e encoder) {
	r.fields["instances"] = nil
	e.object(r.fields, 2, "instances", func() {
		e.list(len(r.instances), 3, func(i int) { e.object(r.instances[i].fields, 4, "", nil) })
	})
}

// EngineVersion is the version of the engine that last wrote the state.
func (f *File) EngineVersion() string { return f.fields.text("terraform_version") }

// Outputs returns the JSON of the root module's outputs, or nil.
func (f *File) Outputs() json.RawMessage { return json.RawMessage(f.fields["outputs"]) }

// Instances yields every object, of data sources too.
func (f *File) Instances() iter.Seq[*Instance] {
	return func(yield func(*Instance) bool) {
		for _, r := range f.resources {
			for _, instance := range r.instances {
				if !yield(instance) {
					return
				}
			}
		}
	}
}

// Has reports whether the state has an object at exactly that address.
func (f *File) Has(address Address) bool {
	for instance := range f.Instances() {
		if instance.Address() == address {
			return true
		}
	}
	return false
}

// Address returns the instance's address, which it shares with its deposed objects.
func (i *Instance) Address() Address {
	address := i.resource.address
	address.Key = i.key
	return address
}

// Deposed is empty, unless this is an old object that a replacement has yet to destroy.
func (i *Instance) Deposed() string { return i.fields.text("deposed") }

// Tainted reports whether the next apply replaces the object.
func (i *Instance) Tainted() bool { return i.fields.text("status") == "tainted" }

// Attributes returns the JSON of the object's attributes, or nil.
func (i *Instance) Attributes() json.RawMessage { return json.RawMessage(i.fields["attributes"]) }

// SensitivePaths returns the JSON of the paths that are marked as sensitive, or nil.
func (i *Instance) SensitivePaths() json.RawMessage {
	return json.RawMessage(i.fields["sensitive_attributes"])
}
