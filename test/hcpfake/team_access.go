package hcpfake

import (
	"cmp"
	"slices"
)

type teamPermissions struct {
	Runs             string `json:"runs"`
	Variables        string `json:"variables"`
	StateVersions    string `json:"state-versions"`
	SentinelMocks    string `json:"sentinel-mocks"`
	WorkspaceLocking bool   `json:"workspace-locking"`
	RunTasks         bool   `json:"run-tasks"`
}

// impliedPermissions are those of each access. Those of custom are its defaults.
var impliedPermissions = map[string]teamPermissions{
	"custom": {"read", "none", "none", "none", false, false},
	"read":   {"read", "read", "read", "none", false, false},
	"plan":   {"plan", "read", "read", "none", false, false},
	"write":  {"apply", "write", "write", "read", true, false},
	"admin":  {"apply", "write", "write", "read", true, true},
}

type teamAccess struct {
	node
	teamPermissions
	team   *team
	access string
}

func (a *teamAccess) render(*call) (attributes, relationships) {
	return attributes{
		"access": a.access, "runs": a.Runs, "variables": a.Variables, "state-versions": a.StateVersions,
		"sentinel-mocks": a.SentinelMocks, "workspace-locking": a.WorkspaceLocking, "run-tasks": a.RunTasks,
	}, relationships{"team": toOne(a.team), "workspace": toOne(a.ws)}
}

func addTeamAccess(c *call, ws *workspace) reply {
	a := &teamAccess{node: ws.child("team-workspaces", "tws"), team: find[*team](c, ws.org, c.input().relatedID("team"))}
	switch {
	case a.team == nil:
		return notFound
	case slices.ContainsFunc(ws.teamAccess, func(other *teamAccess) bool { return other.team == a.team }):
		return invalid("Team has already been taken")
	}
	if objection := a.write(c.input()); objection != "" {
		return invalid(objection)
	}
	add(c.s, &ws.teamAccess, a)
	return c.show(a)
}

func updateTeamAccess(c *call, a *teamAccess) reply {
	if objection := a.write(c.input()); objection != "" {
		return invalid(objection)
	}
	return c.show(a)
}

func (a *teamAccess) write(in input) (objection string) {
	var asked struct {
		Access string
		teamPermissions
	}
	err := in.read(&asked)
	access := cmp.Or(asked.Access, a.access)
	next, known := impliedPermissions[access]
	if access == "custom" && a.access != "" {
		next = a.teamPermissions // What is not sent stays, even if a fixed access implied it.
	}
	switch err = cmp.Or(err, in.read(&next)); {
	case err != nil:
		return err.Error()
	case !known:
		return "Access is not included in the list"
	case access != "custom" && asked.teamPermissions != teamPermissions{}:
		return "Permissions can only be set when access is custom"
	case !slices.Contains([]string{"read", "plan", "apply"}, next.Runs), !slices.Contains([]string{"none", "read", "write"}, next.Variables),
		!slices.Contains([]string{"none", "read-outputs", "read", "write"}, next.StateVersions), !slices.Contains([]string{"none", "read"}, next.SentinelMocks):
		return "Permission is not included in the list"
	}
	a.access, a.teamPermissions = access, next
	return ""
}
