package lifecycle

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/store"
)

const (
	handle      = "Reconcile"
	writeStatus = "status Workspace"
	patch       = "patch Workspace"
	deleteUsage = "delete ProviderConfigUsage"
)

var (
	errBroken   = errors.New("broken")
	errConflict = kerrors.NewConflict(corev1.Resource("things"), "app", errors.New("changed"))

	atNextPoll = reconcile.Result{RequeueAfter: testPoll}
	paused     = annotated(meta.AnnotationKeyReconciliationPaused, "true")
	orphaning  = policies(xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate, xpv2.ManagementActionLateInitialize)
)

func TestReconcile(t *testing.T) {
	stalled := progress.Stalled(xpv2.ReasonReconcileError, "broken")
	planning := progress.Reconciling(v1alpha1.ReasonPlanning, "Planning.")
	for why, c := range map[string]struct {
		object []option
		setup  func(*fixture)

		calls     []string
		events    []event.Reason
		requeue   reconcile.Result
		synced    xpv2.ConditionReason
		progress  progress.Progress // Its Message need only be a prefix.
		withdrawn bool              // An operation that was queued no longer is.
		gone      bool
	}{
		"a new object gets its finalizer before the Handler can create anything": {
			object: []option{finalizers()},
			calls:  []string{patch, handle, writeStatus}, requeue: atNextPoll, synced: xpv2.ReasonReconcileSuccess, progress: progress.Applied(),
		},
		"without the finalizer the Handler is not called": {
			object: []option{finalizers()}, setup: func(f *fixture) { f.writeErrors = map[string]error{patch: errBroken} },
			calls: []string{patch, writeStatus}, events: []event.Reason{eventCannotInit}, requeue: withBackoff,
			synced: xpv2.ReasonReconcileError, progress: progress.Stalled(xpv2.ReasonReconcileError, "cannot add the finalizer: broken"),
		},
		"the use of a ProviderConfig is recorded before the Handler is called": {
			object: []option{func(ws *v1alpha1.Workspace) {
				ws.SetProviderConfigReference(&xpv2.ProviderConfigReference{Kind: v1alpha1.ProviderConfigKind, Name: "default"})
			}},
			calls: []string{"create ProviderConfigUsage", handle, writeStatus}, requeue: atNextPoll, synced: xpv2.ReasonReconcileSuccess, progress: progress.Applied(),
		},
		"an annotation sets the poll interval": {
			object: []option{annotated(meta.AnnotationKeyPollInterval, "30s")},
			calls:  []string{handle, writeStatus}, requeue: reconcile.Result{RequeueAfter: 30 * time.Second}, synced: xpv2.ReasonReconcileSuccess, progress: progress.Applied(),
		},
		"an object that is not Ready is not done, whatever the Handler says": {
			setup: func(f *fixture) { f.notReady, f.result.Progress = true, progress.Applied() },
			calls: []string{handle, writeStatus}, requeue: atNextPoll, synced: xpv2.ReasonReconcileSuccess, progress: progress.Reconciling(v1alpha1.ReasonApplying, ""),
		},
		"a pause stops all work": {
			object: []option{paused},
			calls:  []string{writeStatus}, events: []event.Reason{eventPaused}, withdrawn: true,
			synced: xpv2.ReasonReconcilePaused, progress: progress.Reconciling(v1alpha1.ReasonPaused, "The object is paused."),
		},
		"a pause stops a deletion too": {
			object: []option{paused, deleted},
			calls:  []string{writeStatus}, events: []event.Reason{eventPaused}, withdrawn: true,
			synced: xpv2.ReasonReconcilePaused, progress: progress.Reconciling(v1alpha1.ReasonPaused, "The object is paused."),
		},
		"invalid policies wait for an edit": {
			object: []option{policies(xpv2.ManagementActionCreate)},
			calls:  []string{writeStatus}, events: []event.Reason{eventInvalidPolicies},
			synced: xpv2.ReasonReconcileError, progress: progress.Stalled(xpv2.ReasonReconcileError, "`spec.managementPolicies`"),
		},
		"an error is shown and retried": {
			setup: func(f *fixture) { f.err = errBroken },
			calls: []string{handle, writeStatus}, events: []event.Reason{eventCannotObserve}, requeue: withBackoff, synced: xpv2.ReasonReconcileError, progress: stalled,
		},
		"the progress that comes with an error is kept": {
			setup: func(f *fixture) { f.result.Progress, f.err = planning, errBroken },
			calls: []string{handle, writeStatus}, events: []event.Reason{eventCannotObserve}, requeue: withBackoff, synced: xpv2.ReasonReconcileError, progress: planning,
		},
		"a warning is shown and retried": {
			setup: func(f *fixture) { f.result.Warning = errBroken },
			calls: []string{handle, writeStatus}, events: []event.Reason{eventCannotObserve}, requeue: withBackoff, synced: xpv2.ReasonReconcileError, progress: stalled,
		},
		"an observed resource that does not exist waits for the next poll": {
			object: []option{policies(xpv2.ManagementActionObserve)}, setup: func(f *fixture) { f.notReady, f.result.Warning = true, errBroken },
			calls: []string{handle, writeStatus}, events: []event.Reason{eventCannotObserve}, requeue: atNextPoll, synced: xpv2.ReasonReconcileError, progress: stalled,
		},
		"a conflict in the store is retried soon, and not shown": {
			setup: func(f *fixture) { f.err = errors.Wrap(store.ErrConflict, "cannot commit") },
			calls: []string{handle}, requeue: reconcile.Result{RequeueAfter: ConflictPause},
		},
		"a conflict in the API server is retried, and not shown": {
			setup: func(f *fixture) { f.err = errors.WithStack(errConflict) },
			calls: []string{handle}, requeue: withBackoff,
		},
		"a conflicting status write is retried": {
			setup: func(f *fixture) { f.writeErrors = map[string]error{writeStatus: errConflict} },
			calls: []string{handle, writeStatus}, requeue: withBackoff,
		},
		"a deleted object stays until its resource is destroyed": {
			object: []option{deleted},
			calls:  []string{handle, writeStatus}, events: []event.Reason{eventDeleting}, requeue: withBackoff,
			synced: xpv2.ReasonReconcileSuccess, progress: progress.Reconciling(xpv2.ReasonDeleting, "Destroying."),
		},
		"a destroy that a Policy holds is polled, and not said to be requested": {
			object: []option{deleted}, setup: func(f *fixture) { f.result.Progress = progress.Stalled(v1alpha1.ReasonPolicyDenied, "Denied.") },
			calls: []string{handle, writeStatus}, requeue: reconcile.Result{RequeueAfter: testPoll},
			synced: xpv2.ReasonReconcileSuccess, progress: progress.Stalled(v1alpha1.ReasonPolicyDenied, "Denied."),
		},
		"an error keeps a deleted object, even with Destroyed": {
			object: []option{deleted}, setup: func(f *fixture) { f.result.Destroyed, f.err = true, errBroken },
			calls: []string{handle, writeStatus}, events: []event.Reason{eventCannotObserve}, requeue: withBackoff, synced: xpv2.ReasonReconcileError, progress: stalled,
		},
		"a destroyed object writes its last status, and goes": {
			object: []option{deleted}, setup: func(f *fixture) { f.result.Destroyed = true },
			calls: []string{handle, writeStatus, "Release(false)", deleteUsage, patch}, withdrawn: true, gone: true,
		},
		"a failure to write the last status does not keep the object": {
			object: []option{deleted}, setup: func(f *fixture) { f.result.Destroyed, f.writeErrors = true, map[string]error{writeStatus: errBroken} },
			calls: []string{handle, writeStatus, "Release(false)", deleteUsage, patch}, withdrawn: true, gone: true,
		},
		"an orphan goes without a destroy": {
			object: []option{deleted, orphaning},
			calls:  []string{"Release(false)", deleteUsage, patch}, withdrawn: true, gone: true,
		},
		"an orphan that cannot be released says why": {
			object: []option{deleted, orphaning}, setup: func(f *fixture) { f.releaseErr = errBroken },
			calls: []string{"Release(false)", writeStatus}, requeue: withBackoff, withdrawn: true,
			synced: xpv2.ReasonReconcileError, progress: progress.Reconciling(xpv2.ReasonDeleting, "broken"),
		},
		"an orphan whose record is leased says so, and backs off": {
			object: []option{deleted, orphaning}, setup: func(f *fixture) { f.releaseErr = store.ErrBusy },
			calls: []string{"Release(false)", writeStatus}, requeue: withBackoff, withdrawn: true,
			synced: xpv2.ReasonReconcileError, progress: progress.Reconciling(xpv2.ReasonDeleting, store.ErrBusy.Error()),
		},
		"deleting a CRD destroys nothing": {
			object: []option{deleted}, setup: func(f *fixture) { f.crdDeleted = true },
			calls: []string{"Release(true)", deleteUsage, patch}, withdrawn: true, gone: true,
		},
		"a destroy waits for other finalizers": {
			object: []option{deleted, finalizers(managed.FinalizerName, "example.org/backup")}, withdrawn: true,
		},
		"an orphan does not wait for other finalizers": {
			object: []option{deleted, orphaning, finalizers(managed.FinalizerName, "example.org/backup")},
			calls:  []string{"Release(false)", deleteUsage, patch}, withdrawn: true,
		},
		"a deleted object without the finalizer is left alone": {
			object: []option{deleted, finalizers("example.org/backup")},
		},
	} {
		t.Run(why, func(t *testing.T) {
			f := newFixture(t, c.object...)
			if c.setup != nil {
				c.setup(f)
			}
			f.scheduler().Submit(async.Operation{Run: func(context.Context) error { return nil }})

			equal(t, "the requeue", f.reconcile(), c.requeue)
			equal(t, "the calls", f.calls, c.calls)
			equal(t, "the events", f.events, c.events)
			equal(t, "whether the operation was withdrawn", f.scheduler().Status() != async.Queued, c.withdrawn)
			ws := f.workspace()
			equal(t, "whether the object has gone", ws == nil, c.gone)
			if ws == nil {
				return
			}
			equal(t, "the reason of Synced", ws.GetCondition(xpv2.TypeSynced).Reason, c.synced)
			shown := progress.Of(ws, ws.Generation)
			if c.progress.Message != "" && strings.HasPrefix(shown.Message, c.progress.Message) {
				shown.Message = c.progress.Message
			}
			equal(t, "the progress", shown, c.progress)
			if c.synced != "" {
				equal(t, "the observed generations", []int64{ws.Status.ObservedGeneration, ws.GetCondition(xpv2.TypeSynced).ObservedGeneration}, []int64{ws.Generation, ws.Generation})
			}
		})
	}
}

func TestAReconcileThatChangesNothingWritesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		object []option
		err    error
		calls  []string
	}{
		"healthy":  {calls: []string{handle}},
		"failing":  {err: errBroken, calls: []string{handle}},
		"deleting": {object: []option{deleted}, calls: []string{handle}},
		"paused":   {object: []option{paused}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, append(c.object, withConnectionSecret)...)
			f.result.ConnectionDetails, f.err = managed.ConnectionDetails{"password": []byte("p")}, c.err
			f.reconcile()
			// Times are stored in whole seconds, so a new one would otherwise look unchanged.
			ws := f.workspace()
			for i := range ws.Status.Conditions {
				ws.Status.Conditions[i].LastTransitionTime = metav1.Unix(1, 0)
			}
			expect.NoError(t, f.client.Status().Update(t.Context(), ws))

			f.reconcile()
			equal(t, "the calls", f.calls, c.calls)
		})
	}
}

func TestAHandlerThatTimesOutLeavesTimeToWriteStatus(t *testing.T) {
	f := newFixture(t)
	f.reconcile()
	if left := f.statusDeadline.Sub(f.workDeadline); f.workDeadline.IsZero() || left < 10*time.Second {
		t.Errorf("the Handler's deadline is %s, which leaves %s", f.workDeadline, left)
	}
}

