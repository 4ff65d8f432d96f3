package workspace

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/memory"
	"github.com/terraplane/provider-terraplane/internal/redact"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
	"github.com/terraplane/provider-terraplane/internal/workspace/stateview"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

// The view of a state is only for users to read, so a failure to publish it stops nothing.
const (
	viewTimeout    = 2 * time.Minute
	viewRetryPause = time.Minute

	// viewRepeatPause lets other work go on if something keeps changing or deleting the view.
	viewRepeatPause = 5 * time.Second

	viewSecretType corev1.SecretType = v1alpha1.Group + "/state-view"

	// viewPrefix starts the ID in the names of the view's Secrets.
	viewPrefix = "state"
)

// A viewFailure is why the last view could not be published, if it could not, and when the
// same view may be published again.
type viewFailure struct {
	id      string
	message string
	retryAt time.Time
}

// viewSecret returns the first Secret of the view, without data.
func (s *scope) viewSecret() *corev1.Secret {
	secret := ownerOf(s.ws).runSecret(s.record.ledger.KeyedID(viewPrefix))
	secret.Type = viewSecretType
	return secret
}

// isMarked reports whether the current state is known to mark all its sensitive attributes.
func (r *workspaceRecord) isMarked() bool {
	newest := r.versions.Newest()
	return newest.Marked && newest.SHA256 == r.Checksum(wsrecord.StatePart)
}

// stateSecrets returns the values from Secrets that the state may hold.
func (r *workspaceRecord) stateSecrets() []string {
	secrets := r.versions.AllSecrets()
	if applied := r.snapshots.Applied; applied != nil {
		secrets = append(secrets, applied.Secrets...)
	}
	return slices.Compact(slices.Sorted(slices.Values(secrets)))
}

// viewID changes when the view must be made again. It is empty if there is no state.
func (r *workspaceRecord) viewID() string {
	if !r.Has(wsrecord.StatePart) {
		return ""
	}
	marks := "its own"
	if !r.isMarked() {
		marks = r.Checksum(wsrecord.MarksPart)
	}
	return r.ledger.KeyedID("view", stateview.Format, r.Checksum(wsrecord.StatePart), marks, snapshot.Sum(r.stateSecrets()))
}

// showState returns what status says of the state, or nil if there is none.
func (s *scope) showState() *v1alpha1.State {
	record := s.record
	if !record.Has(wsrecord.StatePart) || !record.Has(wsrecord.LedgerPart) {
		return nil
	}
	state := &v1alpha1.State{SecretName: s.viewSecret().Name, Versions: record.showVersions()}
	if record.ledger.Attempt == nil { // Otherwise each checkpoint would change status.
		state.ViewID = record.viewID()
	} else {
		state.ViewID = s.shownViewID()
	}
	if failure := s.cached.view; failure.id == state.ViewID {
		state.Message = failure.message
	}
	return state
}

// viewIsDue reports whether the view must be published before any other work is begun.
func (w *worker) viewIsDue(ctx context.Context, s *scope) bool {
	l, id := s.record.ledger, s.record.viewID()
	if id == "" || !s.record.Has(wsrecord.LedgerPart) || l.Attempt != nil || l.Detached != nil || l.Destroyed {
		return false
	}
	if s.shownViewID() != id && s.cached.view.id != id { // The state is new, so a read would only delay Ready.
		return true
	}
	name := client.ObjectKeyFromObject(s.viewSecret())
	s.reader.WatchSecret(name.Name)
	published := &metav1.PartialObjectMetadata{}
	published.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	err := w.records.client.Get(ctx, name, published)
	if client.IgnoreNotFound(err) != nil || published.Annotations[stateview.AnnotationID] == id && metav1.IsControlledBy(published, s.ws) {
		return false
	}
	if last := s.cached.view; last.id == id && time.Now().Before(last.retryAt) {
		s.scheduler.RequeueAfter(time.Until(last.retryAt))
		return false
	}
	return true
}

// shownViewID is the ID of the view that status names, if it names one.
func (s *scope) shownViewID() string {
	if state := s.ws.Status.AtProvider.State; state != nil {
		return state.ViewID
	}
	return ""
}

// submitView has the view of the record's state published.
func (w *worker) submitView(s *scope) {
	record, first, entry, exists := s.record, s.viewSecret(), s.cacheEntry, s.shownViewID() != ""
	inherited := w.executors.InheritedSecrets(record.snapshots.Applied, s.inputs.snapshot)
	secrets := redact.New(slices.Concat(record.stateSecrets(), s.inputs.snapshot.Secrets, inherited)...)
	s.scheduler.Submit(async.Operation{Lane: async.Short, Run: func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, viewTimeout)
		defer cancel()
		ctx, done := memory.Track(ctx)
		defer done()
		last := viewFailure{id: record.viewID()}
		pause := viewRepeatPause
		if err := w.publishView(ctx, record, secrets, first, exists); err != nil && !store.Contended(err) {
			last.message, pause = truncate(err.Error()), viewRetryPause
		}
		last.retryAt = time.Now().Add(pause)
		entry.Update(func(c *cachedState) { c.view = last })
		return async.ErrNoResult
	}})
}

func (w *worker) publishView(ctx context.Context, record *workspaceRecord, secrets *redact.Redactor, first *corev1.Secret, exists bool) (err error) {
	source := stateview.Source{Marked: record.isMarked(), Secrets: secrets}
	if source.State, err = record.Get(ctx, wsrecord.StatePart); err != nil {
		return err
	}
	if source.Marks, err = record.Get(ctx, wsrecord.MarksPart); err != nil {
		return err
	}
	pieces, err := stateview.Encode(source)
	if err != nil {
		return err
	}
	// The first Secret is written last, because it says that the view is complete.
	first.Annotations = map[string]string{stateview.AnnotationID: record.viewID(), stateview.AnnotationPieces: strconv.Itoa(len(pieces))}
	for i, piece := range slices.Backward(pieces) {
		secret := first.DeepCopy()
		secret.Name, secret.Data = stateview.PieceName(first.Name, i), map[string][]byte{stateview.DataKey: piece}
		if err := w.runSecrets.put(ctx, secret, exists); err != nil {
			return errors.Wrap(err, "cannot publish the view of the state")
		}
	}
	for i := len(pieces); ; i++ { // An earlier view may have had more pieces.
		surplus := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: first.Namespace, Name: stateview.PieceName(first.Name, i)}}
		if err := w.records.client.Delete(ctx, surplus); err != nil {
			return errors.Wrap(client.IgnoreNotFound(err), "cannot remove an earlier view of the state")
		}
	}
}
