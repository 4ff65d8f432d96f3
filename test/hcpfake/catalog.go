package hcpfake

import (
	"net/http"
	"slices"
	"strings"
)

// The organization's things that a workspace can have attached.
type (
	team    struct{ named }
	sshKey  struct{ named }
	runTask struct{ named }

	membership struct {
		node
		email string
		user  *user
	}
)

func (m *membership) render(*call) (attributes, relationships) {
	return attributes{"email": m.email, "status": "active"}, relationships{"user": toOne(m.user), "organization": toOne(m.org)}
}

func (s *Server) newNamed(kind, prefix, name string) named {
	return named{node{kind: kind, id: newID(prefix), org: s.mustOrganization(Organization)}, name}
}

func add[T resource](s *Server, list *[]T, r T) string {
	*list = append(*list, r)
	s.register(r)
	return r.identity().id
}

// drop is the opposite of add.
func drop[T interface {
	resource
	comparable
}](s *Server, list *[]T, r T) reply {
	*list = where(*list, func(other T) bool { return other != r })
	delete(s.resources, r.identity().id)
	return noContent
}

// find returns the resource of an organization that has an ID, or nil.
func find[T resource](c *call, o *organization, id string) (found T) {
	if r, ok := c.s.resources[id].(T); ok && r.identity().org == o {
		return r
	}
	return found
}

// AddTeam adds a team to Organization, and returns its ID.
func (s *Server) AddTeam(name string) string {
	defer s.lock()()
	t := &team{s.newNamed("teams", "team", name)}
	return add(s, &t.org.teams, t)
}

// AddSSHKey adds an SSH key to Organization, and returns its ID.
func (s *Server) AddSSHKey(name string) string {
	defer s.lock()()
	k := &sshKey{s.newNamed("ssh-keys", "sshkey", name)}
	return add(s, &k.org.sshKeys, k)
}

// AddRunTask adds a run task that always passes to Organization, and returns its ID.
func (s *Server) AddRunTask(name string) string {
	defer s.lock()()
	t := &runTask{s.newNamed("tasks", "task", name)}
	return add(s, &t.org.runTasks, t)
}

// AddMember adds a user to Organization, and returns the user's ID.
func (s *Server) AddMember(email string) string {
	defer s.lock()()
	o := s.mustOrganization(Organization)
	u := &user{node: node{kind: "users", id: newID("user")}, name: email}
	add(s, &o.members, &membership{node{kind: "organization-memberships", id: newID("ou"), org: o}, email, u})
	return u.id
}

func listTeams(c *call, o *organization) reply {
	return list(c, where(o.teams, func(t *team) bool { return containsFold(t.name, c.query("q")) }))
}

func listMembers(c *call, o *organization) reply {
	emails := c.queryList("filter[email]")
	return list(c, where(o.members, func(m *membership) bool {
		return len(emails) == 0 || slices.ContainsFunc(emails, func(email string) bool { return strings.EqualFold(email, m.email) })
	}))
}

func assignSSHKey(c *call, ws *workspace) reply {
	var asked struct{ ID *string }
	switch err := c.input().read(&asked); {
	case err != nil:
		return invalid(err.Error())
	case asked.ID == nil:
		ws.sshKey = nil
	case find[*sshKey](c, ws.org, *asked.ID) == nil:
		return notFound
	default:
		ws.sshKey = find[*sshKey](c, ws.org, *asked.ID)
	}
	return c.show(ws)
}

// changeWorkspaces adds the workspaces of a request to a list, or with DELETE removes them. One
// that is there already, or is not, is no error.
func changeWorkspaces(c *call, o *organization, list *[]*workspace) reply {
	changed := slices.Clone(*list)
	for _, in := range c.inputs {
		ws := find[*workspace](c, o, in.ID)
		if ws == nil {
			return notFound
		}
		changed = slices.DeleteFunc(changed, func(other *workspace) bool { return other == ws })
		if c.r.Method == http.MethodPost {
			changed = append(changed, ws)
		}
	}
	*list = changed
	return noContent
}
