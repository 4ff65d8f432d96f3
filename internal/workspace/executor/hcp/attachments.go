package hcp

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/async/pacing"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// An attachment is an entry of one of a remote workspace's lists, such as a team's access. Each
// list takes a request to read, so polls compare it only every attachmentInterval.
const (
	attachmentInterval      = 30 * time.Minute
	shortestAttachmentRetry = 5 * time.Second
)

// attached is what is known of one list.
type attached struct {
	// Keys name the entries that the Workspace has asked for, and that are removed once it no
	// longer does. Each is stored before its entry is made.
	Keys []string `json:"keys,omitempty"`

	// IDs holds the IDs that names were found to have.
	IDs map[string]string `json:"ids,omitempty"`

	// Sum is the digest of what was wanted when the list was last compared, and Due is when it
	// is compared again if that stays the same.
	Sum string    `json:"sum,omitempty"`
	Due time.Time `json:"due,omitzero"`

	// Problem is why the last comparison failed, and Failures counts such failures in a row.
	Problem  string `json:"problem,omitempty"`
	Failures int    `json:"failures,omitempty"`
}

// An attachmentList says how to keep one list. W is an entry as the Workspace wants it, and H one
// as the remote workspace has it. Entries with the same key are the same entry.
type attachmentList[W, H any] struct {
	// field is the Workspace's, under hcp. It is also the list's name in the record.
	field  string
	wanted []W

	keyOfWanted func(context.Context, *attached, W) (string, error)
	keyOf       func(*H) string
	page        func(context.Context, tfe.ListOptions) ([]*H, *tfe.Pagination, error)

	// put makes an entry as it is wanted, and sends nothing if it is. have may be nil.
	put    func(ctx context.Context, key string, want W, have *H) error
	remove func(context.Context, *H) error
}

// sync compares the list if that is due, or if force is true.
func (l attachmentList[W, H]) sync(ctx context.Context, s *session, force bool) error {
	state := s.Remote.Attached[l.field]
	if len(l.wanted) == 0 && (state == nil || len(state.Keys) == 0) {
		delete(s.Remote.Attached, l.field)
		return nil
	}
	if state == nil {
		state = &attached{}
		setKey(&s.Remote.Attached, l.field, state)
	}
	sum := snapshot.Sum([]any{l.wanted, s.spec.Access.Token}) // A new token may be allowed what the last was not.
	if !force && state.Sum == sum && time.Now().Before(state.Due) {
		return nil
	}
	state.Sum = ""
	err := errors.WithMessage(l.compare(ctx, s, state), "hcp."+l.field)
	switch {
	case err == nil:
		state.Sum, state.Due, state.Problem, state.Failures = sum, time.Now().Add(attachmentInterval), "", 0
	case s.triesAgain(err):
	default:
		state.Failures++
		state.Sum, state.Due = sum, time.Now().Add(pacing.Backoff(state.Failures, shortestAttachmentRetry, attachmentInterval))
		state.Problem, state.IDs = s.req.Redactor.String(err.Error()), nil // A name may have passed to another.
	}
	return err
}

func (l attachmentList[W, H]) compare(ctx context.Context, s *session, state *attached) error {
	keys, err := l.wantedKeys(ctx, state)
	if err != nil {
		return err
	}
	all, err := everyPage(func(page tfe.ListOptions) ([]*H, *tfe.Pagination, error) { return l.page(ctx, page) })
	if err != nil {
		return failed(err, "read the remote workspace's list")
	}
	// Removals go first, since some lists have a limit.
	existing := map[string]*H{}
	for _, have := range all {
		switch key := l.keyOf(have); {
		case slices.Contains(keys, key):
			existing[key] = have
		case slices.Contains(state.Keys, key):
			if err := l.remove(ctx, have); err != nil {
				return failed(err, "remove %s", key)
			}
		}
	}
	isNew := slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(state.Keys, key) })
	state.Keys = keys
	maps.DeleteFunc(state.IDs, func(_, id string) bool { return !slices.Contains(keys, id) })
	if isNew {
		if err := s.save(ctx); err != nil {
			return err
		}
	}
	var refused error // One entry that is refused does not keep the others from being made.
	for i, key := range keys {
		switch err := l.put(ctx, key, l.wanted[i], existing[key]); {
		case isTransient(err):
			return err
		case refused == nil:
			refused = err
		}
	}
	return refused
}

