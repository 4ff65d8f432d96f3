// Package hcp is the executor that has HCP Terraform or Terraform Enterprise do
// the work. Each Step sends the requests that need no waiting, and returns.
package hcp

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/async/pacing"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

const (
	shortestPause = 500 * time.Millisecond
	longestPause  = 10 * time.Second

	// Faults in a row are waited out with pauses that double. Work that has no
	// run to keep track of fails after maxFaults.
	longestBackoff = time.Minute
	maxFaults      = 6
)

// An Executor runs Workspaces remotely. The zero value is ready to use.
type Executor struct {
	clients clients
}

// Mode is Remote.
func (*Executor) Mode() executor.Mode { return executor.Remote }

// Release does nothing: the remote workspace is removed by a step, or left on purpose. A
// speculative plan's run cannot be deleted, and ends by itself.
func (*Executor) Release(context.Context, string, executor.Parts) error { return nil }

// Step sends the requests that need no waiting, and says when to go on.
func (e *Executor) Step(ctx context.Context, req executor.Request) (result executor.Result, err error) {
	if err := req.CheckSpeculative(); err != nil {
		return result, err
	}
	if req.Speculative {
		restrictToSpeculative(&req)
	}
	switch req.Work.Action {
	case run.DoPush:
		return result, executor.WithTimeout(ctx, req.Timeout, func(ctx context.Context) error { return e.push(ctx, &req) })
	case run.DoEdit:
		return result, executor.WithTimeout(ctx, req.Timeout, func(ctx context.Context) error { return e.edit(ctx, &req) })
	}
	ctx, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	switch req.Work.Action {
	case run.DoPlan:
		err = e.do(ctx, &req, func(s *session) (err error) {
			if result.Plan, err = s.plan(ctx); errors.Is(err, errNothingToDestroy) {
				result.Plan, err = run.PlanResult{Text: noChanges}, nil
			}
			result.Health = s.health
			if req.Speculative && err == nil {
				result.Outcome = executor.SpeculativeOutcome(result.Plan, s.variableNotes()...)
			}
			return err
		})
	case run.DoApply:
		err = e.do(ctx, &req, func(s *session) error {
			err := s.apply(ctx)
			result.Health = s.health
			return err
		})
	case run.DoSync:
		err = e.do(ctx, &req, func(s *session) error { return s.sync(ctx, &result.Sync) })
		if err != nil && result.Sync.External != nil { // It is marked as seen, so no later sync would report it.
			req.Report.External = append(req.Report.External, *result.Sync.External)
		}
	case run.DoRemove:
		err = e.remove(ctx, &req)
	default: // An unlock. A remote apply outlasts the controller, so it is never recovered.
		return result, errors.New("a lock on HCP Terraform belongs to a run or to a person: end that run, or unlock the workspace there")
	}
	req.Report.Run.Note = "" // Only Pending says what the work waits for.
	result.Report = &req.Report

	// The remote run goes on even if this step was interrupted.
	if wait := new(waitError); errors.As(err, &wait) || err != nil && ctx.Err() != nil {
		wait.RequeueAfter = max(wait.RequeueAfter, time.Millisecond)
		result.Pending, err = &wait.Pending, nil
	}
	return result, err
}

// A waitError ends a step from wherever it finds that it has to wait.
type waitError struct{ run.Pending }

func (*waitError) Error() string { return "the remote work is not done yet" }

// A session holds what one Step works with.
type session struct {
	progress
	req  *executor.Request
	spec *snapshot.HCP
	api  *client

	// health is set when a plan or an apply has succeeded.
	health *run.Health

	// uploadPrefix is the directory in which a speculative plan's files are uploaded.
	uploadPrefix string
}

// do runs steps in a session, stages their progress, and turns a transient failure
// into a waitError.
func (e *Executor) do(ctx context.Context, req *executor.Request, steps func(*session) error) error {
	s := &session{req: req, spec: req.Snapshot.HCP}
	if s.spec == nil {
		return errors.New("the snapshot has no HCP settings: correct the ProviderConfig")
	}
	var err error
	if s.progress, err = loadProgress(ctx, req.Record); err != nil {
		return err
	}
	if s.api, err = e.clients.get(s.spec.Address, s.spec.Access); err != nil {
		return err
	}
	defer func() {
		problems, _ := s.attachmentProblems()
		req.Report.Unread = req.Redactor.String(strings.TrimSpace(s.Remote.Unread + " " + problems))
	}()
	if pause := s.api.backlog(); pause > 0 {
		return s.wait(pause, "Waiting for the ProviderConfig's limit of requests per minute.")
	}
	err = s.retryIfTransient(steps(s))
	req.Record.Stage(s.parts())
	return err
}

func (s *session) retryIfTransient(err error) error {
	var failure *requestError
	if !errors.As(err, &failure) {
		s.Faults = 0
		return err
	}
	// A remote run that is under way is followed however long the server fails.
	t := s.findRun(s.req.Run.ID)
	following := s.req.Run.Phase != run.AwaitingApproval && t != nil && t.sent()
	keepTrying := failure.status == http.StatusTooManyRequests || following
	s.Faults++
	if !keepTrying && (!failure.transient() || s.Faults >= maxFaults) {
		s.Faults = 0
		return err
	}
	pause := max(failure.retryAfter, pacing.Backoff(s.Faults, shortestPause, longestBackoff))
	return s.wait(jitter(pause), "Trying again: "+err.Error()+".")
}

func (s *session) wait(pause time.Duration, note string) *waitError {
	return &waitError{run.Pending{RequeueAfter: pause, WaitStatus: run.WaitStatus{Note: s.req.Redactor.String(note)}}}
}

// pauseSince grows with the time that nothing has changed for.
func pauseSince(changed time.Time) time.Duration {
	return min(max(time.Since(changed)/2, shortestPause), longestPause)
}
