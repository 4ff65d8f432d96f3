package hcp

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

// searchGrace is how long a run whose reply was lost may take to be listed.
const searchGrace = 20 * time.Second

var errNothingToDestroy = errors.New("there is nothing to destroy")

// message identifies a run after a lost reply, since the API has no idempotency key.
func (s *session) message(t *trackedRun) string {
	if t.Replans > 0 {
		return fmt.Sprintf("%s (plan %d)%s", t.Local, t.Replans+1, s.messageSuffix())
	}
	return t.Local + s.messageSuffix()
}

func (s *session) messageSuffix() string { return " from Terraplane " + s.Mark }

func (s *session) destroying() bool { return s.req.Run.Type == run.Destroy }

// writes reports whether the request's run may change the workspace. A destroy puts
// back the variables and the settings of the last apply.
func (s *session) writes() bool { return s.req.MayChange || s.destroying() }

// planOnly is true of every drift check, so that a check takes no lock, blocks no other run,
// and sends no notification. A correction is a run of its own.
func (s *session) planOnly() bool { return s.req.Run.Type == run.Plan || s.req.Run.Type == run.Check }

// start creates the request's run, once everything that it uses is in place.
func (s *session) start(ctx context.Context, t *trackedRun) error {
	if !t.PlanOnly && !s.writes() {
		return run.StopObsolete // The management policies changed meanwhile.
	}
	ws, err := s.workspaceToRunIn(ctx)
	if err != nil {
		return err
	}
	if !s.writes() && !s.req.Speculative {
		if err := s.checkDirectory(ws); err != nil {
			return err
		}
	}
	if !t.PlanOnly && s.Remote.Errored != nil {
		if err := s.fetchErroredState(ctx); err != nil {
			return err
		}
		if err := s.copyState(ctx, ws); err != nil {
			return err
		}
		if err := s.Remote.Errored.refusal(); err != nil {
			return err
		}
	}
	if !t.PlanOnly {
		if err := s.discardRuns(ctx, t.Local); err != nil {
			return err
		}
	}
	return s.post(ctx, t, ws)
}

func (s *session) workspaceToRunIn(ctx context.Context) (*tfe.Workspace, error) {
	if s.req.Speculative {
		return s.existingWorkspace(ctx)
	}
	if r := s.req.Run; !s.destroying() {
		return s.workspace(ctx, r.Type == run.Apply && r.Trigger == run.ByRequest)
	}
	if !s.Remote.Owned || s.Remote.AdoptionPending {
		return nil, errNothingToDestroy
	}
	ws, err := s.read(ctx)
	if errors.Is(err, errGone) {
		return nil, s.checkGoneBeforeDestroy(ctx)
	}
	if err != nil {
		return nil, err
	}
	return ws, s.checkOwner(ws)
}

// checkGoneBeforeDestroy judges a workspace that is not found, which is also the
// answer to a token that has lost its access.
func (s *session) checkGoneBeforeDestroy(ctx context.Context) error {
	data, err := s.req.Record.Get(ctx, wsrecord.StatePart)
	if err != nil {
		return err
	}
	if state, err := engine.ParseState(data); err == nil && len(state.Objects()) > 0 {
		return errors.Errorf("workspace %s had resources and is not found: it was deleted, or the token can no longer see it. Restore the token's access.", s.Remote.ID) //nolint:revive // Advice follows it in the condition.
	}
	s.log(fmt.Sprintf("Workspace %s is gone, and its state with it.\n", s.Remote.ID))
	return errNothingToDestroy
}

func (s *session) post(ctx context.Context, t *trackedRun, ws *tfe.Workspace) error {
	r := s.req.Run
	options := tfe.RunCreateOptions{
		Workspace: &tfe.Workspace{ID: ws.ID}, Message: new(s.message(t)), AutoApply: new(false),
		PlanOnly: &t.PlanOnly, IsDestroy: new(s.destroying()), RefreshOnly: new(r.Type == run.Refresh),
		ReplaceAddrs: r.Options.Replace, TargetAddrs: r.Options.Targets,
		TerraformVersion: ifOther(strings.TrimPrefix(r.Options.EngineVersion, "v"), ""),
	}
	if s.req.Speculative { // It cannot change the workspace's setting.
		options.TerraformVersion = ifOther(strings.TrimPrefix(s.req.Snapshot.Environment.Engine.Version, "v"), ws.TerraformVersion)
	}
	if !s.writes() {
		options.Variables = runVariables(s.req.Snapshot)
	}
	var err error
	if options.ConfigurationVersion, err = s.prepare(ctx, ws); err != nil {
		return err
	}
	t.Posted, t.MissingSince = true, time.Time{}
	if err := s.save(ctx); err != nil {
		t.Posted = false
		return err
	}
	created, err := s.api.Runs.Create(ctx, options)
	if err == nil {
		t.ID = created.ID
		s.observe(t, created)
		return s.wait(shortestPause, "")
	}
	t.Posted = !hadNoEffect(err)
	switch missing := mentions(err, "Configuration version is missing"); {
	case missing && s.destroying() && !s.hasResources(ws):
		return errNothingToDestroy
	case missing && !s.destroying(), mentions(err, "still being processed"):
		return s.wait(pauseSince(t.Changed), "Waiting for the workspace to fetch and process its configuration.")
	case s.destroying() && !ws.AllowDestroyPlan && !isTransient(err):
		// The service's own answer follows, since the refusal may have another cause too.
		return errors.Errorf("workspace %s does not allow destroy plans: turn on its setting allow-destroy-plan (hcp.allowDestroyPlan), or remove Delete from managementPolicies to leave it (%v)",
			ws.Name, failed(err, "create the run"))
	}
	return failed(err, "create a run in workspace %s", ws.Name)
}