func TestAReconcileRequestIsAcknowledgedOnce(t *testing.T) {
	f := newFixture(t, annotated(meta.AnnotationKeyReconcileRequestedAt, "token"))
	f.reconcile()
	equal(t, "the events", f.events, []event.Reason{eventRequestHandled})
	equal(t, "lastHandledReconcileAt", f.workspace().GetLastHandledReconcileAt(), "token")
	f.reconcile()
	equal(t, "the events of the next reconcile", f.events, nil)
}

func TestNothingIsDestroyedWhileTheCRDCannotBeRead(t *testing.T) {
	f := newFixture(t, deleted)
	f.crdErr = errBroken
	if _, err := f.tryReconcile(); !errors.Is(err, errBroken) {
		t.Errorf("got %v, want the CRD's error", err)
	}
	equal(t, "the calls", f.calls, nil)
}

func TestADestroyGoesOnIfTheCRDIsDeletedLater(t *testing.T) {
	f := newFixture(t, deleted)
	f.reconcile()
	f.crdDeleted = true
	f.reconcile()
	equal(t, "the calls", f.calls, []string{handle})
}

func TestDeletingACRDLeavesTheStoredPoliciesAlone(t *testing.T) {
	f := newFixture(t, deleted, finalizers(managed.FinalizerName, "example.org/backup"))
	f.crdDeleted = true
	f.reconcile()
	equal(t, "the finalizers", f.workspace().Finalizers, []string{"example.org/backup"})
	equal(t, "the policies", f.workspace().GetManagementPolicies(), xpv2.ManagementPolicies{xpv2.ManagementActionAll})
}

