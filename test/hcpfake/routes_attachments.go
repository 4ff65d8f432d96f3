package hcpfake

// The routes of what is attached to a workspace that tests name most often.
const (
	ListVariableSets   Route = "GET /workspaces/{id}/varsets"
	AttachVariableSet  Route = "POST /varsets/{id}/relationships/workspaces"
	AddTeamAccess      Route = "POST /team-workspaces"
	CreateRunTrigger   Route = "POST /workspaces/{id}/run-triggers"
	AttachRunTask      Route = "POST /workspaces/{id}/tasks"
	AddStateConsumers  Route = "POST /workspaces/{id}/relationships/remote-state-consumers"
	CreateNotification Route = "POST /workspaces/{id}/notification-configurations"
	UpdateNotification Route = "PATCH /notification-configurations/{id}"

	listTeamAccess Route = "GET /team-workspaces"
)

func attachmentRoutes() map[Route]handler {
	return map[Route]handler{
		"GET /organizations/{org}/ssh-keys":            member(on(Owner, func(c *call, o *organization) reply { return list(c, o.sshKeys) })),
		"PATCH /workspaces/{id}/relationships/ssh-key": on(Admin, assignSSHKey),

		"GET /organizations/{org}/varsets":              on(Read, listVariableSets),
		ListVariableSets:                                on(Read, func(c *call, ws *workspace) reply { return list(c, ws.variableSets()) }),
		AttachVariableSet:                               on(Admin, changeVariableSetWorkspaces),
		"DELETE /varsets/{id}/relationships/workspaces": on(Admin, changeVariableSetWorkspaces),

		"GET /organizations/{org}/teams": on(Read, listTeams),
		listTeamAccess:                   on(Read, func(c *call, ws *workspace) reply { return list(c, ws.teamAccess) }),
		AddTeamAccess:                    on(Admin, addTeamAccess),
		"PATCH /team-workspaces/{id}":    on(Admin, updateTeamAccess),
		"DELETE /team-workspaces/{id}":   on(Admin, func(c *call, a *teamAccess) reply { return drop(c.s, &a.ws.teamAccess, a) }),

		"GET /workspaces/{id}/run-triggers": on(Read, listRunTriggers),
		CreateRunTrigger:                    on(Admin, createRunTrigger),
		"DELETE /run-triggers/{id}":         on(Admin, func(c *call, t *runTrigger) reply { return drop(c.s, &t.ws.runTriggers, t) }),

		"GET /organizations/{org}/tasks":            on(Read, func(c *call, o *organization) reply { return list(c, o.runTasks) }),
		"GET /workspaces/{id}/tasks":                on(Read, func(c *call, ws *workspace) reply { return list(c, ws.tasks) }),
		AttachRunTask:                               on(Admin, attachTask),
		"PATCH /workspaces/{workspace}/tasks/{id}":  on(Admin, updateTask),
		"DELETE /workspaces/{workspace}/tasks/{id}": on(Admin, func(c *call, t *workspaceTask) reply { return drop(c.s, &t.ws.tasks, t) }),

		"GET /workspaces/{id}/relationships/remote-state-consumers": on(Read, listStateConsumers),
		AddStateConsumers: on(Admin, changeStateConsumers),
		"DELETE /workspaces/{id}/relationships/remote-state-consumers": on(Admin, changeStateConsumers),

		"GET /organizations/{org}/organization-memberships": on(Read, listMembers),
		"GET /workspaces/{id}/notification-configurations":  member(on(Admin, func(c *call, ws *workspace) reply { return list(c, ws.notifications) })),
		CreateNotification:                         member(on(Admin, createNotification)),
		UpdateNotification:                         member(on(Admin, updateNotification)),
		"DELETE /notification-configurations/{id}": member(on(Admin, func(c *call, n *notification) reply { return drop(c.s, &n.ws.notifications, n) })),
	}
}
