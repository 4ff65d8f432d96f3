package hcpfake

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/go-tfe"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Scripted is an Engine that starts no process. It stands for a configuration,
// and plans the difference between that and the state, so a second plan is
// empty and a destroy removes what was applied. Its plans have no schemas, so
// the CLI cannot render them.
type Scripted struct {
	// Resources map an address, type.name, to a value. A new value is an update.
	Resources map[string]string

	Outputs map[string]Output

	// Drifted resources were changed behind the engine's back, in every plan
	// that refreshes.
	Drifted []string

	// PlanError fails the plan with this summary.
	PlanError string

	// ApplyError fails the apply at its last change, after making the others.
	ApplyError string
}

// An Output is a scripted output. Its value is anything that encodes as JSON.
type Output struct {
	Value     any
	Sensitive bool
}

// A ScriptedFunc is an Engine that chooses a script for each run.
type ScriptedFunc func(Job) Scripted

// Plan implements Engine.
func (f ScriptedFunc) Plan(ctx context.Context, job Job, log io.Writer) (PlanResult, error) {
	return f(job).Plan(ctx, job, log)
}

// Echo is the default script. Its one resource, terraform_data.echo, changes
// whenever the files or the variables do, and each Terraform variable of the
// workspace is an output.
func Echo(job Job) Scripted {
	outputs, env := map[string]Output{}, map[string]string{}
	for _, v := range job.Variables {
		if v.Category == tfe.CategoryTerraform {
			outputs[v.Key] = Output{v.Value, v.Sensitive}
		} else {
			env[v.Key] = v.Value
		}
	}
	digest := sha256.Sum256(fmt.Append(nil, job.Files, job.Inputs(), env))
	return Scripted{Resources: map[string]string{"terraform_data.echo": fmt.Sprintf("%x", digest)}, Outputs: outputs}
}

// A scriptedPlan is the way from a state to a script.
type scriptedPlan struct {
	Scripted
	job     Job
	state   stateFile
	values  map[string]string // Of the resources in the state.
	outputs map[string]stateOutput
	tfjson.Plan
}

// Plan implements Engine.
func (s Scripted) Plan(_ context.Context, job Job, w io.Writer) (PlanResult, error) {
	log := scriptedLog{w, job.Structured}
	if s.PlanError != "" {
		return PlanResult{}, log.fail("plan", s.PlanError)
	}
	p := &scriptedPlan{
		Scripted: s, job: job, values: map[string]string{}, outputs: map[string]stateOutput{},
		state: stateFile{Version: 4, TerraformVersion: defaultVersion, Lineage: rand.Text()},
		Plan:  tfjson.Plan{FormatVersion: "1.2", OutputChanges: map[string]*tfjson.Change{}},
	}
	if job.IsDestroy {
		p.Resources, p.Outputs = nil, nil
	}
	if err := p.readState(); err != nil {
		return PlanResult{}, err
	}
	p.planResources()
	if err := p.planOutputs(); err != nil {
		return PlanResult{}, err
	}
	encoded, err := json.Marshal(&p.Plan)
	if err != nil {
		return PlanResult{}, errors.Wrap(err, "cannot encode the plan")
	}
	n, err := countPlanned(encoded)
	log.plan(&p.Plan, n)
	hasChanges := len(p.ResourceChanges)+len(p.OutputChanges) > 0 || job.RefreshOnly && len(p.ResourceDrift) > 0
	return PlanResult{HasChanges: hasChanges, JSON: encoded, Apply: p.apply}, err
}

func (p *scriptedPlan) readState() error {
	if p.job.State == nil {
		return nil
	}
	err := json.Unmarshal(p.job.State, &p.state)
	for _, r := range p.state.Resources {
		for _, instance := range r.Instances {
			p.values[r.Type+"."+r.Name], _ = instance.Attributes["input"].(string)
		}
	}
	return errors.Wrap(err, "cannot read the state")
}

