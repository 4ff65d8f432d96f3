package hcp

import (
	"crypto/md5" //nolint:gosec // The API checks uploads with it.
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

func TestAStateThatAnApplyCouldNotSaveIsKeptAndHoldsTheNextApply(t *testing.T) {
	t.Parallel()
	srv, e := hcpfake.New(t, unlimited), &Executor{}
	held := func(t *testing.T, name string) (_ *subject, kept string) {
		s := newSubject(t, srv, e, name)
		s.SetEngine(hcpfake.Scripted{Resources: map[string]string{"a.first": "1"}})
		s.planAndApply()
		s.SetEngine(hcpfake.Scripted{Resources: map[string]string{"a.first": "1", "a.second": "2"}})
		s.FailNextStateUpload()
		srv.Inject(hcpfake.Fault{Route: hcpfake.ReadErroredState, Workspace: name, Status: http.StatusBadGateway})
		s.begin(run.Apply)
		expect.NoError(t, s.finish(s.plan))
		wantError(t, s.finish(s.apply), "could not save its state", "terraplane state pull")

		expect.NoError(t, s.finish(s.sync))
		s.begin(run.Plan)
		expect.NoError(t, s.finish(s.plan))
		for _, kind := range []run.Type{run.Apply, run.Destroy} {
			s.begin(kind)
			wantError(t, s.finish(s.plan), "could not save its state")
		}
		s.req.Run.Edit = &run.StateEdit{Type: run.StateRemove, Addresses: []string{"a.first"}}
		_, err := s.step(t.Context(), s.req, run.DoEdit)
		wantError(t, err, "could not save its state")
		kept = string(s.record.Part(wsrecord.StatePart))
		wantText(t, kept, "second")
		return s, kept
	}
	wantNoChanges := func(t *testing.T, s *subject) {
		s.begin(run.Apply)
		expect.NoError(t, s.finish(s.plan))
		expect.Equal(t, "changes once the state is back", s.planned.HasChanges, false)
	}
	together(t, map[string]func(*testing.T){
		"until it is pushed": func(t *testing.T) {
			s, kept := held(t, "pushed")
			expect.NoError(t, s.push(kept, false))
			wantNoChanges(t, s)
		},
		"until a person has put it there": func(t *testing.T) {
			s, kept := held(t, "by-hand")
			write := func(state string) {
				person := srv.Person()
				_, err := person.Workspaces.Lock(t.Context(), s.ID(), tfe.WorkspaceLockOptions{})
				expect.NoError(t, err)
				_, err = person.StateVersions.Create(t.Context(), s.ID(), tfe.StateVersionCreateOptions{
					Serial: new(int64(2)), Force: new(true), State: new(base64.StdEncoding.EncodeToString([]byte(state))),
					MD5: new(fmt.Sprintf("%x", md5.Sum([]byte(state)))), //nolint:gosec // As above.
				})
				expect.NoError(t, err)
				_, err = person.Workspaces.Unlock(t.Context(), s.ID())
				expect.NoError(t, err)
			}
			write(string(s.State()))
			s.begin(run.Apply)
			wantError(t, s.finish(s.plan), "could not save its state")
			write(kept)
			wantNoChanges(t, s)
		},
	})
}

func TestAStateThatTheFirstApplyCouldNotSaveIsPushedWithoutForce(t *testing.T) {
	t.Parallel()
	s := newSubject(t, hcpfake.New(t, unlimited), &Executor{}, "first")
	s.SetEngine(hcpfake.Scripted{Resources: map[string]string{"a.first": "1"}})
	s.FailNextStateUpload()
	s.begin(run.Apply)
	expect.NoError(t, s.finish(s.plan))
	wantError(t, s.finish(s.apply), "could not save its state")

	expect.NoError(t, s.push(string(s.record.Part(wsrecord.StatePart)), false))
	s.begin(run.Apply)
	expect.NoError(t, s.finish(s.plan))
	expect.Equal(t, "changes once the state is back", s.planned.HasChanges, false)
}

func TestAnErroredStateThatCannotBeDownloaded(t *testing.T) {
	t.Parallel()
	srv, e := hcpfake.New(t, unlimited), &Executor{}
	together(t, map[string]func(*testing.T){
		"holds applies only until the API says that there is none": func(t *testing.T) {
			s := newSubject(t, srv, e, "no-proof")
			s.SetStages(hcpfake.Stages{PreApplyTask: hcpfake.HardFail})
			proxy := srv.Inject(hcpfake.Fault{
				Route: hcpfake.ReadErroredState, Workspace: s.name, Times: hcpfake.Forever,
				Status: http.StatusFound, Header: http.Header{"Location": {"http://" + srv.Host() + "/login"}},
			})
			expect.NoError(t, s.finish(s.plan))
			wantError(t, s.finish(s.apply), "cannot tell whether run", "not https")
			s.SetStages(hcpfake.Stages{})
			s.begin(run.Apply)
			wantError(t, s.finish(s.plan), "cannot tell whether run")

			proxy.Clear()
			s.begin(run.Apply)
			s.planAndApply()
		},
		"holds applies if the first release recorded it": func(t *testing.T) {
			s := newSubject(t, srv, e, "released")
			s.planAndApply()
			p, err := loadProgress(t.Context(), s.record)
			expect.NoError(t, err)
			expect.NoError(t, json.Unmarshal([]byte(`{"errored":{"run":"run-old","apply":"apply-old"}}`), &p.Remote))
			expect.NoError(t, s.record.Save(t.Context(), p.parts()))
			s.begin(run.Apply)
			wantError(t, s.finish(s.plan), "run-old could not save its state")
		},
		"holds applies once the API has pointed to it": func(t *testing.T) {
			s := newSubject(t, srv, e, "proof")
			s.FailNextStateUpload()
			expect.NoError(t, s.finish(s.plan))
			storage := srv.Inject(hcpfake.Fault{Route: hcpfake.Download, Workspace: s.name, Times: hcpfake.Forever, Status: http.StatusForbidden})
			wantError(t, s.finish(s.apply), "could not save its state", "errored-state")

			storage.Clear()
			hidden := srv.Inject(hcpfake.Fault{Route: hcpfake.ReadErroredState, Workspace: s.name, Times: hcpfake.Forever, Status: http.StatusNotFound})
			s.begin(run.Apply)
			wantError(t, s.finish(s.plan), "could not save its state", "errored-state")

			hidden.Clear()
			s.begin(run.Apply)
			wantError(t, s.finish(s.plan), "Terraplane has kept it")
			expect.NoError(t, s.push(string(s.record.Part(wsrecord.StatePart)), false))
		},
	})
}
