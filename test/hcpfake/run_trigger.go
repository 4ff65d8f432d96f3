package hcpfake

import (
	"net/http"
	"slices"
)

const maxRunTriggers = 20

type runTrigger struct {
	node
	source *workspace
}

func (t *runTrigger) render(*call) (attributes, relationships) {
	return attributes{"workspace-name": t.ws.settings.Name, "sourceable-name": t.source.settings.Name},
		relationships{"workspace": toOne(t.ws), "sourceable": toOne(t.source)}
}

func (ws *workspace) inboundTriggers() []*runTrigger {
	return where(ws.runTriggers, func(t *runTrigger) bool { return t.source.exists() })
}

func (ws *workspace) outboundTriggers() (triggers []*runTrigger) {
	for _, other := range ws.org.workspaces {
		triggers = append(triggers, where(other.runTriggers, func(t *runTrigger) bool { return t.source == ws })...)
	}
	return triggers
}

func listRunTriggers(c *call, ws *workspace) reply {
	switch c.query("filter[run-trigger][type]") {
	case "inbound":
		return list(c, ws.inboundTriggers())
	case "outbound":
		return list(c, ws.outboundTriggers())
	}
	return refuse(http.StatusBadRequest, "bad request", "filter[run-trigger][type] must be inbound or outbound")
}

func createRunTrigger(c *call, ws *workspace) reply {
	t := &runTrigger{ws.child("run-triggers", "rt"), find[*workspace](c, ws.org, c.input().relatedID("sourceable"))}
	switch {
	case t.source == nil:
		return notFound
	case t.source == ws:
		return invalid("Sourceable cannot be the workspace itself")
	case slices.ContainsFunc(ws.runTriggers, func(other *runTrigger) bool { return other.source == t.source }):
		return invalid("Sourceable has already been taken")
	case len(ws.inboundTriggers()) >= maxRunTriggers:
		return invalid("A workspace can have up to 20 source workspaces")
	}
	add(c.s, &ws.runTriggers, t)
	return c.created(t)
}

// triggerRuns follows an apply that has succeeded.
func (ws *workspace) triggerRuns() {
	for _, t := range ws.outboundTriggers() {
		opts, v := t.ws.defaultRunOptions(), t.ws.currentConfiguration()
		opts.Message, opts.AutoApply = "Triggered by workspace "+ws.settings.Name, t.ws.settings.AutoApplyRunTrigger
		if t.ws.validateRun(v, opts, false) == "" {
			t.ws.addRun(v, opts, nil, "tfe-run-trigger")
		}
	}
}
