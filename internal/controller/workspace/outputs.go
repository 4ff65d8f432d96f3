package workspace

import (
	"cmp"
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
)

// A waitingError means that another Workspace has not produced an output yet. It is
// shown as progress, and not as a failure.
type waitingError struct{ error }

func (e *waitingError) Unwrap() error { return e.error }

// A Reader reads Workspaces and their outputs for the objects that depend on them. Each
// method watches the Workspace that it reads, so the owner of watcher is reconciled when
// that Workspace changes.
type Reader struct {
	get    func(context.Context, schema.GroupKind, client.ObjectKey, client.Object, ...client.GetOption) error
	serves func(namespace string) bool
	store  *store.Store
}

// NewReader returns a Reader.
func NewReader(rt *lifecycle.Runtime) Reader {
	return Reader{get: rt.GetFromAnyShard, serves: rt.Serves, store: rt.Store}
}

// outputOwner returns the Workspace that an object of a namespace means by ref.
func outputOwner(namespace string, ref v1alpha1.OutputRef) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Workspace}
}

// workspace returns a Workspace as the objects of a namespace see it. That is nil if
// there is no such Workspace, and also if it does not share its outputs with them.
func (r Reader) workspace(ctx context.Context, watcher inputs.Reader, seenFrom string, key client.ObjectKey) (*v1alpha1.Workspace, error) {
	if !r.serves(key.Namespace) {
		return nil, nil
	}
	watched := async.Key{Kind: workspaceKind.GroupKind().String(), NamespacedName: key}
	if seenFrom != key.Namespace {
		watched = lifecycle.SharedWith(seenFrom, watched)
	}
	watcher.Watch(watched)
	ws := &v1alpha1.Workspace{}
	if err := r.get(ctx, workspaceKind.GroupKind(), key, ws); err != nil || !ws.SharesOutputsWith(seenFrom) {
		return nil, errors.Wrapf(client.IgnoreNotFound(err), "cannot read Workspace %s", lifecycle.NameFrom(seenFrom, key))
	}
	return ws, nil
}

// Output returns one output of a Workspace, for an object of a namespace.
func (r Reader) Output(ctx context.Context, watcher inputs.Reader, namespace string, ref v1alpha1.OutputRef) (engine.Output, error) {
	key := outputOwner(namespace, ref)
	other, err := r.workspace(ctx, watcher, namespace, key)
	if err != nil {
		return engine.Output{}, err
	}
	if other == nil {
		return engine.Output{}, r.unseen(namespace, key)
	}
	// An apply goes on if its Workspace is paused, and then changes only the record. That is not
	// watched, because it is written every few seconds during a run.
	watcher.ReadAgainNextTime()
	record, err := r.store.Load(ctx, recordKey(other))
	if err != nil {
		return engine.Output{}, err
	}
	outputs, err := outputsIn(ctx, record)
	output, found := outputs[ref.Output]
	name := lifecycle.NameFrom(namespace, key)
	switch ready := other.GetCondition(xpv2.TypeReady); {
	case err != nil || found && record.Owner().UID == other.UID:
		return output, err
	case outputs == nil || ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != other.Generation:
		return output, &waitingError{progress.MissingInputf("waiting for output %q of Workspace %s", ref.Output, name)}
	}
	return output, errors.Errorf("Workspace %s has no output %q, or it is null: add it, or correct the reference", name, ref.Output)
}

// unseen explains why a namespace sees no such Workspace. It must not tell whether one
// exists in another namespace.
func (r Reader) unseen(namespace string, key client.ObjectKey) error {
	switch {
	case key.Namespace == namespace:
		return progress.MissingInputf("Workspace %s does not exist: create it, or correct the reference", key.Name)
	case !r.serves(key.Namespace):
		return errors.Errorf("the controller does not serve namespace %s: add it to --watch-namespace, or correct the reference", key.Namespace)
	}
	return progress.MissingInputf("Workspace %s does not exist, or does not share its outputs with this namespace: ask its owner to add %s to shareOutputs.namespaces, or correct the reference", key, namespace)
}
