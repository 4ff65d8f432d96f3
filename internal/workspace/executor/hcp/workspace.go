package hcp

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// MarkPrefix starts the tag that says who manages a workspace.
const MarkPrefix = "terraplane:"

var (
	errGone  = errors.New("the remote workspace is gone")
	errTaken = errors.New("another Workspace manages it")

	withCurrentRun = &tfe.WorkspaceReadOptions{Include: []tfe.WSIncludeOpt{tfe.WSCurrentRun}}
)

func (s *session) markTag() string { return MarkPrefix + s.Mark }

// sourceName bears the mark as well, and nobody can change it.
func (s *session) sourceName() string { return "Terraplane " + s.Mark }

func (s *session) place() string { return s.spec.Organization + " at " + s.spec.Address }

// otherOwner returns the mark of another Workspace, if ws has one.
func (s *session) otherOwner(ws *tfe.Workspace) string {
	if i := slices.IndexFunc(ws.TagNames, func(tag string) bool { return strings.HasPrefix(tag, MarkPrefix) && tag != s.markTag() }); i >= 0 {
		return ws.TagNames[i]
	}
	return ""
}

func (s *session) hasMark(ws *tfe.Workspace) bool {
	return slices.Contains(ws.TagNames, s.markTag()) || ws.SourceName == s.sourceName()
}

func (s *session) checkOwner(ws *tfe.Workspace) error {
	if otherOwner := s.otherOwner(ws); otherOwner != "" {
		return errors.WithMessagef(errTaken,
			"workspace %s has the tag %s; choose another hcp.name, or to take it over stop its manager, remove that tag and set hcp.adopt", ws.Name, otherOwner)
	}
	return nil
}

// read returns the workspace that is recorded, or errGone.
func (s *session) read(ctx context.Context) (*tfe.Workspace, error) {
	ws, err := s.api.Workspaces.ReadByIDWithOptions(ctx, s.Remote.ID, withCurrentRun)
	switch {
	case err == nil && s.inOrganization(ws):
		s.found(ws)
		return ws, nil
	case err != nil && !notFound(err):
		return nil, failed(err, "read workspace %s", s.Remote.ID)
	case err == nil || !strings.EqualFold(s.Remote.Place, s.place()):
		return nil, errors.Errorf(
			"workspace %s is in organization %s, and the ProviderConfig now names %s: change it back, or pull the state and push it to a new Workspace",
			s.Remote.ID, s.Remote.Place, s.place())
	}
	return nil, cmp.Or(s.checkOrganization(ctx), errGone)
}

// checkOrganization follows a 404. If the organization is not found either, the token
// has lost its access, and nothing is known to be deleted.
func (s *session) checkOrganization(ctx context.Context) error {
	_, err := s.api.Organizations.Read(ctx, s.spec.Organization)
	return failed(err, "read organization %s", s.spec.Organization)
}

func (s *session) inOrganization(ws *tfe.Workspace) bool {
	return ws.Organization == nil || strings.EqualFold(ws.Organization.Name, s.spec.Organization)
}

func (s *session) found(ws *tfe.Workspace) {
	s.Remote.ID, s.Remote.Place, s.Remote.Name, s.Creating = ws.ID, s.place(), cmp.Or(s.Remote.Name, ws.Name), ""
	s.Remote.AutoApply = snapshot.AutoApply{Pushes: ws.AutoApply, RunTriggers: ws.AutoApplyRunTrigger}
	s.req.Report.WorkspaceID = ws.ID
	s.req.Report.WorkspaceURL = s.spec.Address + "/app/" + url.PathEscape(s.spec.Organization) + "/workspaces/" + url.PathEscape(ws.Name)
}

// find returns nil if there is no such workspace.
func (s *session) find(ctx context.Context, ref snapshot.HCPRef) (ws *tfe.Workspace, err error) {
	if ref.ID != "" {
		ws, err = s.api.Workspaces.ReadByIDWithOptions(ctx, ref.ID, withCurrentRun)
	} else {
		ws, err = s.api.Workspaces.ReadWithOptions(ctx, s.spec.Organization, ref.Name, withCurrentRun)
	}
	if notFound(err) || err == nil && !s.inOrganization(ws) {
		return nil, nil
	}
	return ws, failed(err, "read workspace %s", cmp.Or(ref.ID, ref.Name))
}

// findCreated settles a create whose reply was lost.
func (s *session) findCreated(ctx context.Context) (*tfe.Workspace, error) {
	if s.Creating == "" {
		return nil, nil
	}
	ws, err := s.find(ctx, snapshot.HCPRef{Name: s.Creating})
	if ws == nil || !s.hasMark(ws) {
		return nil, err
	}
	s.Remote.Owned = true
	s.found(ws)
	return ws, nil
}