func (p *scriptedPlan) planResources() {
	addresses := slices.AppendSeq(slices.Collect(maps.Keys(p.values)), maps.Keys(p.Resources))
	slices.Sort(addresses)
	for _, address := range slices.Compact(addresses) {
		if targets := p.job.TargetAddrs; len(targets) > 0 && !slices.Contains(targets, address) {
			continue
		}
		before, exists := p.values[address]
		after, wanted := p.Resources[address]
		drifted := exists && p.job.Refresh && slices.Contains(p.Drifted, address)
		if drifted {
			p.ResourceDrift = append(p.ResourceDrift, p.change(address, tfjson.ActionUpdate))
		}
		switch {
		case p.job.RefreshOnly:
		case !exists:
			p.ResourceChanges = append(p.ResourceChanges, p.change(address, tfjson.ActionCreate))
		case !wanted:
			p.ResourceChanges = append(p.ResourceChanges, p.change(address, tfjson.ActionDelete))
		case slices.Contains(p.job.ReplaceAddrs, address):
			p.ResourceChanges = append(p.ResourceChanges, p.change(address, tfjson.ActionDelete, tfjson.ActionCreate))
		case drifted || before != after:
			p.ResourceChanges = append(p.ResourceChanges, p.change(address, tfjson.ActionUpdate))
		}
	}
}

func (p *scriptedPlan) change(address string, actions ...tfjson.Action) *tfjson.ResourceChange {
	kind, name, _ := strings.Cut(address, ".")
	change := &tfjson.Change{Actions: actions}
	if before, ok := p.values[address]; ok {
		change.Before = attributes{"input": before}
	}
	if after, ok := p.Resources[address]; ok {
		change.After = attributes{"input": after}
	}
	return &tfjson.ResourceChange{Address: address, Mode: tfjson.ManagedResourceMode, Type: kind, Name: name, Change: change}
}

func (p *scriptedPlan) planOutputs() error {
	for name, o := range p.Outputs {
		value, err := json.Marshal(o.Value)
		if err != nil {
			return errors.Wrapf(err, "cannot encode output %s", name)
		}
		implied, err := ctyjson.ImpliedType(value)
		if err != nil {
			return errors.Wrapf(err, "cannot tell the type of output %s", name)
		}
		kind, err := ctyjson.MarshalType(implied)
		if err != nil {
			return errors.Wrapf(err, "cannot encode the type of output %s", name)
		}
		p.outputs[name] = stateOutput{value, kind, o.Sensitive}
		before, exists := p.state.Outputs[name]
		if reflect.DeepEqual(before, p.outputs[name]) {
			continue
		}
		action := tfjson.ActionCreate
		if exists {
			action = tfjson.ActionUpdate
		}
		p.OutputChanges[name] = &tfjson.Change{
			Actions: tfjson.Actions{action}, Before: before.Value, BeforeSensitive: before.Sensitive, After: o.Value, AfterSensitive: o.Sensitive,
		}
	}
	for name, before := range p.state.Outputs {
		if _, wanted := p.outputs[name]; !wanted {
			p.OutputChanges[name] = &tfjson.Change{Actions: tfjson.Actions{tfjson.ActionDelete}, Before: before.Value, BeforeSensitive: before.Sensitive}
		}
	}
	return nil
}

func (p *scriptedPlan) apply(_ context.Context, w io.Writer) (state []byte, err error) {
	log := scriptedLog{w, p.job.Structured}
	changes := p.ResourceChanges
	if p.ApplyError != "" {
		changes = changes[:max(0, len(changes)-1)]
	}
	var n counts
	for _, c := range changes {
		log.applied(c, &n)
		if p.values[c.Address] = p.Resources[c.Address]; c.Change.Actions.Delete() {
			delete(p.values, c.Address)
		}
	}
	if p.ApplyError != "" {
		err = log.fail("apply", p.ApplyError)
	} else {
		p.state.Outputs = p.outputs
		log.summary("apply", "Apply complete! Resources: %d added, %d changed, %d destroyed.", n)
	}
	p.state.Serial++
	p.state.Resources = []stateResource{}
	for _, address := range slices.Sorted(maps.Keys(p.values)) {
		kind, name, _ := strings.Cut(address, ".")
		p.state.Resources = append(p.state.Resources, stateResource{
			Mode: "managed", Type: kind, Name: name, Provider: `provider["terraform.io/builtin/terraform"]`,
			Instances: []stateInstance{{attributes{"input": p.values[address]}}},
		})
	}
	state, encodeErr := json.Marshal(p.state)
	return state, cmp.Or(err, errors.Wrap(encodeErr, "cannot encode the state"))
}
