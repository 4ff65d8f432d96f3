package hcpfake

import "slices"

func listStateConsumers(c *call, ws *workspace) reply {
	return list(c, where(ws.org.workspaces, func(other *workspace) bool {
		return other != ws && (ws.settings.GlobalRemoteState || slices.Contains(ws.stateConsumers, other))
	}))
}

func changeStateConsumers(c *call, ws *workspace) reply {
	switch {
	case ws.settings.GlobalRemoteState:
		return invalid("Consumers cannot be changed while the state is shared with the whole organization")
	case slices.ContainsFunc(c.inputs, func(in input) bool { return in.ID == ws.id }):
		return invalid("A workspace cannot be a consumer of itself")
	}
	return changeWorkspaces(c, ws.org, &ws.stateConsumers)
}
