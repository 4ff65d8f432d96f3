package lifecycle

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

const testPoll = 10 * time.Minute

var (
	testName = types.NamespacedName{Namespace: "team", Name: "app"}
	testGVK  = v1alpha1.GroupVersion.WithKind(v1alpha1.WorkspaceKind)
)

// A fixture is a reconciler of one Workspace on a fake client. It is also that
// reconciler's Handler and event recorder.
type fixture struct {
	t          *testing.T
	reconciler *reconciler[*v1alpha1.Workspace]
	client     client.Client // Its writes are not recorded.
	registry   *prometheus.Registry

	// informed is the informer's copy of the Workspace, if it has one.
	informed *v1alpha1.Workspace

	// What the Handler and the API server answer.
	result      Result
	err         error
	releaseErr  error
	notReady    bool
	crdDeleted  bool
	crdErr      error
	writeErrors map[string]error // By entry of calls.

	// calls lists the last reconcile's writes and calls of the Handler, in order.
	calls  []string
	events []event.Reason

	// workDeadline is the deadline of the Handler's context, and statusDeadline that
	// of the status write.
	workDeadline, statusDeadline time.Time
}

// An option changes the Workspace that a fixture starts with.
type option func(*v1alpha1.Workspace)

func deleted(ws *v1alpha1.Workspace) { ws.DeletionTimestamp = ptr.To(metav1.Now()) }

func finalizers(names ...string) option {
	return func(ws *v1alpha1.Workspace) { ws.Finalizers = names }
}

func policies(actions ...xpv2.ManagementAction) option {
	return func(ws *v1alpha1.Workspace) { ws.SetManagementPolicies(actions) }
}

func annotated(key, value string) option {
	return func(ws *v1alpha1.Workspace) { meta.AddAnnotations(ws, map[string]string{key: value}) }
}

func newFixture(t *testing.T, options ...option) *fixture {
	t.Helper()
	ws := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{
		Namespace: testName.Namespace, Name: testName.Name, UID: "uid", Generation: 3,
		CreationTimestamp: metav1.Now(), Finalizers: []string{managed.FinalizerName},
	}}
	ws.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionAll})
	for _, change := range options {
		change(ws)
	}
	scheme := runtime.NewScheme()
	expect.NoError(t, corev1.AddToScheme(scheme))
	expect.NoError(t, v1alpha1.AddToScheme(scheme))
	server := fake.NewClientBuilder().WithScheme(scheme).WithObjects(ws).WithStatusSubresource(ws).Build()

	f := &fixture{t: t, client: server, registry: prometheus.NewRegistry()}
	live := interceptor.NewClient(server, f.recordWrites())
	rt := &Runtime{Live: live, Pool: async.NewPool(async.Options{Slots: async.Slots{Runs: 1, Changes: 1, Short: 1}}), Queues: &Queues{}, Poll: testPoll}
	rt.Inputs = &inputs.Resolver{Client: live, Watcher: inputs.NewWatcher(rt.Queues.Wake)}
	rt.Metrics = metrics.New(f.registry, rt.Pool.Load)
	f.reconciler = &reconciler[*v1alpha1.Workspace]{
		controller: &Controller{Runtime: rt, Events: f, Cached: live, kind: testGVK.GroupKind().String(), callbacks: &async.APICallbacks{}},
		gvk:        testGVK,
		newObject:  func() *v1alpha1.Workspace { return &v1alpha1.Workspace{} },
		handler:    f,

		fromInformer: func(context.Context, types.NamespacedName, ...client.GetOption) (*v1alpha1.Workspace, bool) {
			return f.informed, f.informed != nil
		},
		crdIsTerminating: func(context.Context) (bool, error) { return f.crdDeleted, f.crdErr },
	}
	return f
}

func (f *fixture) recordWrites() interceptor.Funcs {
	write := func(verb string, obj client.Object, send func() error) error {
		gvk, err := f.client.GroupVersionKindFor(obj)
		expect.NoError(f.t, err)
		call := verb + " " + gvk.Kind
		f.calls = append(f.calls, call)
		if err := f.writeErrors[call]; err != nil {
			return err
		}
		defer obj.GetObjectKind().SetGroupVersionKind(gvk) // The real client keeps it, and the fake one does not.
		return send()
	}
	return interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.CreateOption) error {
			return write("create", obj, func() error { return c.Create(ctx, obj, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.UpdateOption) error {
			return write("update", obj, func() error { return c.Update(ctx, obj, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return write("patch", obj, func() error { return c.Patch(ctx, obj, patch, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, opts ...client.DeleteOption) error {
			return write("delete", obj, func() error { return c.Delete(ctx, obj, opts...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, name string, obj client.Object, opts ...client.SubResourceUpdateOption) error {
			f.statusDeadline, _ = ctx.Deadline()
			return write(name, obj, func() error { return c.SubResource(name).Update(ctx, obj, opts...) })
		},
	}
}

func (f *fixture) Reconcile(ctx context.Context, ws *v1alpha1.Workspace) (Result, error) {
	f.calls = append(f.calls, "Reconcile")
	f.workDeadline, _ = ctx.Deadline()
	switch {
	case meta.WasDeleted(ws):
		ws.SetConditions(xpv2.Deleting().WithMessage("Destroying."))
	case f.notReady:
		ws.SetConditions(xpv2.Creating())
	default:
		ws.SetConditions(xpv2.Available())
	}
	return f.result, f.err
}

func (f *fixture) Release(_ context.Context, _ *v1alpha1.Workspace, crdDeleted bool) error {
	f.calls = append(f.calls, fmt.Sprintf("Release(%t)", crdDeleted))
	return f.releaseErr
}

func (f *fixture) Forget(types.NamespacedName) { f.calls = append(f.calls, "Forget") }

func (f *fixture) Event(_ runtime.Object, e event.Event) { f.events = append(f.events, e.Reason) }

func (f *fixture) WithAnnotations(...string) event.Recorder { return f }

func (f *fixture) tryReconcile() (reconcile.Result, error) {
	f.calls, f.events = nil, nil
	return f.reconciler.Reconcile(f.t.Context(), reconcile.Request{NamespacedName: testName})
}

// reconcile returns when the object is requeued.
func (f *fixture) reconcile() reconcile.Result {
	f.t.Helper()
	result, err := f.tryReconcile()
	expect.NoError(f.t, err)
	equal(f.t, "the priority", result.Priority, ptr.To(ordinaryPriority))
	result.Priority = nil
	return result
}

// workspace returns the stored Workspace, or nil if it has gone.
func (f *fixture) workspace() *v1alpha1.Workspace {
	f.t.Helper()
	ws := &v1alpha1.Workspace{}
	err := f.client.Get(f.t.Context(), testName, ws)
	if kerrors.IsNotFound(err) {
		return nil
	}
	expect.NoError(f.t, err)
	return ws
}

func (f *fixture) scheduler() Scheduler {
	return f.reconciler.controller.SchedulerFor(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: testName.Namespace, Name: testName.Name}})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