func TestAnObjectThatHasGoneIsForgotten(t *testing.T) {
	f := newFixture(t, finalizers())
	f.scheduler().Submit(async.Operation{Run: func(context.Context) error { return nil }})
	expect.NoError(t, f.client.Delete(t.Context(), f.workspace()))
	equal(t, "the requeue", f.reconcile(), reconcile.Result{})
	equal(t, "the calls", f.calls, []string{"Forget"})
	equal(t, "whether its operation is queued", f.scheduler().Status() == async.Queued, false)
}

func TestCrossplanesHistogramsCountEachObjectOnce(t *testing.T) {
	f := newFixture(t)
	wantCounts := func(when string, want map[string]uint64) {
		t.Helper()
		f.reconcile()
		f.reconcile()
		families, err := f.registry.Gather()
		expect.NoError(t, err)
		got := map[string]uint64{}
		for _, family := range families {
			if name, ok := strings.CutPrefix(family.GetName(), "crossplane_managed_resource_"); ok {
				for _, metric := range family.GetMetric() {
					equal(t, "the label of "+name, metric.GetLabel()[0].GetValue(), testGVK.String())
					got[name] += metric.GetHistogram().GetSampleCount()
				}
			}
		}
		equal(t, "the samples "+when, got, want)
	}

	f.err = store.ErrConflict
	wantCounts("before status is written", map[string]uint64{"first_time_to_reconcile_seconds": 1})
	f.err, f.notReady = nil, true
	wantCounts("before Ready", map[string]uint64{"first_time_to_reconcile_seconds": 1})
	f.notReady = false
	wantCounts("once Ready", map[string]uint64{"first_time_to_reconcile_seconds": 1, "first_time_to_readiness_seconds": 1})
	expect.NoError(t, f.client.Delete(t.Context(), f.workspace()))
	f.result.Destroyed = true
	wantCounts("once deleted", map[string]uint64{"first_time_to_reconcile_seconds": 1, "first_time_to_readiness_seconds": 1, "deletion_seconds": 1})
}

func TestEditKeepsUnwrittenStatusAndRefusesAStaleObject(t *testing.T) {
	f := newFixture(t)
	ws, stale := f.workspace(), f.workspace()
	ws.SetConditions(xpv2.Available())
	expect.NoError(t, Edit(t.Context(), f.client, ws, func() { meta.SetExternalName(ws, "first") }))
	equal(t, "Ready in memory", isReady(ws), true)
	equal(t, "the resource version", ws.ResourceVersion, f.workspace().ResourceVersion)

	if err := Edit(t.Context(), f.client, stale, func() { meta.SetExternalName(stale, "second") }); !kerrors.IsConflict(err) {
		t.Errorf("editing a stale object gave %v, want a conflict", err)
	}
	equal(t, "the external name", meta.GetExternalName(f.workspace()), "first")
}

func TestAReconcileThatAShutdownCutsOffShowsNoFailure(t *testing.T) {
	f := newFixture(t)
	f.err = errBroken
	ctx, stop := context.WithCancel(t.Context())
	stop()
	_, err := f.reconciler.Reconcile(ctx, reconcile.Request{NamespacedName: testName})
	equal(t, "the error is returned", errors.Is(err, errBroken), true)
	equal(t, "the events", f.events, nil)
	equal(t, "the reason of Synced", f.workspace().GetCondition(xpv2.TypeSynced).Reason, "")
}
