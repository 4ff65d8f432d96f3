package hcp

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

const hookURL = "https://hooks.example.com/secret-path"

func named(names ...string) (out []snapshot.HCPRef) {
	for _, name := range names {
		out = append(out, snapshot.HCPRef{Name: name})
	}
	return out
}

// newOrganization has the things that attachAll names, each behind a full page of others whose
// names contain its own. It returns the IDs of those that only people attach.
func newOrganization(t *testing.T) (srv *hcpfake.Server, theirs map[string]string) {
	options := unlimited
	options.Enterprise = true
	srv = hcpfake.New(t, options)
	for i := range pageSize + 1 {
		suffix := fmt.Sprint("-", i)
		if i == pageSize {
			suffix = ""
		}
		srv.AddVariableSet(hcpfake.VariableSet{Name: "cloud" + suffix, Variables: []hcpfake.Variable{{Key: "account", Value: "cloud" + suffix, Category: tfe.CategoryTerraform}}})
		srv.AddVariableSet(hcpfake.VariableSet{Name: "all" + suffix, Global: true})
		srv.AddTeam("ops" + suffix)
		srv.AddSSHKey("modules" + suffix)
		srv.AddRunTask("scanner" + suffix)
		srv.AddMember("ops" + suffix + "@example.com")
	}
	theirs = map[string]string{"set": srv.AddVariableSet(hcpfake.VariableSet{Name: "theirs"}), "team": srv.AddTeam("theirs"), "task": srv.AddRunTask("theirs")}
	for _, name := range []string{"network", "dns", "theirs"} {
		id, err := srv.Workspace(name).Create(t.Context(), tfe.WorkspaceCreateOptions{})
		expect.NoError(t, err)
		theirs["workspace"] = id
	}
	return srv, theirs
}

func (s *subject) attachAll() *snapshot.HCPSettings {
	h := s.req.Snapshot.HCP
	h.VariableSets, h.Settings.SSHKey = named("cloud", "all"), snapshot.HCPRef{Name: "modules"}
	h.Settings.RunTriggers, h.Settings.StateConsumers = named("network"), named("dns")
	h.Settings.TeamAccess = []snapshot.TeamAccess{{Team: snapshot.HCPRef{Name: "ops"}, Access: "write"}}
	h.Settings.RunTasks = []snapshot.RunTask{{Task: snapshot.HCPRef{Name: "scanner"}, EnforcementLevel: "advisory", Stages: []string{"post_plan"}}}
	h.Settings.Notifications = []snapshot.Notification{
		{Name: "chat", Type: "generic", Enabled: true, URL: hookURL, Token: "first-token", Triggers: []string{"run:errored"}},
		{Name: "mail", Type: "email", EmailUsers: []string{"ops@example.com"}, EmailAddresses: []string{"audit@example.com"}},
	}
	return &h.Settings
}

var allAttached = []string{
	"SSH key modules", "consumer dns", "email notification mail", "generic notification chat",
	"task scanner: advisory [post_plan]", "team ops: write", "trigger network", "variable set cloud",
}

// poll takes one sync, and returns its requests. With due, it is the one that compares the lists.
func (s *subject) poll(due bool) hcpfake.Requests {
	s.t.Helper()
	if due {
		p, err := loadProgress(s.t.Context(), s.record)
		expect.NoError(s.t, err)
		for _, state := range p.Remote.Attached {
			state.Due = time.Now()
		}
		expect.NoError(s.t, s.record.Save(s.t.Context(), p.parts()))
	}
	before := len(s.Requests())
	expect.NoError(s.t, s.finish(s.sync))
	return s.Requests()[before:]
}

