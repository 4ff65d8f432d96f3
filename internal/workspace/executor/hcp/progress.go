package hcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-tfe"

	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

const rememberedRuns = 20

// progress is all that is known of a Workspace's remote counterpart. It is
// stored, so its JSON form is a format that later releases must read.
type progress struct {
	// Mark is a random ID of this record. It goes in the remote workspace's tag and in
	// each run's message, and is stored before either is sent.
	Mark string `json:"mark"`

	// Creating is the name in a request to create the workspace that may have
	// taken effect.
	Creating string          `json:"creating,omitempty"`
	Remote   remoteWorkspace `json:"site,omitzero"`

	Upload *upload       `json:"upload,omitempty"`
	Runs   []*trackedRun `json:"runs,omitempty"`

	// Seen holds the IDs of the latest runs that need not be read again. Following is
	// the ID of a run that someone else started, until it ends.
	Seen      []string `json:"seen,omitempty"`
	Following string   `json:"following,omitempty"`

	Faults int `json:"faults,omitempty"`
}

// A remoteWorkspace is the remote workspace, and what was done to it.
type remoteWorkspace struct {
	ID string `json:"id,omitempty"`

	// Place is the address and the organization that it was last seen at, and
	// Name is the one that it had when it was first found.
	Place string `json:"place,omitempty"`
	Name  string `json:"name,omitempty"`

	// Owned is false for one that is only observed. AdoptionPending is true from an
	// adoption until a run of Terraplane's has taken effect. Until then a deletion leaves
	// the workspace alone, since the adoption may have been a mistake.
	Owned           bool `json:"owned,omitempty"`
	AdoptionPending bool `json:"onTrial,omitempty"`

	// Connected and Locked are true when we connected a repository, and when we
	// may hold the lock.
	Connected bool `json:"connected,omitempty"`
	Locked    bool `json:"locked,omitempty"`

	// AutoApply is what the workspace was last seen to have on.
	AutoApply snapshot.AutoApply `json:"autoApply,omitzero"`

	Tags      []string           `json:"tags,omitempty"`
	Project   lookup             `json:"project,omitzero"`
	AgentPool lookup             `json:"agentPool,omitzero"`
	Written   map[string]written `json:"written,omitempty"`

	SSHKey   lookup                         `json:"sshKey,omitzero"`
	Attached map[string]*attached           `json:"attached,omitempty"`
	Notified map[string]writtenNotification `json:"notified,omitempty"`

	// StateVersion is the one that the record has a copy of.
	StateVersion string `json:"stateVersion,omitempty"`

	// HasState is true once there must be a state, even if it was never seen.
	// Resources counts those in the copy.
	HasState  bool `json:"hasState,omitempty"`
	Resources int  `json:"resources,omitempty"`

	// Health is what the copy of the state says of the module's check blocks, or nil if there
	// is no copy. Checks is how many blocks the latest plan or state had.
	Health *run.Health `json:"health,omitempty"`
	Checks int         `json:"checks,omitempty"`

	// Errored is set while the workspace lacks the state of one of our applies.
	Errored *erroredState `json:"errored,omitempty"`

	// Unread says why the record's outputs are not the workspace's, if they are not.
	Unread string `json:"unread,omitempty"`
}

func (s remoteWorkspace) hadState() bool { return s.HasState || s.StateVersion != "" }

// A trackedRun is the remote side of one of our runs.
type trackedRun struct {
	Local    string `json:"local"`
	PlanOnly bool   `json:"planOnly,omitempty"`

	// Replans is that of the local run when this one was begun.
	Replans int `json:"replans,omitempty"`

	// Posted is true once a request to create it may have taken effect, and
	// MissingSince is when it was first looked for in vain.
	Posted       bool      `json:"posted,omitempty"`
	MissingSince time.Time `json:"missingSince,omitzero"`

	ID      string        `json:"id,omitempty"`
	Status  tfe.RunStatus `json:"status,omitempty"`
	Changed time.Time     `json:"changed"`

	// Confirmed and Stopped are when those requests were accepted.
	Confirmed time.Time `json:"confirmed,omitzero"`
	Stopped   time.Time `json:"stopped,omitzero"`
}

func (t *trackedRun) sent() bool { return t.Posted || t.ID != "" }

func loadProgress(ctx context.Context, record executor.Parts) (progress, error) {
	p, err := executor.ReadJSON[progress](ctx, record, wsrecord.HCPPart)
	p.Mark = cmp.Or(p.Mark, strings.ToLower(rand.Text()[:16]))
	p.Remote.Errored.upgrade()
	return p, err
}

func (p *progress) parts() map[string][]byte { return executor.JSONPart(wsrecord.HCPPart, p) }

// save stores an intent before it is acted on.
func (s *session) save(ctx context.Context) error {
	if err := s.req.Record.Save(ctx, s.parts()); err != nil {
		return s.wait(longestPause, "Trying again: cannot write to the store: "+err.Error()+".")
	}
	return nil
}

func (p *progress) findRun(local string) *trackedRun {
	if i := slices.IndexFunc(p.Runs, func(t *trackedRun) bool { return t.Local == local }); i >= 0 {
		return p.Runs[i]
	}
	return nil
}

// statusSince returns when the request's remote run was first seen in its present status.
func (s *session) statusSince() time.Time {
	if t := s.findRun(s.req.Run.ID); t != nil {
		return t.Changed
	}
	return time.Time{}
}

func (p *progress) markSeen(runID string) {
	if !slices.Contains(p.Seen, runID) {
		p.Seen = append(p.Seen[max(0, len(p.Seen)+1-rememberedRuns):], runID)
	}
}
