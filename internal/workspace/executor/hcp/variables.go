package hcp

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// ourVariable ends the description of our variables, and so tells them from others'. It
// travels with the write, so a lost reply cannot part the two.
const ourVariable = "Set by Terraplane. A change made here is undone."

type variable struct {
	Key, Value     string
	Category       tfe.CategoryType
	HCL, Sensitive bool
}

// fitsOneRun reports whether a single run can be given the variable. A run's own variables
// are Terraform's, and are not hidden.
func (v variable) fitsOneRun() bool { return v.Category == tfe.CategoryTerraform && !v.Sensitive }

// written is how a sensitive variable, which cannot be read back, was left.
type written struct {
	Sum     string `json:"sum"`
	Version string `json:"version,omitempty"`
}

func variableName(category tfe.CategoryType, key string) string {
	return string(category) + " variable " + key
}

func wantedVariables(s *snapshot.Snapshot) map[string]variable {
	wanted := map[string]variable{}
	add := func(v variable) { wanted[variableName(v.Category, v.Key)] = v }
	for name, raw := range s.Variables {
		value, _ := attrs.Decode[any](raw) // The snapshot was decoded from JSON.
		text, isText := value.(string)
		if !isText {
			text = literal(value)
		}
		add(variable{Key: name, Value: text, Category: tfe.CategoryTerraform, HCL: !isText, Sensitive: s.Sensitive(name)})
	}
	for name, expression := range s.HCP.Expressions {
		add(variable{Key: name, Value: expression, Category: tfe.CategoryTerraform, HCL: true, Sensitive: s.Sensitive(name)})
	}
	for name, value := range s.Environment.Env {
		add(variable{Key: name, Value: oneLine(value), Category: tfe.CategoryEnv, Sensitive: slices.Contains(s.Secrets, value)})
	}
	return wanted
}

// oneLine returns an environment variable's value without the newlines that mean nothing:
// those at its ends, and those between the tokens of JSON. HCP Terraform refuses any.
func oneLine(value string) string {
	if !strings.Contains(value, "\n") {
		return value
	}
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(value)) == nil {
		return compact.String()
	}
	return strings.Trim(value, "\r\n")
}

// runVariables are those that a single run can be given.
func runVariables(s *snapshot.Snapshot) []*tfe.RunVariable {
	var out []*tfe.RunVariable
	wanted := wantedVariables(s)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		v := wanted[name]
		if !v.HCL {
			v.Value = literal(v.Value)
		}
		if v.fitsOneRun() {
			out = append(out, &tfe.RunVariable{Key: v.Key, Value: v.Value})
		}
	}
	return out
}

func (s *session) syncVariables(ctx context.Context, ws *tfe.Workspace) error {
	all, err := everyPage(func(page tfe.ListOptions) ([]*tfe.Variable, *tfe.Pagination, error) {
		list, err := s.api.Variables.List(ctx, ws.ID, &tfe.VariableListOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return list.Items, list.Pagination, nil
	})
	if err != nil {
		return failed(err, "list the variables of workspace %s", ws.Name)
	}
	wanted, existing := wantedVariables(s.req.Snapshot), map[string]*tfe.Variable{}
	for _, v := range all {
		existing[variableName(v.Category, v.Key)] = v
	}
	maps.DeleteFunc(s.Remote.Written, func(name string, _ written) bool { return !wanted[name].Sensitive })
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if err := s.setVariable(ctx, name, wanted[name], existing[name]); err != nil {
			return failed(err, "set %s", name)
		}
	}
	for name, v := range existing {
		if _, keep := wanted[name]; !keep && strings.HasSuffix(v.Description, ourVariable) {
			if err := s.api.Variables.Delete(ctx, ws.ID, v.ID); err != nil {
				return failed(err, "remove %s", name)
			}
		}
	}
	return nil
}

func (s *session) setVariable(ctx context.Context, name string, want variable, have *tfe.Variable) (err error) {
	sum, description := snapshot.Sum(want), strings.TrimSpace(s.spec.Settings.VariableDescriptions[want.Key]+" "+ourVariable)
	if have != nil && have.Description == description && have.HCL == want.HCL && have.Sensitive == want.Sensitive {
		if want.Sensitive && s.Remote.Written[name] == (written{sum, have.VersionID}) || !want.Sensitive && have.Value == want.Value {
			return nil
		}
	}
	delete(s.Remote.Written, name)
	if have != nil && have.Sensitive && !want.Sensitive { // The API never turns that off.
		if err := s.api.Variables.Delete(ctx, s.Remote.ID, have.ID); err != nil {
			return err
		}
		have = nil
	}
	if have == nil {
		have, err = s.api.Variables.Create(ctx, s.Remote.ID, tfe.VariableCreateOptions{
			Key: &want.Key, Category: &want.Category, Value: &want.Value, HCL: &want.HCL, Sensitive: &want.Sensitive, Description: &description,
		})
	} else {
		have, err = s.api.Variables.Update(ctx, s.Remote.ID, have.ID, tfe.VariableUpdateOptions{
			Value: &want.Value, HCL: &want.HCL, Sensitive: &want.Sensitive, Description: &description,
		})
	}
	if err != nil || !want.Sensitive {
		return err
	}
	setKey(&s.Remote.Written, name, written{sum, have.VersionID})
	return nil
}
