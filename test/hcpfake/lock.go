package hcpfake

import (
	"net/http"
	"slices"
)

func lockWorkspace(c *call, ws *workspace) reply {
	if ws.lockedBy != nil {
		return conflict("Unable to lock workspace. The workspace is already locked.")
	}
	ws.lockedBy = c.token.user
	return c.show(ws)
}

func unlockWorkspace(c *call, ws *workspace) reply {
	switch holder := ws.lockedBy.(type) {
	case *run:
		return conflict("Unable to unlock workspace. The workspace is locked by Run " + holder.id + ".")
	case *user:
		if holder != c.token.user {
			return conflict("Unable to unlock workspace. The workspace is locked by User " + holder.name + ".")
		}
		if slices.ContainsFunc(ws.states, (*stateVersion).isPending) {
			return refuse(http.StatusServiceUnavailable, "service unavailable", "Unable to unlock workspace. The latest state version is still pending.")
		}
	}
	return forceUnlockWorkspace(c, ws)
}

func forceUnlockWorkspace(c *call, ws *workspace) reply {
	if ws.lockedBy == nil {
		return conflict("Unable to unlock workspace. The workspace is already unlocked.")
	}
	ws.lockedBy = nil
	for _, v := range where(ws.states, (*stateVersion).isPending) {
		v.discarded = true
	}
	return c.show(ws)
}
