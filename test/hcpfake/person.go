package hcpfake

import (
	"bytes"
	"context"
	"slices"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"
)

// Person returns the client of an owner who works in the UI. The API refuses
// them what it refuses anyone, but their calls to it are not logged, limited or
// hit by faults, and their runs have the source tfe-ui.
func (s *Server) Person() *tfe.Client { return s.person }

// Create creates the workspace as the person, and returns its ID. The name in
// opts is ignored.
func (w *Workspace) Create(ctx context.Context, opts tfe.WorkspaceCreateOptions) (string, error) {
	opts.Name = &w.name
	ws, err := w.s.person.Workspaces.Create(ctx, w.organization, opts)
	if err != nil {
		return "", errors.Wrapf(err, "cannot create workspace %s", w.name)
	}
	return ws.ID, nil
}

// Upload makes files the workspace's configuration as the person, queues no
// run, and returns the configuration version's ID once it is uploaded.
func (w *Workspace) Upload(ctx context.Context, files map[string]string) (string, error) {
	archive, err := Archive(files)
	if err != nil {
		return "", err
	}
	versions := w.s.person.ConfigurationVersions
	created, err := versions.Create(ctx, w.ID(), tfe.ConfigurationVersionCreateOptions{AutoQueueRuns: new(false)})
	if err == nil {
		err = versions.UploadTarGzip(ctx, created.UploadURL, bytes.NewReader(archive))
	}
	if err != nil {
		return "", errors.Wrapf(err, "cannot upload to workspace %s", w.name)
	}
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	v, _ := w.s.resources[created.ID].(*configuration)
	if v == nil || !w.s.await(ctx, func() bool { return v.status != tfe.ConfigurationPending }) {
		return "", errors.Errorf("configuration version %s was never processed", created.ID)
	}
	if v.status == tfe.ConfigurationErrored {
		return "", errors.Errorf("configuration version %s errored: %s", v.id, v.errorMessage)
	}
	return v.id, nil
}

// StartRun starts a run as the person, and returns its ID.
func (w *Workspace) StartRun(ctx context.Context, opts tfe.RunCreateOptions) (string, error) {
	opts.Workspace = &tfe.Workspace{ID: w.ID()}
	r, err := w.s.person.Runs.Create(ctx, opts)
	if err != nil {
		return "", errors.Wrapf(err, "cannot start a run in workspace %s", w.name)
	}
	return r.ID, nil
}

// Destroy starts a destroy run that applies itself, and returns its ID.
func (w *Workspace) Destroy(ctx context.Context) (string, error) {
	return w.StartRun(ctx, tfe.RunCreateOptions{IsDestroy: new(true), AutoApply: new(true), Message: new("Queued manually to destroy infrastructure")})
}

// Confirm confirms a run as the person.
func (w *Workspace) Confirm(ctx context.Context, runID string) error {
	return errors.Wrapf(w.s.person.Runs.Apply(ctx, runID, tfe.RunApplyOptions{}), "cannot confirm %s", runID)
}

// Discard discards a run as the person.
func (w *Workspace) Discard(ctx context.Context, runID string) error {
	return errors.Wrapf(w.s.person.Runs.Discard(ctx, runID, tfe.RunDiscardOptions{}), "cannot discard %s", runID)
}

// Cancel cancels a run as the person.
func (w *Workspace) Cancel(ctx context.Context, runID string) error {
	return errors.Wrapf(w.s.person.Runs.Cancel(ctx, runID, tfe.RunCancelOptions{}), "cannot cancel %s", runID)
}

// Override overrides the policy check or the task stage that a run waits at,
// as the person.
func (w *Workspace) Override(ctx context.Context, runID string) error {
	person := w.s.person
	r, err := person.Runs.ReadWithOptions(ctx, runID, &tfe.RunReadOptions{Include: []tfe.RunIncludeOpt{tfe.RunTaskStages}})
	if err != nil {
		return errors.Wrapf(err, "cannot read %s", runID)
	}
	waiting := slices.IndexFunc(r.TaskStages, func(t *tfe.TaskStage) bool { return t.Status == tfe.TaskStageAwaitingOverride })
	switch {
	case waiting >= 0:
		_, err = person.TaskStages.Override(ctx, r.TaskStages[waiting].ID, tfe.TaskStageOverrideOptions{})
	case len(r.PolicyChecks) > 0:
		_, err = person.PolicyChecks.Override(ctx, r.PolicyChecks[0].ID)
	default:
		err = errors.New("it waits for no override")
	}
	return errors.Wrapf(err, "cannot override %s", runID)
}