func TestAttachmentsFollowTheWorkspaceAndThoseOfOthersStay(t *testing.T) {
	t.Parallel()
	srv, theirs := newOrganization(t)
	s, ctx, person := newSubject(t, srv, &Executor{}, "app"), t.Context(), srv.Person()
	settings := s.attachAll()
	expect.NoError(t, s.finish(s.plan))
	expect.Equal(t, "attachments at the first run", s.Attachments(), allAttached)
	if r := s.Runs()[0]; len(r.Variables) != 1 || r.Variables[0].Value != "cloud" || !slices.Contains(r.History, tfe.RunPostPlanCompleted) {
		t.Errorf("the first run lacks the variable set or the task: %+v", r)
	}
	expect.NoError(t, s.finish(s.apply))
	expect.Equal(t, "requests of an idle poll", len(s.poll(false)), 2)
	compared := s.poll(true)
	expect.Equal(t, "requests, and writes, of a poll that compares", []int{len(compared), len(compared.Writes())}, []int{2 + 6 + 1, 0}) // The variable sets take two pages.

	// A person adds entries, and changes ours.
	ws, other := &tfe.Workspace{ID: s.ID()}, &tfe.Workspace{ID: theirs["workspace"]}
	expect.NoError(t, person.VariableSets.ApplyToWorkspaces(ctx, theirs["set"], &tfe.VariableSetApplyToWorkspacesOptions{Workspaces: only(ws.ID)}))
	expect.NoError(t, person.Workspaces.AddRemoteStateConsumers(ctx, ws.ID, tfe.WorkspaceAddRemoteStateConsumersOptions{Workspaces: only(other.ID)}))
	_, err := person.TeamAccess.Add(ctx, tfe.TeamAccessAddOptions{Team: &tfe.Team{ID: theirs["team"]}, Workspace: ws, Access: new(tfe.AccessRead)})
	expect.NoError(t, err)
	_, err = person.WorkspaceRunTasks.Create(ctx, ws.ID, tfe.WorkspaceRunTaskCreateOptions{RunTask: &tfe.RunTask{ID: theirs["task"]}, EnforcementLevel: tfe.Advisory})
	expect.NoError(t, err)
	_, err = person.RunTriggers.Create(ctx, ws.ID, tfe.RunTriggerCreateOptions{Sourceable: other})
	expect.NoError(t, err)
	_, err = person.NotificationConfigurations.Create(ctx, ws.ID, tfe.NotificationConfigurationCreateOptions{
		Name: new("theirs"), DestinationType: new(tfe.NotificationDestinationTypeEmail), Enabled: new(true),
	})
	expect.NoError(t, err)
	notifications, err := person.NotificationConfigurations.List(ctx, ws.ID, nil)
	expect.NoError(t, err)
	_, err = person.NotificationConfigurations.Update(ctx, notifications.Items[0].ID, tfe.NotificationConfigurationUpdateOptions{URL: new("https://other.example.com")})
	expect.NoError(t, err)
	_, err = person.Workspaces.UnassignSSHKey(ctx, ws.ID)
	expect.NoError(t, err)
	expect.Equal(t, "writes that undo the person's changes", len(s.poll(true).Writes()), 2)
	expect.Equal(t, "URL", s.Notifications()[0].URL, hookURL)

	settings.TeamAccess[0].Access, settings.TeamAccess[0].Custom = "custom", snapshot.Permissions{Runs: "plan", Variables: "none", StateVersions: "read-outputs", SentinelMocks: "none"}
	settings.RunTasks[0].EnforcementLevel, settings.RunTasks[0].Stages = "mandatory", []string{"pre_plan", "pre_apply"}
	settings.Notifications[0].Token, settings.Notifications[0].Triggers = "second-token", nil
	settings.Notifications[1].EmailUsers = nil
	s.poll(false)
	wantText(t, strings.Join(s.Attachments(), "\n"), "team ops: custom {plan none read-outputs none false false}", "task scanner: mandatory [pre_plan pre_apply]")
	if n := s.Notifications(); n[0].Token != "second-token" || len(n[0].Triggers) > 0 || n[2].Name != "mail" || len(n[2].Users) > 0 {
		t.Errorf("the notifications are %+v", n)
	}
	settings.Notifications[0].Token = ""
	expect.Equal(t, "writes that remove a token", len(s.poll(false).Writes()), 1)
	expect.Equal(t, "token", s.Notifications()[0].Token, "")

	s.req.Snapshot.HCP.VariableSets, *settings = nil, snapshot.HCPSettings{Name: s.name}
	s.poll(false)
	expect.Equal(t, "what is left", s.Attachments(), []string{
		"SSH key modules", "consumer theirs", "email notification theirs", "task theirs: advisory [post_plan]", "team theirs: read", "trigger theirs", "variable set theirs",
	})
	expect.Equal(t, "requests once nothing is named", len(s.poll(true)), 2)
	expect.Equal(t, "refused writes", len(srv.Requests().Writes().Refused()), 0)
}

