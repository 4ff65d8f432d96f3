package hcpfake

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

type workspace struct {
	node
	s                *Server
	script           *Workspace
	settings         settings
	project          *project
	created, updated time.Time
	tags             []string
	bindings         map[string]string
	lockedBy         resource // A user, a run or nil.
	variables        []*variable
	configurations   []*configuration
	runs             []*run
	currentRun       *run
	states           []*stateVersion

	sshKey         *sshKey
	teamAccess     []*teamAccess
	runTriggers    []*runTrigger
	tasks          []*workspaceTask
	stateConsumers []*workspace
	notifications  []*notification
}

// child returns the node of a new resource in ws.
func (ws *workspace) child(kind, prefix string) node {
	return node{kind: kind, id: newID(prefix), org: ws.org, ws: ws}
}

func (ws *workspace) render(c *call) (attributes, relationships) {
	t := c.token
	permissions := attributes{
		"can-read-settings": true, "can-read-variable": true, "can-read-state-versions": t.may(Plan),
		"can-queue-run": t.mayRun(Plan), "can-queue-apply": t.mayRun(Write), "can-queue-destroy": t.mayRun(Write),
		"can-lock": t.may(Write), "can-unlock": t.may(Write), "can-update-variable": t.may(Write),
		"can-update": t.may(Admin), "can-destroy": t.may(Admin), "can-force-unlock": t.may(Admin),
	}
	if !ws.s.opts.NoSafeDelete {
		permissions["can-force-delete"] = t.may(Owner)
	}
	var attrs attributes
	encoded, _ := json.Marshal(ws.settings) // Strings and booleans always encode.
	_ = json.Unmarshal(encoded, &attrs)
	delete(attrs, "agent-pool-id")
	maps.Copy(attrs, attributes{
		"actions": attributes{"is-destroyable": ws.settings.AllowDestroyPlan}, "permissions": permissions,
		"created-at": timestamp(ws.created), "updated-at": timestamp(ws.updated), "environment": "default", "source": "tfe-api",
		"locked": ws.lockedBy != nil, "operations": ws.settings.ExecutionMode != "local",
		"resource-count": ws.resourceCount(), "tag-names": append([]string{}, ws.tags...),
	})
	var outputs []*record
	if state := ws.currentState(); state != nil {
		for _, o := range state.outputs {
			outputs = append(outputs, o.summary())
		}
	}
	rels := relationships{
		"organization": toOne(ws.org), "project": toOne(ws.project), "agent-pool": toOne(ws.s.resources[ws.settings.AgentPoolID]),
		"locked-by": toOne(ws.lockedBy), "current-run": toOne(ws.currentRun), "current-state-version": toOne(ws.currentState()),
		"current-configuration-version": toOne(ws.currentConfiguration()), "readme": {}, "ssh-key": toOne(ws.sshKey),
		"outputs": toMany(outputs), "vars": toMany(ws.variables), "tags": toMany(ws.tagRecords()),
		"tag-bindings":           toMany(ws.bindingRecords("tag-bindings")),
		"effective-tag-bindings": toMany(ws.bindingRecords("effective-tag-bindings")),
	}
	if ws.usesDialect(OTF) {
		attrs["resource-count"] = 0
		delete(rels, "current-state-version")
	}
	return attrs, rels
}

func listWorkspaces(c *call, o *organization) reply {
	found := where(o.workspaces, func(ws *workspace) bool {
		return containsFold(ws.settings.Name, c.query("search[name]")) && ws.hasTagsAskedBy(c) &&
			cmp.Or(c.query("filter[project][id]"), ws.project.id) == ws.project.id
	})
	slices.SortFunc(found, func(a, b *workspace) int { return strings.Compare(a.settings.Name, b.settings.Name) })
	return list(c, found)
}

func createWorkspace(c *call, o *organization) reply {
	ws := &workspace{s: c.s, settings: c.s.defaultSettings(), project: o.projects[0], created: time.Now(), bindings: map[string]string{}}
	ws.node = node{kind: "workspaces", id: newID("ws"), org: o, ws: ws}
	if refusal, ok := ws.configure(c.input()); !ok {
		return refusal
	}
	o.workspaces = append(o.workspaces, ws)
	c.s.register(ws)
	ws.script = c.s.script(o.id, ws.settings.Name)
	ws.script.incarnations = append(ws.script.incarnations, ws)
	ws.ingress()
	return c.created(ws)
}

func updateWorkspace(c *call, ws *workspace) reply {
	before := ws.settings
	if refusal, ok := ws.configure(c.input()); !ok {
		return refusal
	}
	// Only a new workspace takes these.
	ws.settings.SourceName, ws.settings.SourceURL = before.SourceName, before.SourceURL
	if repo := ws.settings.VCSRepo; repo != nil && (before.VCSRepo == nil || *before.VCSRepo != *repo) {
		ws.ingress()
	}
	return c.show(ws)
}

// configure makes all of the changes in a request, or none.
func (ws *workspace) configure(in input) (refusal reply, ok bool) {
	next := ws.settings.clone()
	next.AgentPoolID = ""
	if err := in.read(&next); err != nil {
		return invalid(err.Error()), false
	}
	if next.ExecutionMode == "agent" {
		next.AgentPoolID = cmp.Or(next.AgentPoolID, ws.settings.AgentPoolID)
	}
	next.TerraformVersion = cmp.Or(next.TerraformVersion, ws.s.newestVersion())
	home, _ := ws.s.resources[cmp.Or(in.relatedID("project"), ws.project.id)].(*project)
	if home == nil || home.org != ws.org {
		return notFound, false
	}
	sentTags, _ := in.related("tags")
	tags, tagObjection := withTags(ws.tags, sentTags)
	bindings, bindingObjection := ws.bindings, ""
	if sent, replace := in.related("tag-bindings"); replace {
		bindings, bindingObjection = withBindings(nil, sent)
	}
	if validateSettings := cmp.Or(ws.validateSettings(next), tagObjection, bindingObjection); validateSettings != "" {
		return invalid(validateSettings), false
	}
	ws.settings, ws.project, ws.tags, ws.bindings, ws.updated = next, home, tags, bindings, time.Now()
	return reply{}, true
}

func safeDeleteWorkspace(c *call, ws *workspace) reply {
	switch {
	case c.s.opts.NoSafeDelete:
		return notFound
	case ws.lockedBy != nil:
		return conflict("Workspace is currently locked, and must be free before it can be safely deleted")
	case ws.isProcessingState():
		return conflict("The latest workspace state is being processed to discover resources, please try again later")
	case ws.resourceCount() > 0:
		return conflict("Workspace cannot be safely deleted because it is still managing resources")
	}
	return ws.remove()
}

func forceDeleteWorkspace(c *call, ws *workspace) reply {
	if !c.token.may(Owner) && !c.s.opts.NoSafeDelete {
		return refuse(http.StatusForbidden, "forbidden", "Only an organization's owners can force-delete a workspace")
	}
	return ws.remove()
}

func (ws *workspace) remove() reply {
	for _, r := range ws.runs {
		r.abandon()
	}
	ws.org.workspaces = where(ws.org.workspaces, func(other *workspace) bool { return other != ws })
	maps.DeleteFunc(ws.s.resources, func(_ string, r resource) bool { return r.identity().ws == ws })
	maps.DeleteFunc(ws.s.objects, func(_ string, b *blob) bool { return b.ws == ws })
	return noContent
}

func (ws *workspace) exists() bool { return ws.s.resources[ws.id] != nil }
