package hcp

import (
	"testing"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

func TestNothingKeepsAutoApplyOn(t *testing.T) {
	t.Parallel()
	srv, e := hcpfake.New(t, unlimited), &Executor{}
	both := snapshot.AutoApply{Pushes: true, RunTriggers: true}
	wantOn := func(s *subject, want snapshot.AutoApply) {
		s.t.Helper()
		ws, err := srv.Person().Workspaces.ReadByID(s.t.Context(), s.ID())
		expect.NoError(s.t, err)
		expect.Equal(s.t, "auto-apply", snapshot.AutoApply{Pushes: ws.AutoApply, RunTriggers: ws.AutoApplyRunTrigger}, want)
	}
	applied := func(t *testing.T, name string) (*subject, *snapshot.HCPSettings) {
		s := newSubject(t, srv, e, name)
		s.req.Snapshot.HCP.Settings.AutoApply = both
		s.planAndApply()
		wantOn(s, both)
		return s, &s.req.Snapshot.HCP.Settings
	}
	together(t, map[string]func(*testing.T){
		"another setting that is refused": func(t *testing.T) {
			s, settings := applied(t, "refused")
			settings.AutoApply.Pushes, settings.Project.Name = false, "absent"
			wantError(t, s.finish(s.sync), `no project "absent"`)
			wantOn(s, snapshot.AutoApply{RunTriggers: true})
		},
		"a drift check that takes long": func(t *testing.T) {
			s, settings := applied(t, "checking")
			planning := s.HoldRun(tfe.RunPlanning)
			defer planning.Release()
			s.begin(run.Check)
			_, err := s.until(s.plan, planning.Reached)
			expect.NoError(t, err)
			wantOn(s, both)
			settings.AutoApply.Suspended = true
			_, err = s.call(s.plan)
			expect.NoError(t, err)
			wantOn(s, snapshot.AutoApply{})
		},
		"a destroy that has only the stored settings": func(t *testing.T) {
			s, _ := applied(t, "destroyed")
			s.req.MayChange = false
			s.begin(run.Destroy)
			expect.NoError(t, s.finish(s.plan))
			wantOn(s, snapshot.AutoApply{})
		},
	})
}
