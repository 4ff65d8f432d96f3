package hcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

// live takes a Workspace from its first plan to its removal, and wants each thing done once.
func (s *subject) live() {
	s.req.Snapshot.Variables["password"], s.req.Snapshot.SecretVariables = json.RawMessage(`"hunter2"`), []string{"password"}
	s.planAndApply()
	if got := string(s.record.Part(wsrecord.OutputsPart)); got != `{"password":{"value":"hunter2","sensitive":true}}` {
		s.t.Errorf("the outputs are %s", got)
	}
	s.begin(run.Destroy)
	s.req.MayChange = false
	s.planAndApply()
	s.req.Run = run.Run{}
	expect.NoError(s.t, s.finish(s.remove))
	runs := s.Runs()
	if len(runs) != 2 || runs[0].Status != tfe.RunApplied || runs[1].Status != tfe.RunApplied || !runs[1].IsDestroy || s.Creations() != 1 || s.ID() != "" {
		s.t.Errorf("%d workspaces were created, %q is left, and the runs are %+v", s.Creations(), s.ID(), runs)
	}
	s.wantUploads(1)
}

func (s *subject) wantUploads(want int) {
	s.t.Helper()
	if got := slices.DeleteFunc(s.ConfigurationVersions(), func(v hcpfake.ConfigurationVersion) bool { return !v.Uploaded }); len(got) != want {
		s.t.Errorf("there were %d uploads, want %d", len(got), want)
	}
}

// age makes what the executor waits for look as old as its grace.
func (s *subject) age() {
	p, err := loadProgress(s.t.Context(), s.record)
	expect.NoError(s.t, err)
	for _, t := range p.Runs {
		t.MissingSince = time.Now().Add(-searchGrace)
	}
	p.Upload.Sent = time.Now().Add(-processingGrace)
	expect.NoError(s.t, s.record.Save(s.t.Context(), p.parts()))
}

func (s *subject) untilNote(f func(context.Context, *executor.Request) error, phrase string) {
	s.t.Helper()
	if done, err := s.until(f, func() bool { return strings.Contains(s.req.Report.Run.Note, phrase) }); done {
		s.t.Fatalf("it ended with %v, and never said %q", err, phrase)
	}
}

func TestNoWriteIsRepeatedAfterAFaultOrACrash(t *testing.T) {
	t.Parallel()
	srv, e := hcpfake.New(t, unlimited), &Executor{}
	tests := map[string]func(*testing.T){}
	for n := 1; n <= 12; n++ {
		name := fmt.Sprintf("crash-in-call-%d", n)
		tests[name] = func(t *testing.T) {
			s, calls := newSubject(t, srv, e, name), 0
			s.crashes = func() bool { calls++; return calls == n }
			s.live()
		}
	}
	for i, route := range []hcpfake.Route{
		hcpfake.CreateWorkspace, hcpfake.CreateVariable, hcpfake.CreateConfigurationVersion, hcpfake.Upload, hcpfake.CreateRun,
		hcpfake.ReadRun, hcpfake.ApplyRun, hcpfake.Download, hcpfake.SafeDeleteWorkspace,
	} {
		for kind, fault := range map[string]hcpfake.Fault{
			"lost": {AfterEffect: true}, "502": {AfterEffect: true, Status: http.StatusBadGateway},
			// go-tfe would end the process over this header.
			"429": {Status: http.StatusTooManyRequests, Times: 2, Header: http.Header{"X-Ratelimit-Reset": {"soon"}}},
		} {
			tests[kind+" "+string(route)] = func(t *testing.T) {
				s := newSubject(t, srv, e, fmt.Sprintf("fault-%s-%d", kind, i))
				fault.Route, fault.Workspace = route, s.name
				injected := srv.Inject(fault)
				if s.live(); injected.Hits() == 0 {
					t.Error("the fault hit nothing")
				}
			}
		}
	}
	together(t, tests)
}

