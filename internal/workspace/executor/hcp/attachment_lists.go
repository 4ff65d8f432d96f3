package hcp

import (
	"cmp"
	"context"
	"slices"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

const stateConsumersField = "remoteStateSharing"

// only returns a workspace as the API takes it in a list of relationships.
func only(workspaceID string) []*tfe.Workspace { return []*tfe.Workspace{{ID: workspaceID}} }

// byRef gives the key of an entry that is nothing but a reference.
func byRef(find finder) func(context.Context, *attached, snapshot.HCPRef) (string, error) {
	return func(ctx context.Context, state *attached, ref snapshot.HCPRef) (string, error) {
		return state.idOf(ctx, ref, find)
	}
}

// The list of a workspace's variable sets also has the global ones, and those of its project.
func (s *session) variableSets(ws *tfe.Workspace) attachmentList[snapshot.HCPRef, tfe.VariableSet] {
	api := s.api.VariableSets
	return attachmentList[snapshot.HCPRef, tfe.VariableSet]{
		field: "variableSets", wanted: s.spec.VariableSets,
		keyOfWanted: byRef(s.variableSetFinder()),
		keyOf:       func(set *tfe.VariableSet) string { return set.ID },
		page: func(ctx context.Context, page tfe.ListOptions) ([]*tfe.VariableSet, *tfe.Pagination, error) {
			list, err := api.ListForWorkspace(ctx, ws.ID, &tfe.VariableSetListOptions{ListOptions: page})
			if err != nil {
				return nil, nil, err
			}
			return list.Items, list.Pagination, nil
		},
		put: func(ctx context.Context, id string, want snapshot.HCPRef, have *tfe.VariableSet) error {
			if have != nil && (have.Global || slices.ContainsFunc(have.Workspaces, func(w *tfe.Workspace) bool { return w.ID == ws.ID })) {
				return nil
			}
			err := api.ApplyToWorkspaces(ctx, id, &tfe.VariableSetApplyToWorkspacesOptions{Workspaces: only(ws.ID)})
			return failed(err, "attach variable set %s", cmp.Or(want.Name, id))
		},
		remove: func(ctx context.Context, set *tfe.VariableSet) error {
			if set.Global {
				return nil
			}
			return api.RemoveFromWorkspaces(ctx, set.ID, &tfe.VariableSetRemoveFromWorkspacesOptions{Workspaces: only(ws.ID)})
		},
	}
}

func (s *session) runTasks(ws *tfe.Workspace) attachmentList[snapshot.RunTask, tfe.WorkspaceRunTask] {
	api := s.api.WorkspaceRunTasks
	return attachmentList[snapshot.RunTask, tfe.WorkspaceRunTask]{
		field: "runTasks", wanted: s.spec.Settings.RunTasks,
		keyOfWanted: func(ctx context.Context, state *attached, want snapshot.RunTask) (string, error) {
			return state.idOf(ctx, want.Task, s.runTaskFinder())
		},
		keyOf: func(t *tfe.WorkspaceRunTask) string { return cmp.Or(t.RunTask, &tfe.RunTask{}).ID },
		page: func(ctx context.Context, page tfe.ListOptions) ([]*tfe.WorkspaceRunTask, *tfe.Pagination, error) {
			list, err := api.List(ctx, ws.ID, &tfe.WorkspaceRunTaskListOptions{ListOptions: page})
			if err != nil {
				return nil, nil, err
			}
			return list.Items, list.Pagination, nil
		},
		put: func(ctx context.Context, id string, want snapshot.RunTask, have *tfe.WorkspaceRunTask) (err error) {
			level, stages := tfe.TaskEnforcementLevel(want.EnforcementLevel), converted[tfe.Stage](want.Stages)
			switch {
			case have == nil:
				_, err = api.Create(ctx, ws.ID, tfe.WorkspaceRunTaskCreateOptions{RunTask: &tfe.RunTask{ID: id}, EnforcementLevel: level, Stages: &stages})
			case have.EnforcementLevel != level || !sameSet(have.Stages, stages):
				_, err = api.Update(ctx, ws.ID, have.ID, tfe.WorkspaceRunTaskUpdateOptions{EnforcementLevel: level, Stages: &stages})
			}
			return failed(err, "attach run task %s", cmp.Or(want.Task.Name, id))
		},
		remove: func(ctx context.Context, t *tfe.WorkspaceRunTask) error { return api.Delete(ctx, ws.ID, t.ID) },
	}
}

func (s *session) teamAccess(ws *tfe.Workspace) attachmentList[snapshot.TeamAccess, tfe.TeamAccess] {
	api := s.api.TeamAccess
	return attachmentList[snapshot.TeamAccess, tfe.TeamAccess]{
		field: "teamAccess", wanted: s.spec.Settings.TeamAccess,
		keyOfWanted: func(ctx context.Context, state *attached, want snapshot.TeamAccess) (string, error) {
			return state.idOf(ctx, want.Team, s.teamFinder())
		},
		keyOf: func(a *tfe.TeamAccess) string { return cmp.Or(a.Team, &tfe.Team{}).ID },
		page: func(ctx context.Context, page tfe.ListOptions) ([]*tfe.TeamAccess, *tfe.Pagination, error) {
			list, err := api.List(ctx, &tfe.TeamAccessListOptions{ListOptions: page, WorkspaceID: ws.ID})
			if err != nil {
				return nil, nil, err
			}
			return list.Items, list.Pagination, nil
		},
		put: func(ctx context.Context, id string, want snapshot.TeamAccess, have *tfe.TeamAccess) (err error) {
			switch o := accessOptions(want); {
			case have == nil:
				_, err = api.Add(ctx, tfe.TeamAccessAddOptions{
					Team: &tfe.Team{ID: id}, Workspace: &tfe.Workspace{ID: ws.ID}, Access: o.Access, Runs: o.Runs, Variables: o.Variables,
					StateVersions: o.StateVersions, SentinelMocks: o.SentinelMocks, WorkspaceLocking: o.WorkspaceLocking, RunTasks: o.RunTasks,
				})
			case string(have.Access) != want.Access || have.Access == tfe.AccessCustom && permissionsOf(have) != want.Custom:
				_, err = api.Update(ctx, have.ID, o)
			}
			return failed(err, "give access to team %s", cmp.Or(want.Team.Name, id))
		},
		remove: func(ctx context.Context, a *tfe.TeamAccess) error { return api.Remove(ctx, a.ID) },
	}
}

func accessOptions(want snapshot.TeamAccess) tfe.TeamAccessUpdateOptions {
	o := tfe.TeamAccessUpdateOptions{Access: new(tfe.AccessType(want.Access))}
	if c := want.Custom; *o.Access == tfe.AccessCustom { // The API refuses them with any other access.
		o.Runs, o.Variables = new(tfe.RunsPermissionType(c.Runs)), new(tfe.VariablesPermissionType(c.Variables))
		o.StateVersions, o.SentinelMocks = new(tfe.StateVersionsPermissionType(c.StateVersions)), new(tfe.SentinelMocksPermissionType(c.SentinelMocks))
		o.WorkspaceLocking, o.RunTasks = &c.WorkspaceLocking, &c.RunTasks
	}
	return o
}

func permissionsOf(a *tfe.TeamAccess) snapshot.Permissions {
	return snapshot.Permissions{
		Runs: string(a.Runs), Variables: string(a.Variables), StateVersions: string(a.StateVersions),
		SentinelMocks: string(a.SentinelMocks), WorkspaceLocking: a.WorkspaceLocking, RunTasks: a.RunTasks,
	}
}

func (s *session) runTriggers(ws *tfe.Workspace) attachmentList[snapshot.HCPRef, tfe.RunTrigger] {
	api := s.api.RunTriggers
	return attachmentList[snapshot.HCPRef, tfe.RunTrigger]{
		field: "runTriggers", wanted: s.spec.Settings.RunTriggers,
		keyOfWanted: byRef(s.workspaceFinder()),
		keyOf:       func(t *tfe.RunTrigger) string { return cmp.Or(t.Sourceable, &tfe.Workspace{}).ID }, //nolint:staticcheck // go-tfe fills it in from either form.
		page: func(ctx context.Context, page tfe.ListOptions) ([]*tfe.RunTrigger, *tfe.Pagination, error) {
			list, err := api.List(ctx, ws.ID, &tfe.RunTriggerListOptions{ListOptions: page, RunTriggerType: tfe.RunTriggerInbound})
			if err != nil {
				return nil, nil, err
			}
			return list.Items, list.Pagination, nil
		},
		put: func(ctx context.Context, id string, want snapshot.HCPRef, have *tfe.RunTrigger) error {
			if have != nil {
				return nil
			}
			_, err := api.Create(ctx, ws.ID, tfe.RunTriggerCreateOptions{Sourceable: &tfe.Workspace{ID: id}})
			return failed(err, "add a run trigger from workspace %s", cmp.Or(want.Name, id))
		},
		remove: func(ctx context.Context, t *tfe.RunTrigger) error { return api.Delete(ctx, t.ID) },
	}
}

func (s *session) stateConsumers(ws *tfe.Workspace) attachmentList[snapshot.HCPRef, tfe.Workspace] {
	api := s.api.Workspaces
	return attachmentList[snapshot.HCPRef, tfe.Workspace]{
		field: stateConsumersField, wanted: s.spec.Settings.StateConsumers,
		keyOfWanted: byRef(s.workspaceFinder()),
		keyOf:       func(consumer *tfe.Workspace) string { return consumer.ID },
		page: func(ctx context.Context, page tfe.ListOptions) ([]*tfe.Workspace, *tfe.Pagination, error) {
			list, err := api.ListRemoteStateConsumers(ctx, ws.ID, &tfe.RemoteStateConsumersListOptions{ListOptions: page})
			if err != nil {
				return nil, nil, err
			}
			return list.Items, list.Pagination, nil
		},
		put: func(ctx context.Context, id string, want snapshot.HCPRef, have *tfe.Workspace) error {
			if have != nil {
				return nil
			}
			err := api.AddRemoteStateConsumers(ctx, ws.ID, tfe.WorkspaceAddRemoteStateConsumersOptions{Workspaces: only(id)})
			return failed(err, "share the state with workspace %s", cmp.Or(want.Name, id))
		},
		remove: func(ctx context.Context, consumer *tfe.Workspace) error {
			return api.RemoveRemoteStateConsumers(ctx, ws.ID, tfe.WorkspaceRemoveRemoteStateConsumersOptions{Workspaces: only(consumer.ID)})
		},
	}
}

// converted returns texts as one of go-tfe's types. The result is never nil, because go-tfe leaves
// a nil list out of a request, and sends an empty one.
func converted[T ~string](texts []string) []T {
	out := make([]T, len(texts))
	for i, text := range texts {
		out[i] = T(text)
	}
	return out
}

func sameSet[T cmp.Ordered](a, b []T) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
