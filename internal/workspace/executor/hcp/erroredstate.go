package hcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/memory"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

// An erroredState is one that an apply could not save in its workspace. The workspace's own
// then lacks what the apply did, so another apply would do it all again.
type erroredState struct {
	Run   string `json:"run"`
	Apply string `json:"apply"`

	// Exists is true once the API has said that there is such a state. Until then it has only
	// failed to answer, for the reason in Unanswered.
	Exists     bool   `json:"exists,omitempty"`
	Unanswered string `json:"unanswered,omitempty"`

	// Copied is true if the record's state is this one.
	Copied bool `json:"copied,omitempty"`

	// Current is the workspace's state version that was last found to lack it.
	Current string `json:"current,omitempty"`
}

// upgrade reads one of the first release, which recorded only states that exist. Since then, each
// has either Exists or Unanswered. e may be nil.
func (e *erroredState) upgrade() {
	if e != nil && e.Unanswered == "" {
		e.Exists = true
	}
}

// refusal is the error of all work that must wait for the state. It is nil if e is.
func (e *erroredState) refusal() error {
	switch {
	case e == nil:
		return nil
	case e.Copied:
		return errors.Errorf("run %s could not save its state in the remote workspace, so nothing is applied until that state is there. "+
			"Terraplane has kept it: write it to a file with `terraplane state pull`, and give that to `terraplane state push`", e.Run)
	case e.Exists:
		return errors.Errorf("run %s could not save its state in the remote workspace, so nothing is applied until that state is there. "+
			"Download it from the API's applies/%s/errored-state, and give it to `terraplane state push`", e.Run, e.Apply)
	}
	return errors.Errorf("cannot tell whether run %s saved its state, so nothing is applied until the API's applies/%s/errored-state answers (%s)", e.Run, e.Apply, e.Unanswered)
}

// keepErroredState makes the state that a failed apply could not save the record's, if there
// is one.
func (s *session) keepErroredState(ctx context.Context, r *tfe.Run) error {
	if r.Apply == nil {
		return nil
	}
	if s.Remote.Errored == nil {
		s.Remote.Errored = &erroredState{Run: r.ID, Apply: r.Apply.ID, Current: s.Remote.StateVersion}
	}
	return s.fetchErroredState(ctx)
}

// fetchErroredState asks for the errored state that is recorded, unless it has been copied. It
// forgets one that the API has never pointed to, and now says is not there.
func (s *session) fetchErroredState(ctx context.Context) error {
	errored := s.Remote.Errored
	if errored == nil || errored.Copied {
		return nil
	}
	data, pointedTo, err := s.downloadErroredState(ctx, errored.Apply)
	errored.Exists = errored.Exists || pointedTo || err == nil && json.Valid(data)
	retry := isTransient(err) || statusOf(err) == http.StatusUnauthorized
	switch {
	case errored.Exists:
		s.Remote.HasState = true
		if parts, state, _ := executor.StateParts(data, s.req.Redactor); err == nil && parts != nil {
			s.req.Record.Stage(parts)
			errored.Copied, s.Remote.Resources = true, len(state.Objects())
		}
	case err == nil || statusOf(err) != 0 && !retry:
		s.Remote.Errored = nil // There is none, the token may not read states, or the server keeps none.
	default:
		errored.Unanswered = err.Error()
	}
	if retry {
		return err
	}
	return nil
}

// downloadErroredState also reports whether the API redirected to the state, which shows that
// there is one even if the download then fails.
func (s *session) downloadErroredState(ctx context.Context, applyID string) (data []byte, pointedTo bool, err error) {
	ctx = withStatusHook(ctx, func(status int) { pointedTo = pointedTo || status == http.StatusTemporaryRedirect })
	body, err := s.fetchFromAPI(ctx, "applies", url.PathEscape(applyID), "errored-state")
	if err != nil {
		return nil, pointedTo, failed(err, "ask whether %s saved its state", applyID)
	}
	defer body.Close()
	data, err = io.ReadAll(memory.Borrowing(ctx, body, 2))
	return data, pointedTo || errors.Is(err, errTooLarge), failed(err, "read the state that %s could not save", applyID)
}

// checkErroredState forgets the errored state once a person has put it in the workspace
// without Terraplane. A later state that merely follows the old one does not count.
func (s *session) checkErroredState(ctx context.Context, currentID string) error {
	errored := s.Remote.Errored
	if !errored.Exists {
		return s.fetchErroredState(ctx)
	}
	if currentID == "" || currentID == errored.Current || !errored.Copied {
		return nil
	}
	data, err := s.downloadState(ctx, currentID)
	if isTransient(err) {
		return err
	}
	kept, err := s.req.Record.Get(ctx, wsrecord.StatePart)
	if err != nil {
		return err
	}
	if errored.Current = currentID; hasEveryObject(data, kept) {
		s.Remote.Errored = nil
	}
	return nil
}

// hasEveryObject reports whether one state file has all the objects of another.
func hasEveryObject(data, of []byte) bool {
	state, err := engine.ParseState(data)
	if err != nil || len(data) == 0 {
		return false
	}
	wanted, err := engine.ParseState(of)
	if err != nil {
		return false
	}
	objects := state.Objects()
	for address, object := range wanted.Objects() {
		if found, ok := objects[address]; !ok || found.ID() != object.ID() {
			return false
		}
	}
	return state.Serial >= wanted.Serial
}
