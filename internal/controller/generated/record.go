package generated

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/engine"
	"github.com/terraplane/provider-terraplane/internal/store"
)

// The parts of a generated resource's record.
const (
	resourcePart = "resource"
	accessPart   = "access"
	rescuedPart  = "rescued"
)

const maxFormerNames = 10

// A resourceRecord is stored, so later releases must read it.
type resourceRecord struct {
	State        *driver.State `json:"state,omitempty"`
	ExternalName string        `json:"externalName,omitempty"`

	// FormerNames are external names that our own changes left behind. The
	// object may still carry one, and that asks for no import.
	FormerNames []string `json:"formerNames,omitempty"`

	// Created and Changed say what Terraplane has done to the resource.
	Created bool `json:"created,omitempty"`
	Changed bool `json:"changed,omitempty"`

	// Pending is written before an apply and removed with its result.
	Pending *intent `json:"pending,omitempty"`

	// Answered is the digest of what was wanted when State was last in line with
	// it, or empty. It depends on secrets, and must not leave the store.
	Answered string `json:"answered,omitempty"`
}

type intent struct {
	ID      string        `json:"id"`
	Action  engine.Action `json:"action"`
	Started time.Time     `json:"started"`

	// ExternalName is what the result will be called, if that can be known.
	ExternalName string `json:"externalName,omitempty"`
}

// A rescue is the result of an apply that had lost its lease.
type rescue struct {
	Operation string        `json:"operation"`
	State     *driver.State `json:"state"`
}

// finding returns the stored state, which must not be nil, as it is shown.
func (r *resourceRecord) finding() *finding {
	return &finding{
		attributes: r.State.Attributes, tainted: r.State.Tainted,
		externalName: r.ExternalName, formerNames: r.FormerNames, created: r.Created,
	}
}

func (r *resourceRecord) knows(externalName string) bool {
	return externalName == r.ExternalName || slices.Contains(r.FormerNames, externalName)
}

func (r *resourceRecord) retire(externalName string) {
	if externalName != "" && !r.knows(externalName) {
		r.FormerNames = append(r.FormerNames, externalName)
		r.FormerNames = r.FormerNames[max(0, len(r.FormerNames)-maxFormerNames):]
	}
}

func encode[T resourceRecord | access | rescue](v *T) []byte {
	data, _ := json.Marshal(v) //nolint:errchkjson // All of it was decoded from JSON.
	return data
}

func (o *operation) parts() store.Parts {
	return store.Parts{resourcePart: encode(&o.stored), accessPart: encode(o.access)}
}

// templates holds each kind's external name, parsed, by its text.
var templates sync.Map

func parsed(pattern string) (*template.Template, error) {
	known, _ := templates.Load(pattern)
	if t, ok := known.(*template.Template); ok {
		return t, nil
	}
	t, err := template.New("").Option("missingkey=error").Parse(pattern)
	if err == nil {
		templates.Store(pattern, t)
	}
	return t, errors.WithStack(err)
}

// externalName applies a kind's template to attributes or to a configuration.
func externalName(pattern string, values attrs.Values) (string, error) {
	t, err := parsed(pattern)
	if err != nil {
		return "", errors.Wrap(err, "cannot parse the kind's external name")
	}
	var name strings.Builder
	if err = t.Execute(&name, values); err == nil && strings.Contains(name.String(), "<no value>") {
		err = errors.New("an attribute is null")
	}
	return name.String(), errors.Wrap(err, "cannot work out the external name")
}