func TestServerFaultsAndOutsideChanges(t *testing.T) {
	t.Parallel()
	srv, e := hcpfake.New(t, unlimited), &Executor{}
	tests := map[string]func(*testing.T){}
	for name, test := range map[string]func(*testing.T, *subject){
		"slow-index": func(t *testing.T, s *subject) {
			s.begin(run.Plan)
			hidden := s.HoldListing()
			srv.Inject(hcpfake.Fault{Route: hcpfake.CreateRun, Workspace: s.name, AfterEffect: true})
			s.untilNote(s.plan, "Looking for the run")
			hidden.Release()
			expect.NoError(t, s.finish(s.plan))
			s.wantRequests(hcpfake.CreateRun, 1)
		},
		"run-never-created": func(_ *testing.T, s *subject) {
			srv.Inject(hcpfake.Fault{Route: hcpfake.CreateRun, Workspace: s.name, Status: http.StatusServiceUnavailable})
			s.untilNote(s.plan, "Looking for the run")
			s.wantRequests(hcpfake.CreateRun, 1)
			s.age()
			s.planAndApply()
			s.wantRequests(hcpfake.CreateRun, 2)
		},
		"duplicate-run-appears-later": func(t *testing.T, s *subject) {
			_, err := s.call(s.plan)
			expect.NoError(t, err)
			_, err = srv.Person().Workspaces.Lock(t.Context(), s.ID(), tfe.WorkspaceLockOptions{})
			expect.NoError(t, err)
			s.HoldListing()
			srv.Inject(hcpfake.Fault{Route: hcpfake.CreateRun, Workspace: s.name, AfterEffect: true})
			s.untilNote(s.plan, "Looking for the run")
			s.age()
			s.untilNote(s.plan, "is unlocked")
			_, err = srv.Person().Workspaces.Unlock(t.Context(), s.ID())
			expect.NoError(t, err)
			s.planAndApply()
			if runs := s.Runs(); len(runs) != 2 || runs[0].ConfirmedBy != "" || !runs[0].Ended || runs[1].Status != tfe.RunApplied {
				t.Errorf("the runs are %+v", runs)
			}
		},
		"upload-lost": func(t *testing.T, s *subject) {
			s.LoseNextUpload()
			s.untilNote(s.plan, "to be processed")
			s.age()
			wantError(t, s.finish(s.plan), "was lost")
			s.begin(run.Apply)
			s.planAndApply()
			s.wantUploads(2)
		},
		"upload-archived": func(t *testing.T, s *subject) {
			s.planAndApply()
			s.ArchiveConfigurations()
			s.begin(run.Plan)
			expect.NoError(t, s.finish(s.plan))
			s.wantUploads(2)
		},
		"outage-before-a-run": func(t *testing.T, s *subject) {
			srv.Inject(hcpfake.Fault{Route: hcpfake.CreateConfigurationVersion, Workspace: s.name, Status: http.StatusInternalServerError, Times: hcpfake.Forever})
			wantError(t, s.finish(s.plan), "cannot create a configuration version", "500")
			s.wantRequests(hcpfake.CreateConfigurationVersion, maxFaults)
		},
		"token-refused-during-an-apply": func(t *testing.T, s *subject) {
			expect.NoError(t, s.finish(s.plan))
			refusal := srv.Inject(hcpfake.Fault{Workspace: s.name, Status: http.StatusUnauthorized, Times: hcpfake.Forever})
			for range 2 * maxFaults {
				if wait, err := s.call(s.apply); wait == nil {
					t.Fatalf("the run was given up: %v", err)
				}
			}
			refusal.Clear()
			expect.NoError(t, s.finish(s.apply))
		},
		"rate-limit-reset-is-honoured": func(t *testing.T, s *subject) {
			srv.Inject(hcpfake.Fault{Route: hcpfake.CreateWorkspace, Workspace: s.name, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"40"}}})
			if wait, err := s.call(s.plan); wait == nil || wait.RequeueAfter < 40*time.Second {
				t.Errorf("got %+v and %v, want a wait of 40s or more", wait, err)
			}
			s.wantRequests(hcpfake.CreateWorkspace, 1)
		},
		"state-unreadable": func(t *testing.T, s *subject) {
			outputs := map[string]hcpfake.Output{"big": {Value: json.Number("9007199254740993")}, "secret": {Value: "hush", Sensitive: true}}
			for i := range pageSize {
				outputs[fmt.Sprint("o", i)] = hcpfake.Output{Value: i}
			}
			s.SetEngine(hcpfake.Scripted{Outputs: outputs})
			srv.Inject(hcpfake.Fault{Route: hcpfake.DownloadState, Workspace: s.name, Status: http.StatusNotFound, Times: hcpfake.Forever})
			unprocessed := s.HoldOutputs()
			expect.NoError(t, s.finish(s.plan))
			s.untilNote(s.apply, "being processed")
			unprocessed.Release()
			expect.NoError(t, s.finish(s.apply))
			var got executor.Outputs
			expect.NoError(t, json.Unmarshal(s.record.Part(wsrecord.OutputsPart), &got))
			if len(got) != len(outputs) || string(got["big"].Value) != "9007199254740993" || string(got["secret"].Value) != `"hush"` || !got["secret"].Sensitive {
				t.Errorf("got %d outputs, with %s and %+v", len(got), got["big"].Value, got["secret"])
			}
		},
		"variables-in-pages": func(t *testing.T, s *subject) {
			for i := range pageSize + 5 {
				s.req.Snapshot.Variables[fmt.Sprint("v", i)] = json.RawMessage("1")
			}
			expect.NoError(t, s.finish(s.sync))
			expect.NoError(t, s.finish(s.sync))
			s.wantRequests(hcpfake.CreateVariable, pageSize+5)
		},
		"workspace-deleted": func(t *testing.T, s *subject) {
			s.planAndApply()
			expect.NoError(t, srv.Person().Workspaces.DeleteByID(t.Context(), s.ID()))
			s.begin(run.Apply)
			wantError(t, s.finish(s.plan), "was deleted with its state")
			s.begin(run.Apply)
			s.req.Run.Trigger = run.ByRequest
			s.planAndApply()
			if s.Creations() != 2 {
				t.Errorf("it was created %d times", s.Creations())
			}
		},
		"not-found-is-no-destroy": func(t *testing.T, s *subject) {
			s.planAndApply()
			expect.NoError(t, srv.Person().Workspaces.DeleteByID(t.Context(), s.ID()))
			expect.NoError(t, s.record.Save(t.Context(), map[string][]byte{wsrecord.StatePart: []byte(`{"version": 4, "resources": [{"mode": "managed", "type": "a", "name": "b", "instances": [{}]}]}`)}))
			s.begin(run.Destroy)
			wantError(t, s.finish(s.plan), "had resources and is not found")
		},
		"pending-adoption-is-not-destroyed": func(t *testing.T, s *subject) {
			theirs, err := srv.Person().Workspaces.Create(t.Context(), hcpfake.Organization, tfe.WorkspaceCreateOptions{Name: &s.name})
			expect.NoError(t, err)
			s.req.Snapshot.HCP.Settings.Adopt = snapshot.HCPRef{ID: theirs.ID}
			expect.NoError(t, s.finish(s.plan))
			s.begin(run.Destroy)
			expect.NoError(t, s.finish(s.plan))
			if s.planned.HasChanges || len(s.Runs()) != 1 {
				t.Errorf("the destroy has changes: %t, after %d runs", s.planned.HasChanges, len(s.Runs()))
			}
		},
		"lost-access-is-not-a-deletion": func(t *testing.T, s *subject) {
			token := srv.AddToken(hcpfake.TokenOptions{})
			s.req.Snapshot.HCP.Access.Token = token
			s.planAndApply()
			srv.Restrict(token, "another", hcpfake.Owner)
			s.begin(run.Destroy)
			wantError(t, s.finish(s.plan), "cannot read organization")
			wantError(t, s.finish(s.remove), "cannot read organization")
		},
		"another-cluster": func(t *testing.T, s *subject) {
			s.planAndApply()
			other := newSubject(t, srv, e, s.name)
			wantError(t, other.finish(other.plan), "another Workspace manages it")
			other.req.Snapshot.HCP.Settings.Adopt = snapshot.HCPRef{ID: s.ID()}
			wantError(t, other.finish(other.plan), "another Workspace manages it")
			expect.NoError(t, other.finish(other.remove))
			if s.ID() == "" || len(s.Runs()) != 1 {
				t.Errorf("workspace %q has %d runs", s.ID(), len(s.Runs()))
			}
		},
		"another-organization": func(t *testing.T, s *subject) {
			expect.NoError(t, s.finish(s.sync))
			srv.AddOrganization("moved", hcpfake.OrganizationOptions{})
			s.req.Snapshot.HCP.Organization = "moved"
			wantError(t, s.finish(s.sync), "change it back")
			s.wantRequests(hcpfake.CreateWorkspace, 1)
		},
		"repository-changes": func(t *testing.T, s *subject) {
			for _, vcs := range []*snapshot.VCS{
				{Repository: "acme/a", OAuthTokenID: "ot-1"}, {Repository: "acme/a", Branch: "next", OAuthTokenID: "ot-1"},
				{Repository: "acme/b", GitHubAppInstallationID: "ghain-1"}, nil,
			} {
				s.req.Snapshot.HCP.VCS = vcs
				expect.NoError(t, s.finish(s.sync))
				ws, err := srv.Person().Workspaces.ReadByID(t.Context(), s.ID())
				expect.NoError(t, err)
				if repo := ws.VCSRepo; (repo == nil) != (vcs == nil) || repo != nil && (repo.Identifier != vcs.Repository || repo.Branch != vcs.Branch || !sameConnection(repo, vcs)) {
					t.Errorf("the repository is %+v, want %+v", repo, vcs)
				}
			}
			// One that a person connected is theirs.
			_, err := srv.Person().Workspaces.UpdateByID(t.Context(), s.ID(), tfe.WorkspaceUpdateOptions{VCSRepo: &tfe.VCSRepoOptions{Identifier: new("acme/c"), OAuthTokenID: new("ot-1")}})
			expect.NoError(t, err)
			s.begin(run.Apply)
			wantError(t, s.finish(s.plan), "connected to the repository acme/c")
			s.wantRequests(hcpfake.CreateConfigurationVersion, 0)
		},
		"push": func(t *testing.T, s *subject) {
			s.planAndApply()
			push := func(state string, force bool) error { return s.push(state, force) }
			newer := strings.Replace(string(s.State()), `"serial":1`, `"serial":2`, 1)
			unrelated := `{"version":4,"serial":1,"lineage":"other","resources":[]}`
			wantError(t, push(unrelated, false), "another state")
			wantError(t, push(string(s.State())+"\n", false), "raise the serial")
			s.req.Snapshot.Variables["size"] = json.RawMessage("2")
			s.begin(run.Apply)
			expect.NoError(t, s.finish(s.plan)) // It holds the lock.
			s.req.Run.Phase = run.AwaitingApproval
			srv.Inject(hcpfake.Fault{Route: "POST /workspaces/{id}/actions/lock", Workspace: s.name, AfterEffect: true})
			for _, state := range []string{newer, unrelated} {
				expect.NoError(t, push(state, state == unrelated))
				ws, err := srv.Person().Workspaces.ReadByID(t.Context(), s.ID())
				expect.NoError(t, err)
				if string(s.State()) != state || string(s.record.Part(wsrecord.StatePart)) != state || ws.Locked {
					t.Errorf("the state is %s, and locked is %t", s.State(), ws.Locked)
				}
			}
			_, err := s.step(t.Context(), s.req, run.DoUnlock)
			wantError(t, err, "unlock the workspace there")
		},
		"a-check-passes-the-lock": func(t *testing.T, s *subject) {
			expect.NoError(t, s.finish(s.plan))
			s.begin(run.Check)
			expect.NoError(t, s.finish(s.plan))
			runs := s.Runs()
			expect.Equal(t, "plan-only, after a plan that still waits", s.planned.PlanOnly && runs[1].PlanOnly && runs[0].Confirmable, true)
		},
		"policies-change-before-the-run": func(t *testing.T, s *subject) {
			s.untilNote(s.plan, "Uploading")
			s.req.MayChange = false
			wantError(t, s.finish(s.plan), run.StopObsolete.Error())
			s.wantRequests(hcpfake.CreateRun, 0)
		},
	} {
		tests[name] = func(t *testing.T) { test(t, newSubject(t, srv, e, name)) }
	}
	together(t, tests)
}

func TestRemovalIsNeverForced(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		options := unlimited
		options.Enterprise, options.NoSafeDelete = old, old
		s := newSubject(t, hcpfake.New(t, options), &Executor{}, "full")
		s.planAndApply()
		s.WaitUntilProcessed(t)
		wantError(t, s.finish(s.remove), "resources", "managementPolicies")
		s.wantRequests(hcpfake.ForceDeleteWorkspace, 0)
		s.begin(run.Destroy)
		s.planAndApply()
		if expect.NoError(t, s.finish(s.remove)); s.ID() != "" {
			t.Errorf("with NoSafeDelete %t the workspace is still there", old)
		}
	}
}
