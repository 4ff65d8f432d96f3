package hcp

import (
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// syncSettings brings the workspace's settings, tags and variables in line. It writes
// only what differs.
func (s *session) syncSettings(ctx context.Context, ws *tfe.Workspace) error {
	if err := s.syncTags(ctx, ws); err != nil {
		return err
	}
	if err := s.disconnect(ctx, ws); err != nil {
		return err
	}
	update, err := s.changes(ctx, ws)
	if err != nil {
		return err
	}
	if !reflect.ValueOf(update).IsZero() {
		s.Remote.Connected = s.Remote.Connected || update.VCSRepo != nil
		updated, err := s.api.Workspaces.UpdateByID(ctx, ws.ID, update)
		if err != nil {
			s.Remote.Project, s.Remote.AgentPool = lookup{}, lookup{} // Their names may have passed to others.
			return failed(err, "change the settings of workspace %s", ws.Name)
		}
		s.found(updated)
		ws.AllowDestroyPlan, ws.GlobalRemoteState = updated.AllowDestroyPlan, updated.GlobalRemoteState
	}
	return s.syncVariables(ctx, ws)
}

func (s *session) changes(ctx context.Context, ws *tfe.Workspace) (tfe.WorkspaceUpdateOptions, error) {
	settings, snap := s.spec.Settings, s.req.Snapshot
	update := tfe.WorkspaceUpdateOptions{
		Name:          ifOther(settings.Name, ws.Name),
		Description:   ifOther(settings.Description, ws.Description),
		ExecutionMode: ifOther(settings.ExecutionMode, ws.ExecutionMode),

		AllowDestroyPlan:    ifSet(settings.AllowDestroyPlan, ws.AllowDestroyPlan),
		AutoApply:           ifSet(new(s.allowedAutoApply().Pushes), ws.AutoApply),
		AutoApplyRunTrigger: ifSet(new(s.allowedAutoApply().RunTriggers), ws.AutoApplyRunTrigger),
	}
	if !s.destroying() { // A destroy needs none of these, so a refusal of one must not stop it.
		update.GlobalRemoteState = ifSet(settings.GlobalRemoteState, ws.GlobalRemoteState)
		changeTriggers(settings, ws, &update)
	}
	if ws.StructuredRunOutputEnabled && s.Remote.AdoptionPending {
		update.StructuredRunOutputEnabled = new(false) // Only the plain log has the values that an approver must see.
	}
	if s.req.Run.Options.EngineVersion == "" { // Otherwise it is that one plan's.
		update.TerraformVersion = ifOther(strings.TrimPrefix(snap.Environment.Engine.Version, "v"), ws.TerraformVersion)
	}
	vcs, dir := s.spec.VCS, directory(snap.Module.Dir)
	keepsRepository := vcs != nil && vcs.Repository == ""
	if dir != directory(ws.WorkingDirectory) && (dir != "" || !keepsRepository) {
		update.WorkingDirectory = &dir
	}
	switch repo := ws.VCSRepo; {
	case keepsRepository && repo == nil:
		return update, errors.New("source.vcs names no repository, and the workspace has none: name one, or adopt a workspace that has one")
	case vcs == nil || keepsRepository:
	case repo == nil || !strings.EqualFold(repo.Identifier, vcs.Repository) || repo.Branch != vcs.Branch || !sameConnection(repo, vcs):
		update.VCSRepo = &tfe.VCSRepoOptions{
			Identifier: &vcs.Repository, Branch: &vcs.Branch,
			OAuthTokenID: ifOther(vcs.OAuthTokenID, ""), GHAInstallationID: ifOther(vcs.GitHubAppInstallationID, ""),
		}
	}

	project, err := s.Remote.Project.resolve(ctx, settings.Project, s.projectFinder())
	if err != nil {
		return update, err
	}
	if project != "" && (ws.Project == nil || ws.Project.ID != project) {
		update.Project = &tfe.Project{ID: project}
	}
	pool, err := s.Remote.AgentPool.resolve(ctx, settings.AgentPool, s.agentPoolFinder())
	if pool != "" && (ws.AgentPool == nil || ws.AgentPool.ID != pool || update.ExecutionMode != nil) {
		update.ExecutionMode, update.AgentPoolID = &settings.ExecutionMode, &pool
	}
	return update, err
}

func (s *session) syncSSHKey(ctx context.Context, ws *tfe.Workspace) error {
	id, err := s.Remote.SSHKey.resolve(ctx, s.spec.Settings.SSHKey, s.sshKeyFinder())
	if err != nil || id == "" || ws.SSHKey != nil && ws.SSHKey.ID == id {
		return errors.WithMessage(err, "hcp.sshKey")
	}
	if _, err = s.api.Workspaces.AssignSSHKey(ctx, ws.ID, tfe.WorkspaceAssignSSHKeyOptions{SSHKeyID: &id}); err != nil {
		s.Remote.SSHKey = lookup{} // Its name may have passed to another.
	}
	return errors.WithMessage(failed(err, "assign SSH key %s", id), "hcp.sshKey")
}

// checkDirectory refuses a plan that may not change the working directory, and would so plan
// another module than the Workspace's.
func (s *session) checkDirectory(ws *tfe.Workspace) error {
	want, have := path.Clean(directory(s.req.Snapshot.Module.Dir)), path.Clean(directory(ws.WorkingDirectory))
	if want == have || want == "." && s.spec.VCS != nil {
		return nil
	}
	return errors.Errorf("the root module is in %q, and workspace %s runs in %q, which may not be changed now: set source.path or hcp.workingDirectory to that, or allow Update in managementPolicies",
		want, ws.Name, have)
}

// ifOther returns want, unless it is empty or is there already.
func ifOther(want, have string) *string {
	if want == "" || want == have {
		return nil
	}
	return &want
}

func directory(dir string) string {
	dir = strings.Trim(dir, "/")
	if dir == "." {
		return ""
	}
	return dir
}

func sameConnection(repo *tfe.VCSRepo, vcs *snapshot.VCS) bool {
	return repo.OAuthTokenID == vcs.OAuthTokenID && repo.GHAInstallationID == vcs.GitHubAppInstallationID
}

// disconnect removes a repository that is in the way of uploads, or of another
// kind of connection.
func (s *session) disconnect(ctx context.Context, ws *tfe.Workspace) error {
	switch vcs, repo := s.spec.VCS, ws.VCSRepo; {
	case repo == nil, vcs != nil && (vcs.Repository == "" || (vcs.OAuthTokenID == "") == (repo.OAuthTokenID == "")):
		return nil
	case vcs == nil && !s.Remote.Connected:
		return errors.Errorf("workspace %s is connected to the repository %s: use source.vcs, or disconnect it there", ws.Name, repo.Identifier)
	}
	if _, err := s.api.Workspaces.RemoveVCSConnectionByID(ctx, ws.ID); err != nil {
		return failed(err, "disconnect workspace %s from its repository", ws.Name)
	}
	ws.VCSRepo, s.Remote.Connected, s.Upload = nil, false, nil
	return nil
}

func (s *session) wantedTags() []string {
	return append([]string{s.markTag()}, s.spec.Settings.Tags...)
}

func tagsNamed(names []string) []*tfe.Tag {
	tags := make([]*tfe.Tag, len(names))
	for i, name := range names {
		tags[i] = &tfe.Tag{Name: name}
	}
	return tags
}

func (s *session) syncTags(ctx context.Context, ws *tfe.Workspace) error {
	wanted := s.wantedTags()
	there := func(tag string) bool { return slices.Contains(ws.TagNames, tag) }
	dropped := slices.DeleteFunc(slices.Clone(s.Remote.Tags), func(tag string) bool { return !there(tag) || slices.Contains(wanted, tag) })
	if err := s.removeTags(ctx, ws, dropped); err != nil {
		return err
	}
	s.Remote.Tags = s.spec.Settings.Tags
	missing := slices.DeleteFunc(wanted, there)
	if len(missing) == 0 {
		return nil
	}
	if err := s.api.Workspaces.AddTags(ctx, ws.ID, tfe.WorkspaceAddTagsOptions{Tags: tagsNamed(missing)}); err != nil || there(s.markTag()) {
		return failed(err, "tag workspace %s", ws.Name)
	}
	// Another cluster may have adopted it in the same moment.
	marked, err := s.read(ctx)
	if err != nil {
		return err
	}
	return s.checkOwner(marked)
}

func (s *session) removeTags(ctx context.Context, ws *tfe.Workspace, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return failed(s.api.Workspaces.RemoveTags(ctx, ws.ID, tfe.WorkspaceRemoveTagsOptions{Tags: tagsNamed(names)}), "remove tags from workspace %s", ws.Name)
}