func TestAttachmentsThatFail(t *testing.T) {
	t.Parallel()
	srv, _ := newOrganization(t)
	e := &Executor{}
	srv.AddSSHKey("twin")
	srv.AddSSHKey("twin")
	together(t, map[string]func(*testing.T){
		"lost replies make no entry twice": func(t *testing.T) {
			s := newSubject(t, srv, e, "lost")
			s.attachAll()
			for _, route := range []hcpfake.Route{
				hcpfake.AttachVariableSet, hcpfake.AddTeamAccess, hcpfake.CreateRunTrigger, hcpfake.AttachRunTask, hcpfake.AddStateConsumers, hcpfake.CreateNotification,
			} {
				fault := srv.Inject(hcpfake.Fault{Route: route, Workspace: s.name, AfterEffect: true, Status: http.StatusBadGateway})
				defer func() { expect.Equal(t, "hits of "+string(route), fault.Hits(), 1) }()
			}
			s.planAndApply()
			s.poll(true)
			expect.Equal(t, "attachments", s.Attachments(), allAttached)
			expect.Equal(t, "problems", s.req.Report.Unread, "")
		},
		"what a run needs stops it": func(t *testing.T) {
			s := newSubject(t, srv, e, "needed")
			h := s.req.Snapshot.HCP
			h.VariableSets = named("absent")
			wantError(t, s.finish(s.plan), "hcp.variableSets", `no variable set "absent"`)
			h.VariableSets = named("cloud", "Cloud")
			wantError(t, s.finish(s.plan), "in the list twice")
			h.VariableSets, h.Settings.SSHKey = nil, snapshot.HCPRef{Name: "twin"}
			wantError(t, s.finish(s.plan), "hcp.sshKey", "give an id")
			h.Settings.SSHKey, h.Settings.RunTasks = snapshot.HCPRef{}, []snapshot.RunTask{{Task: snapshot.HCPRef{ID: "task-absent"}, EnforcementLevel: "advisory"}}
			wantError(t, s.finish(s.plan), "hcp.runTasks", "task-absent", "404")
			s.wantRequests(hcpfake.CreateRun, 0)
		},
		"the others stop no run, and show no secret": func(t *testing.T) {
			s := newSubject(t, srv, e, "optional")
			settings := s.attachAll()
			settings.RunTriggers, settings.Notifications[0].URL = named("later"), "https://"+hcpfake.UnreachableHost+"/secret-path"
			s.planAndApply()
			wantText(t, s.req.Report.Unread, `no workspace "later"`, "did not accept the test message")
			shown := s.req.Report.Unread
			expect.Equal(t, "requests before the retry is due", len(s.poll(false)), 2)

			settings.Notifications[0].URL = hookURL + " and more"
			_, err := srv.Workspace("later").Create(t.Context(), tfe.WorkspaceCreateOptions{})
			expect.NoError(t, err)
			s.poll(true)
			wantText(t, s.req.Report.Unread, "is not valid")
			if shown += s.req.Report.Unread + s.log.String(); strings.Contains(shown, "secret-path") || strings.Contains(shown, hcpfake.UnreachableHost) {
				t.Errorf("a URL is shown in %s", shown)
			}
			wantText(t, strings.Join(s.Attachments(), "\n"), "trigger later", "email notification mail", "team ops")

			settings.RunTasks[0].Task.Name = "deleted"
			s.begin(run.Destroy)
			s.planAndApply()
		},
		"a destroy needs only its variable sets": func(t *testing.T) {
			s := newSubject(t, srv, e, "destroyed")
			settings := s.attachAll()
			s.planAndApply()
			s.req.MayChange, settings.SSHKey.Name, settings.RunTasks = false, "deleted", nil
			settings.TriggerPatterns, settings.TriggerPrefixes = []string{"refused"}, []string{"together"}
			s.begin(run.Destroy)
			s.planAndApply()
			wantText(t, s.log.String(), `no SSH key "deleted"`)
			if slices.Contains(s.Runs()[1].History, tfe.RunPostPlanCompleted) {
				t.Error("the destroy called a task that the Workspace had dropped")
			}
		},
		"sharing with all and with some replace each other": func(t *testing.T) {
			s := newSubject(t, srv, e, "shared")
			settings := &s.req.Snapshot.HCP.Settings
			for _, consumers := range [][]string{{"dns"}, nil, {"network"}} {
				settings.GlobalRemoteState, settings.StateConsumers = new(consumers == nil), named(consumers...)
				expect.Equal(t, "refused writes", len(s.poll(false).Writes().Refused()), 0)
			}
			expect.Equal(t, "attachments", s.Attachments(), []string{"consumer network"})
		},
		"patterns and prefixes replace each other": func(t *testing.T) {
			s := newSubject(t, srv, e, "paths")
			settings := &s.req.Snapshot.HCP.Settings
			settings.TriggerPrefixes = []string{"modules"}
			s.poll(false)
			settings.TriggerPrefixes, settings.TriggerPatterns = nil, []string{"**/*.tf"}
			s.poll(false)
			settings.TriggerPatterns = nil
			expect.Equal(t, "writes once they are left out", len(s.poll(false).Writes()), 0)
			ws, err := srv.Person().Workspaces.ReadByID(t.Context(), s.ID())
			expect.NoError(t, err)
			expect.Equal(t, "patterns and prefixes", slices.Concat(ws.TriggerPatterns, ws.TriggerPrefixes), []string{"**/*.tf"})
		},
	})
}
