package hcpfake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// DefaultProject is the project that every organization starts with.
const DefaultProject = "Default Project"

// OrganizationOptions say what an organization's plan leaves out.
type OrganizationOptions struct {
	NoAgents     bool
	NoOperations bool // Remote runs.
}

type organization struct {
	node
	OrganizationOptions
	projects   []*project
	agentPools []*agentPool
	workspaces []*workspace

	variableSets []*variableSet
	teams        []*team
	sshKeys      []*sshKey
	runTasks     []*runTask
	members      []*membership
}

type (
	project   struct{ named }
	agentPool struct{ named }
)

type named struct {
	node
	name string
}

func (n *named) render(*call) (attributes, relationships) {
	return attributes{"name": n.name}, relationships{"organization": toOne(n.org)}
}

// AddOrganization adds an organization with a default project.
func (s *Server) AddOrganization(name string, opts OrganizationOptions) {
	defer s.lock()()
	o := &organization{OrganizationOptions: opts}
	o.node = node{kind: "organizations", id: name, org: o}
	s.organizations = append(s.organizations, o)
	s.addProject(o, DefaultProject)
}

// AddProject adds a project and returns its ID.
func (s *Server) AddProject(organization, name string) string {
	defer s.lock()()
	return s.addProject(s.mustOrganization(organization), name).id
}

// AddAgentPool adds an agent pool and returns its ID. It always has a free agent.
func (s *Server) AddAgentPool(organization, name string) string {
	defer s.lock()()
	o := s.mustOrganization(organization)
	pool := &agentPool{named{node{kind: "agent-pools", id: newID("apool"), org: o}, name}}
	o.agentPools = append(o.agentPools, pool)
	s.register(pool)
	return pool.id
}

func (s *Server) addProject(o *organization, name string) *project {
	p := &project{named{node{kind: "projects", id: newID("prj"), org: o}, name}}
	o.projects = append(o.projects, p)
	s.register(p)
	return p
}

func (s *Server) register(r resource) { s.resources[r.identity().id] = r }

func (s *Server) organization(name string) *organization {
	for _, o := range s.organizations {
		if strings.EqualFold(o.id, name) {
			return o
		}
	}
	return nil
}

func (s *Server) mustOrganization(name string) *organization {
	o := s.organization(name)
	if o == nil {
		panic(fmt.Sprintf("hcpfake: there is no organization %q: call AddOrganization first", name))
	}
	return o
}

func (o *organization) workspace(name string) *workspace {
	for _, ws := range o.workspaces {
		if strings.EqualFold(ws.settings.Name, name) {
			return ws
		}
	}
	return nil
}

func (o *organization) render(c *call) (attributes, relationships) {
	return attributes{
		"name": o.id, "default-execution-mode": "remote", "allow-force-delete-workspaces": false,
		"permissions": attributes{"can-create-workspace": c.token.may(Admin), "can-update": c.token.may(Owner), "can-traverse": true},
	}, relationships{"default-project": toOne(o.projects[0])}
}

func listOrganizations(c *call) reply { return list(c, where(c.s.organizations, c.token.sees)) }

func readEntitlements(c *call, o *organization) reply {
	return c.show(&record{node{kind: "entitlement-sets", id: "org-" + o.id}, attributes{
		"agents": !o.NoAgents, "operations": !o.NoOperations, "cost-estimation": true, "run-tasks": true,
		"sentinel": true, "state-storage": true, "teams": true, "vcs-integrations": true,
	}})
}

func listProjects(c *call, o *organization) reply {
	names := c.queryList("filter[names]")
	return list(c, where(o.projects, func(p *project) bool {
		if len(names) > 0 {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, p.name) })
		}
		return containsFold(p.name, c.query("q"))
	}))
}

func createProject(c *call, o *organization) reply {
	var asked struct{ Name string }
	if err := c.input().read(&asked); err != nil || len(asked.Name) < 3 || len(asked.Name) > 40 {
		return invalid("Name must have between 3 and 40 characters")
	}
	if slices.ContainsFunc(o.projects, func(p *project) bool { return strings.EqualFold(p.name, asked.Name) }) {
		return invalid("Name has already been taken")
	}
	return c.created(c.s.addProject(o, asked.Name))
}

func listAgentPools(c *call, o *organization) reply {
	if o.NoAgents {
		return notFound
	}
	search := cmp.Or(c.query("q"), c.query("search[name]"))
	return list(c, where(o.agentPools, func(p *agentPool) bool { return containsFold(p.name, search) }))
}
