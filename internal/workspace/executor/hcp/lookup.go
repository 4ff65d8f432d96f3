package hcp

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// A lookup is the ID that a name was found to have. It spares a request in each poll.
type lookup struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// A finder lists the things of one kind that may have a name. The API's searches also match
// parts of names, and some lists have no search.
type finder struct {
	kind string
	page func(ctx context.Context, name string, page tfe.ListOptions) ([]lookup, *tfe.Pagination, error)
}

func (l *lookup) resolve(ctx context.Context, ref snapshot.HCPRef, find finder) (string, error) {
	switch ref.Name {
	case "":
		return ref.ID, nil
	case l.Name:
		return l.ID, nil
	}
	found, err := everyPage(func(page tfe.ListOptions) ([]lookup, *tfe.Pagination, error) { return find.page(ctx, ref.Name, page) })
	if err != nil {
		return "", failed(err, "look for %s %q", find.kind, ref.Name)
	}
	found = slices.DeleteFunc(found, func(c lookup) bool { return !strings.EqualFold(c.Name, ref.Name) })
	if len(found) > 1 && slices.ContainsFunc(found, func(c lookup) bool { return c.Name == ref.Name }) {
		found = slices.DeleteFunc(found, func(c lookup) bool { return c.Name != ref.Name })
	}
	switch len(found) {
	case 0:
		return "", errors.Errorf("the organization has no %s %q that the token can see: create it, or correct the name", find.kind, ref.Name)
	case 1:
		*l = lookup{Name: ref.Name, ID: found[0].ID}
		return l.ID, nil
	}
	return "", errors.Errorf("both %s and %s are the %s %q: give an id in place of the name", found[0].ID, found[1].ID, find.kind, ref.Name)
}

func lookups[T any](items []*T, of func(*T) lookup) (out []lookup) {
	for _, item := range items {
		out = append(out, of(item))
	}
	return out
}

func (s *session) projectFinder() finder {
	return finder{"project", func(ctx context.Context, name string, page tfe.ListOptions) ([]lookup, *tfe.Pagination, error) {
		list, err := s.api.Projects.List(ctx, s.spec.Organization, &tfe.ProjectListOptions{ListOptions: page, Query: name})
		if err != nil {
			return nil, nil, err
		}
		return lookups(list.Items, func(p *tfe.Project) lookup { return lookup{p.Name, p.ID} }), list.Pagination, nil
	}}
}

func (s *session) agentPoolFinder() finder {
	return finder{"agent pool", func(ctx context.Context, name string, page tfe.ListOptions) ([]lookup, *tfe.Pagination, error) {
		list, err := s.api.AgentPools.List(ctx, s.spec.Organization, &tfe.AgentPoolListOptions{ListOptions: page, Query: name})
		if err != nil {
			return nil, nil, err
		}
		return lookups(list.Items, func(p *tfe.AgentPool) lookup { return lookup{p.Name, p.ID} }), list.Pagination, nil
	}}
}

func (s *session) variableSetFinder() finder {
	return finder{"variable set", func(ctx context.Context, name string, page tfe.ListOptions) ([]lookup, *tfe.Pagination, error) {
		list, err := s.api.VariableSets.List(ctx, s.spec.Organization, &tfe.VariableSetListOptions{ListOptions: page, Query: name})
		if err != nil {
			return nil, nil, err
		}
		return lookups(list.Items, func(v *tfe.VariableSet) lookup { return lookup{v.Name, v.ID} }), list.Pagination, nil
	}}
}

func (s *session) teamFinder() finder {
	return finder{"team", func(ctx context.Context, name string, page tfe.ListOptions) ([]lookup, *tfe.Pagination, error) {
		list, err := s.api.Teams.List(ctx, s.spec.Organization, &tfe.TeamListOptions{ListOptions: page, Query: name})
		if err != nil {
			return nil, nil, err
		}
		return lookups(list.Items, func(t *tfe.Team) lookup { return lookup{t.Name, t.ID} }), list.Pagination, nil
	}}
}

func (s *session) sshKeyFinder() finder {
	return finder{"SSH key", func(ctx context.Context, _ string, page tfe.ListOptions) ([]lookup, *tfe.Pagination, error) {
		list, err := s.api.SSHKeys.List(ctx, s.spec.Organization, &tfe.SSHKeyListOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return lookups(list.Items, func(k *tfe.SSHKey) lookup { return lookup{k.Name, k.ID} }), list.Pagination, nil
	}}
}

func (s *session) runTaskFinder() finder {
	return finder{"run task", func(ctx context.Context, _ string, page tfe.ListOptions) ([]lookup, *tfe.Pagination, error) {
		list, err := s.api.RunTasks.List(ctx, s.spec.Organization, &tfe.RunTaskListOptions{ListOptions: page})
		if err != nil {
			return nil, nil, err
		}
		return lookups(list.Items, func(t *tfe.RunTask) lookup { return lookup{t.Name, t.ID} }), list.Pagination, nil
	}}
}

func (s *session) workspaceFinder() finder {
	return finder{"workspace", func(ctx context.Context, name string, _ tfe.ListOptions) ([]lookup, *tfe.Pagination, error) {
		switch ws, err := s.api.Workspaces.Read(ctx, s.spec.Organization, name); {
		case notFound(err), errors.Is(err, tfe.ErrInvalidWorkspaceValue):
			return nil, nil, nil
		case err != nil:
			return nil, nil, err
		default:
			return []lookup{{ws.Name, ws.ID}}, nil, nil
		}
	}}
}

// usersByEmail returns members of the organization.
func (s *session) usersByEmail(ctx context.Context, emails []string) (users []*tfe.User, err error) {
	if len(emails) == 0 {
		return nil, nil
	}
	members, err := everyPage(func(page tfe.ListOptions) ([]*tfe.OrganizationMembership, *tfe.Pagination, error) {
		list, err := s.api.OrganizationMemberships.List(ctx, s.spec.Organization, &tfe.OrganizationMembershipListOptions{ListOptions: page, Emails: emails})
		if err != nil {
			return nil, nil, err
		}
		return list.Items, list.Pagination, nil
	})
	if errors.Is(err, tfe.ErrInvalidEmail) {
		return nil, errors.New("emailUsers holds something that is no email address: correct it")
	}
	if err != nil {
		return nil, failed(err, "look for the members in emailUsers")
	}
	for _, email := range emails {
		i := slices.IndexFunc(members, func(m *tfe.OrganizationMembership) bool { return m.User != nil && strings.EqualFold(m.Email, email) })
		if i < 0 {
			return nil, errors.Errorf("the organization has no member %q that the token can see: invite them, or correct emailUsers", email)
		}
		users = append(users, &tfe.User{ID: members[i].User.ID})
	}
	return users, nil
}