// prepare puts in place what a run fixes when it is created, and returns its
// configuration version. Nil stands for the current one.
func (s *session) prepare(ctx context.Context, ws *tfe.Workspace) (version *tfe.ConfigurationVersion, err error) {
	switch {
	case s.spec.VCS == nil || s.req.Speculative:
		// First, so that nothing is uploaded over someone's repository.
		if s.writes() {
			if err := s.disconnect(ctx, ws); err != nil {
				return nil, err
			}
		}
		version = &tfe.ConfigurationVersion{}
		version.ID, err = s.configuration(ctx, !s.writes())
	case s.destroying():
		version, err = s.lastApplied(ctx, ws)
	}
	if err == nil && s.writes() {
		err = s.syncSettings(ctx, ws)
	}
	if err == nil && s.writes() {
		err = s.attachForRun(ctx, ws)
	}
	if err != nil || version != nil || s.destroying() {
		return version, err
	}
	// Only now, since the settings may have changed the branch.
	if version, err = s.fetchedVersion(ctx, ws); err != nil {
		return nil, err
	}
	return &tfe.ConfigurationVersion{ID: version.ID}, nil
}

// lastApplied returns the commit that wrote the state, if the token may know it.
func (s *session) lastApplied(ctx context.Context, ws *tfe.Workspace) (*tfe.ConfigurationVersion, error) {
	state, err := s.api.StateVersions.ReadCurrent(ctx, ws.ID)
	if notFound(err) || err == nil && state.Run == nil {
		return nil, nil
	}
	if err != nil {
		return nil, failed(err, "read the state of workspace %s", ws.Name)
	}
	r, err := s.api.Runs.Read(ctx, state.Run.ID)
	if err != nil {
		return nil, failed(err, "read run %s", state.Run.ID)
	}
	return r.ConfigurationVersion, nil
}

// search looks for a run whose reply was lost. When it returns nil, either the
// run is found or it is taken never to have been created.
func (s *session) search(ctx context.Context, t *trackedRun) error {
	ws, err := s.read(ctx)
	if err != nil {
		return err
	}
	// The current run needs no search index, and no share of the lists' own limit.
	matches := []*tfe.Run{ws.CurrentRun}
	isOther := func(r *tfe.Run) bool { return r == nil || r.Message != s.message(t) }
	// The search index may lag, so the last search does without it.
	lastSearch := !t.MissingSince.IsZero() && time.Since(t.MissingSince) >= searchGrace
	if isOther(ws.CurrentRun) {
		matches, err = everyPage(func(page tfe.ListOptions) ([]*tfe.Run, *tfe.Pagination, error) {
			options := &tfe.RunListOptions{ListOptions: page, Search: t.Local}
			if lastSearch {
				options.Search = ""
			}
			if t.PlanOnly {
				options.Operation = "plan_only" // They are hidden otherwise.
			}
			list, err := s.api.Runs.List(ctx, ws.ID, options)
			if err != nil {
				return nil, nil, err
			}
			if lastSearch {
				return list.Items, &tfe.Pagination{}, nil // The newest are enough.
			}
			return list.Items, list.Pagination, nil
		})
		if err != nil {
			return failed(err, "list the runs of workspace %s", ws.Name)
		}
	}
	matches = slices.DeleteFunc(matches, isOther)
	if len(matches) > 0 {
		t.ID = slices.MinFunc(matches, func(a, b *tfe.Run) int { return a.CreatedAt.Compare(b.CreatedAt) }).ID
		return nil
	}
	if t.MissingSince.IsZero() {
		t.MissingSince = time.Now()
	}
	if missing := time.Since(t.MissingSince); !lastSearch {
		return s.wait(min(missing+2*time.Second, searchGrace-missing), "The request to create the run got no clear answer. Looking for the run before asking again.")
	}
	t.Posted = false
	return nil
}