// workspace returns the remote workspace. If the request may change things, it is
// first created or adopted. One that had a state and is gone is replaced only if
// recreate is true.
func (s *session) workspace(ctx context.Context, recreate bool) (*tfe.Workspace, error) {
	if s.Remote.ID != "" {
		ws, err := s.read(ctx)
		switch {
		case err == nil:
			return ws, s.claim(ctx, ws)
		case !errors.Is(err, errGone):
			return nil, err
		case s.Remote.hadState() && (!recreate || !s.req.MayChange):
			return nil, errors.Errorf(
				"workspace %s was deleted with its state, or the token can no longer see it: restore the token's access, push a state with `terraplane state push`, or request an apply to start from nothing",
				s.Remote.ID)
		}
		s.Remote, s.Upload, s.Following = remoteWorkspace{}, nil, ""
		s.Runs = slices.DeleteFunc(s.Runs, (*trackedRun).sent)
	}
	ws, err := s.findCreated(ctx)
	if err != nil {
		return nil, err
	}
	if ws == nil {
		if ws, err = s.findOrCreate(ctx); err != nil {
			return nil, err
		}
	}
	return ws, s.claim(ctx, ws)
}

func (s *session) findOrCreate(ctx context.Context) (*tfe.Workspace, error) {
	settings := s.spec.Settings
	ref, adopting := settings.Adopt, settings.Adopt != snapshot.HCPRef{}
	if !adopting {
		ref.Name = cmp.Or(settings.Name, settings.DefaultName)
	}
	ws, err := s.find(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case ws == nil && adopting:
		return nil, errors.Errorf("organization %s has no workspace %s that the token can see: correct hcp.adopt, or remove it to create one", s.spec.Organization, cmp.Or(ref.ID, ref.Name))
	case ws == nil && s.req.MayChange:
		return s.create(ctx, ref.Name)
	case ws == nil:
		return nil, errors.Errorf("workspace %s does not exist, and may not be created now: name one in hcp.adopt, or allow Create in managementPolicies", ref.Name)
	case !adopting && !s.hasMark(ws):
		return nil, cmp.Or(s.checkOwner(ws), errors.Errorf("workspace %s already exists, and this Workspace did not create it: choose another hcp.name, or name it in hcp.adopt to manage it", ws.Name))
	case s.req.MayChange && s.otherOwner(ws) != "":
		return nil, s.checkOwner(ws)
	}
	s.found(ws)
	return ws, nil
}

func (s *session) create(ctx context.Context, name string) (*tfe.Workspace, error) {
	want, err := s.changes(ctx, &tfe.Workspace{})
	if err != nil {
		return nil, err
	}
	earlier := s.Creating
	s.Creating, s.Remote.Connected, s.Remote.Tags = name, want.VCSRepo != nil, s.spec.Settings.Tags
	if err := s.save(ctx); err != nil {
		return nil, err
	}
	ws, err := s.api.Workspaces.Create(ctx, s.spec.Organization, tfe.WorkspaceCreateOptions{
		Name: &name, SourceName: new(s.sourceName()), Tags: tagsNamed(s.wantedTags()),
		AutoApply: new(false), QueueAllRuns: new(false),
		StructuredRunOutputEnabled: new(false), // Only the plain log has the whole plan.
		Description:                want.Description, Project: want.Project, TerraformVersion: want.TerraformVersion, WorkingDirectory: want.WorkingDirectory,
		ExecutionMode: want.ExecutionMode, AgentPoolID: want.AgentPoolID, VCSRepo: want.VCSRepo,
	})
	if err != nil {
		if hadNoEffect(err) {
			s.Creating, s.Remote = earlier, remoteWorkspace{}
		}
		return nil, failed(err, "create workspace %s in organization %s", name, s.spec.Organization)
	}
	s.Remote.Owned = true
	s.found(ws)
	return ws, nil
}

// claim makes sure that ws is the one that is asked for and, if the request may
// change it, that it is ours alone.
func (s *session) claim(ctx context.Context, ws *tfe.Workspace) error {
	adopt := s.spec.Settings.Adopt
	if adopt.ID != "" && adopt.ID != ws.ID || adopt.Name != "" && !strings.EqualFold(adopt.Name, ws.Name) && !strings.EqualFold(adopt.Name, s.Remote.Name) {
		return errors.Errorf("this Workspace has workspace %s (%s), and hcp.adopt now names another: change it back, or adopt that one with a new Workspace", ws.Name, ws.ID)
	}
	if !s.req.MayChange {
		return nil
	}
	if err := s.checkOwner(ws); err != nil || s.Remote.Owned {
		return err
	}
	s.Remote.Owned, s.Remote.AdoptionPending = true, ws.SourceName != s.sourceName()
	if r := ws.CurrentRun; r != nil && ended(r.Status) {
		s.markSeen(r.ID) // It ended before the adoption, so it is not reported.
	}
	return s.save(ctx)
}
