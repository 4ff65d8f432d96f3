// Package cli is the driver that runs an engine for each step, in a working
// directory that holds one resource.
package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/driver/statefile"
	"github.com/terraplane/provider-terraplane/internal/engine"
)

const mainFile = "main.tf"

// A Driver drives resources with OpenTofu or Terraform.
type Driver struct {
	host *engine.Host
}

// New returns a Driver.
func New(host *engine.Host) *Driver { return &Driver{host: host} }

// Forget removes a resource's working directory.
func (d *Driver) Forget(key string) { _ = os.RemoveAll(statefile.Dir(d.host, key)) }

// Open starts a session. The first step initialises the directory if needed.
func (d *Driver) Open(ctx context.Context, t driver.Target) (driver.Session, error) {
	dir := statefile.Dir(d.host, t.Key)
	eng, err := d.host.Open(ctx, engine.SessionOptions{Environment: t.Access.Environment, Dir: dir, Redactor: t.Redactor})
	if err != nil {
		return nil, err
	}
	return &session{host: d.host, dir: dir, engine: eng, target: t}, nil
}

type session struct {
	host   *engine.Host
	dir    string
	engine *engine.Session
	target driver.Target

	mainTF  []byte
	state   *engine.LocalState
	planned bool // The last step was a Plan that succeeded.
}

// prepare puts the configuration and the prior state in place.
func (s *session) prepare(ctx context.Context, prior *driver.State, config attrs.Values) error {
	s.planned = false
	mainTF, variables, err := render(s.target.Kind, s.target.Access.Settings, config)
	if err != nil {
		return err
	}
	s.mainTF = mainTF
	if err := s.engine.Write(mainFile, mainTF); err != nil {
		return err
	}
	if err := s.engine.WriteSecret(engine.VariablesFile, variables); err != nil {
		return err
	}
	if err := s.placeState(prior); err != nil {
		return err
	}
	fingerprint := string(s.target.Access.Engine.Name) + s.engine.Version()
	if s.host.Initialized(s.dir, fingerprint) {
		return nil
	}
	for _, stale := range []string{engine.LockFile, engine.DataDir} {
		if err := os.RemoveAll(s.engine.Path(stale)); err != nil {
			return errors.Wrap(err, "cannot clear the working directory")
		}
	}
	if err := s.engine.Init(ctx, ""); err != nil {
		return s.explain(err)
	}
	return s.engine.MarkInitialized(fingerprint)
}

// placeState writes a state file for the session's engine.
func (s *session) placeState(prior *driver.State) error {
	data, err := statefile.Encode(s.target, prior, statefile.PlacedSerial)
	if err != nil {
		return err
	}
	if s.state != nil {
		s.state.Close()
	}
	s.state, err = s.engine.PlaceState(data)
	return err
}

func (s *session) savedState() (*engine.State, error) {
	data, err := s.state.Read()
	if err != nil {
		return nil, err
	}
	return engine.ParseState(data)
}

func (s *session) Import(ctx context.Context, id string) (*driver.State, error) {
	if err := s.prepare(ctx, nil, attrs.Values{}); err != nil {
		return nil, err
	}
	err := s.engine.Import(ctx, statefile.Address(s.target), id)
	var failure *engine.Error
	if errors.As(err, &failure) && failure.Mentions("non-existent remote object") {
		return nil, nil
	}
	if err != nil {
		return nil, s.explain(err)
	}
	file, err := s.savedState()
	if err != nil {
		return nil, err
	}
	return statefile.StateIn(s.target, file), nil
}

func (s *session) Read(ctx context.Context, prior *driver.State) (*driver.State, error) {
	plan, err := s.plan(ctx, prior, nil, engine.PlanOptions{RefreshOnly: true})
	if err != nil {
		return nil, err
	}
	return plan.Current, nil
}

func (s *session) Plan(ctx context.Context, prior *driver.State, config attrs.Values) (*driver.Plan, error) {
	plan, err := s.plan(ctx, prior, config, engine.PlanOptions{})
	s.planned = err == nil
	if err != nil || plan.Action != engine.Replace {
		return plan, err
	}
	full, err := s.engine.PlanJSON(ctx)
	if err != nil {
		return nil, s.explain(err)
	}
	for _, change := range full.ResourceChanges {
		for _, path := range change.Change.ReplacePaths {
			if steps, _ := path.([]any); len(steps) > 0 {
				plan.ReplacedBy = append(plan.ReplacedBy, fmt.Sprint(steps[0]))
			}
		}
	}
	slices.Sort(plan.ReplacedBy)
	plan.ReplacedBy = slices.Compact(plan.ReplacedBy)
	return plan, nil
}

func (s *session) plan(ctx context.Context, prior *driver.State, config attrs.Values, opts engine.PlanOptions) (*driver.Plan, error) {
	if err := s.prepare(ctx, prior, config); err != nil {
		return nil, err
	}
	summary, err := s.engine.Plan(ctx, opts)
	if err != nil {
		return nil, s.explain(err)
	}
	refreshed, err := s.engine.RefreshedState()
	if err != nil {
		return nil, err
	}
	plan := &driver.Plan{Current: statefile.StateIn(s.target, refreshed)}
	for _, change := range summary.Changes {
		if change.Action.ChangesInfrastructure() {
			plan.Action = change.Action
		}
	}
	return plan, nil
}

func (s *session) Apply(ctx context.Context) (*driver.State, error) {
	if !s.planned {
		return nil, errors.Wrap(driver.ErrCutOff, "there is no plan to apply") // Any other error would make nil the state to keep.
	}
	s.planned = false
	concluded, err := s.engine.Apply(ctx, nil)
	file, readErr := s.savedState()
	var failure *engine.Error
	// An engine names the call that a plugin did not answer, and saves a state without its result.
	unsaved := errors.As(err, &failure) && failure.Mentions("Failed to save state", "Failed to persist state", "GRPCProvider).ApplyResourceChange")
	switch {
	case !concluded || unsaved:
		return nil, errors.Wrap(driver.ErrCutOff, s.explain(err).Error())
	case readErr != nil:
		return nil, errors.Wrap(driver.ErrCutOff, readErr.Error())
	case file.Lineage != s.target.Operation:
		return nil, driver.ErrCutOff
	}
	return statefile.StateIn(s.target, file), s.explain(err)
}

func (s *session) Leftover(operation string) (*driver.State, bool) {
	return statefile.Leftover(s.dir, s.target, operation)
}

func (s *session) Close() {
	if s.state != nil {
		s.state.Remove()
	}
	s.engine.Close()
}

// explain rewrites diagnostics for someone who has never seen main.tf: they
// name the attribute that their line sets, and not the file or the address.
func (s *session) explain(err error) error {
	var failure *engine.Error
	if !errors.As(err, &failure) {
		return err
	}
	lines := strings.Split(string(s.mainTF), "\n")
	for i, d := range failure.Diagnostics {
		d.Address = ""
		if d.File == mainFile && d.Line >= 1 && d.Line <= len(lines) {
			if name, _, isAttribute := strings.Cut(lines[d.Line-1], "= var."); isAttribute {
				d.Address = strings.TrimSpace(name)
			}
		}
		d.File = ""
		failure.Diagnostics[i] = d
	}
	return err
}