func (l attachmentList[W, H]) wantedKeys(ctx context.Context, state *attached) (keys []string, err error) {
	for _, want := range l.wanted {
		key, err := l.keyOfWanted(ctx, state, want)
		if err != nil {
			return nil, err
		}
		if slices.Contains(keys, key) {
			return nil, errors.Errorf("%s is in the list twice: remove one", key)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// idOf returns the ID that ref has, and looks each name up once.
func (a *attached) idOf(ctx context.Context, ref snapshot.HCPRef, find finder) (string, error) {
	known := lookup{ID: a.IDs[ref.Name]}
	if known.ID != "" {
		known.Name = ref.Name
	}
	id, err := known.resolve(ctx, ref, find)
	if err == nil && ref.Name != "" {
		setKey(&a.IDs, ref.Name, id)
	}
	return id, err
}

func setKey[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// attachForRun puts in place what a run must have when it is created. It also tries the other
// lists, so that the first run sends its notifications. A failure of those stops no run.
func (s *session) attachForRun(ctx context.Context, ws *tfe.Workspace) error {
	if err := s.variableSets(ws).sync(ctx, s, true); err != nil {
		return err
	}
	if s.destroying() {
		return s.attachForDestroy(ctx, ws)
	}
	if err := s.syncSSHKey(ctx, ws); err != nil {
		return err
	}
	if err := s.runTasks(ws).sync(ctx, s, true); err != nil {
		return err
	}
	return s.syncAttachments(ctx, ws)
}

// attachForDestroy only tries the SSH key and the run tasks, since they may be deleted together
// with the Workspace. It does try the tasks, because dropping a mandatory one that keeps failing
// is how a user gets the destroy past it.
func (s *session) attachForDestroy(ctx context.Context, ws *tfe.Workspace) error {
	for _, err := range []error{s.syncSSHKey(ctx, ws), s.runTasks(ws).sync(ctx, s, true)} {
		switch {
		case s.triesAgain(err):
			return err
		case err != nil:
			s.log("[Warning: " + s.req.Redactor.String(err.Error()) + ". The destroy goes on.]\n")
		}
	}
	return nil
}

// syncAttachments compares the lists that are due. It returns only an error that is worth
// another step, and leaves the others to attachmentProblems.
func (s *session) syncAttachments(ctx context.Context, ws *tfe.Workspace) error {
	lists := []func(context.Context, *session, bool) error{
		s.variableSets(ws).sync, s.runTasks(ws).sync, s.teamAccess(ws).sync, s.notifications(ws).sync, s.runTriggers(ws).sync,
	}
	if !ws.GlobalRemoteState { // The list of consumers is otherwise the whole organization, and cannot be changed.
		lists = append(lists, s.stateConsumers(ws).sync)
	} else if state := s.Remote.Attached[stateConsumersField]; state != nil {
		*state = attached{Keys: state.Keys}
	}
	for _, sync := range lists {
		if err := sync(ctx, s, false); s.triesAgain(err) {
			return err
		}
	}
	return nil
}

// attachmentProblems says which lists are not as they are wanted, and when the first of them is
// tried again.
func (s *session) attachmentProblems() (text string, retryAt time.Time) {
	if !s.req.MayChange {
		return "", retryAt
	}
	var problems []string
	for _, field := range slices.Sorted(maps.Keys(s.Remote.Attached)) {
		if state := s.Remote.Attached[field]; state.Problem != "" {
			problems = append(problems, state.Problem+".")
			if retryAt.IsZero() || state.Due.Before(retryAt) {
				retryAt = state.Due
			}
		}
	}
	return strings.Join(problems, " "), retryAt
}

// triesAgain reports whether an error ends the step for now, and so says nothing of the
// setting that was being written.
func (s *session) triesAgain(err error) bool {
	return errors.As(err, new(*waitError)) || s.worthRetrying(err)
}
