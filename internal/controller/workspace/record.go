package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
)

var errRecordTaken = errors.New("two Workspaces cannot share a state")

// A workspaceRecord is a Workspace's record in the store, with its small parts decoded.
type workspaceRecord struct {
	*store.Record

	// busy is true if an operation held the record's lease when it was loaded.
	busy bool

	ledger   run.Ledger
	source   storedSource
	push     wsrecord.Push
	versions wsrecord.Versions

	// snapshots lacks Live, which is not stored.
	snapshots run.Snapshots
}

// A storedSource is the module that was last fetched. It is stored as SourcePart, so
// later releases must be able to read it.
type storedSource struct {
	// Spec is the digest of the source that was asked for.
	Spec   string          `json:"spec"`
	Module snapshot.Module `json:"module"`
}

// records loads and removes Workspaces' records.
type records struct {
	store  *store.Store
	client client.Client
}

// recordName is the name that a Workspace's state is kept under. That is the external
// name, but status wins over the annotation, so that editing the annotation cannot lose
// the state.
func recordName(ws *v1alpha1.Workspace) string {
	if record := ws.Status.AtProvider.Record; record != nil {
		return record.Name
	}
	return cmp.Or(meta.GetExternalName(ws), ws.Name)
}

func recordKey(ws *v1alpha1.Workspace) store.Key { return wsrecord.Key(ws.Namespace, recordName(ws)) }

func (r records) load(ctx context.Context, key store.Key) (*workspaceRecord, error) {
	stored, err := r.store.Load(ctx, key)
	if err != nil {
		return nil, err
	}
	return decodeRecord(ctx, stored)
}

func decodeRecord(ctx context.Context, stored *store.Record) (_ *workspaceRecord, err error) {
	record := &workspaceRecord{Record: stored, busy: stored.Busy()}
	if record.ledger, err = wsrecord.Ledger(ctx, stored); err != nil {
		return nil, err
	}
	all := &record.snapshots
	for part, into := range map[string]**snapshot.Snapshot{
		wsrecord.DetachedPart: &all.Detached, wsrecord.PlanningPart: &all.Planning, wsrecord.PlannedPart: &all.Planned, wsrecord.AppliedPart: &all.Applied,
	} {
		data, err := stored.Get(ctx, part)
		if err == nil {
			*into, err = snapshot.Decode(data)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := stored.GetJSON(ctx, wsrecord.SourcePart, &record.source); err != nil {
		return nil, err
	}
	if err := stored.GetJSON(ctx, wsrecord.VersionsPart, &record.versions); err != nil {
		return nil, err
	}
	return record, stored.GetJSON(ctx, wsrecord.PushPart, &record.push)
}

// loadForOperation loads a record that is free, and that no other Workspace has taken
// since the operation was submitted.
func (r records) loadForOperation(ctx context.Context, o owner, key store.Key) (*workspaceRecord, error) {
	record, err := r.load(ctx, key)
	if err != nil {
		return nil, err
	}
	if record.busy || record.Owner().UID != o.uid && record.ledger.Salt != "" {
		return nil, store.ErrBusy
	}
	record.Claim(store.Owner{Name: o.Name, UID: o.uid})
	return record, nil
}

// claim loads a Workspace's record, unless another Workspace that still exists has it.
func (r records) claim(ctx context.Context, s *scope) (err error) {
	ws, name := s.ws, recordName(s.ws)
	if s.record, err = r.loadCurrent(ctx, s); err != nil {
		return err
	}
	if cmp.Or(meta.GetExternalName(ws), name) != name && !meta.WasDeleted(ws) {
		return r.rename(ctx, s)
	}
	previous := s.record.Owner()
	if previous.UID != "" && previous.UID != ws.UID {
		other := &v1alpha1.Workspace{}
		if err := r.client.Get(ctx, client.ObjectKey{Namespace: ws.Namespace, Name: previous.Name}, other); client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "cannot read Workspace %s", previous.Name)
		}
		if other.UID == previous.UID {
			return errors.Wrapf(errRecordTaken, "Workspace %s has the external name %q: give this one another in the annotation %s", previous.Name, name, meta.AnnotationKeyExternalName)
		}
	}
	s.record.Claim(store.Owner{Name: ws.Name, UID: ws.UID})
	if previous.UID != ws.UID && s.record.ledger.Salt != "" && !s.record.busy {
		return r.adopt(ctx, s.record)
	}
	return nil
}

// rename follows a new external name, if nothing was applied under the old one.
func (r records) rename(ctx context.Context, s *scope) error {
	if l := s.record.ledger; l.MayHaveResources || l.RemoteWorkspace != nil || l.Detached != nil || s.record.busy {
		return errors.Errorf("the external name holds the state, and cannot change: set the annotation %s back to %q", meta.AnnotationKeyExternalName, s.record.Key().Name)
	}
	if err := r.remove(ctx, s.record); err != nil {
		return err
	}
	s.ws.Status.AtProvider = v1alpha1.WorkspaceObservation{}
	s.updateCache(func(c *cachedState) { *c = cachedState{} })
	return r.claim(ctx, s)
}

// adopt stores the new owner of a record that was orphaned or restored.
func (r records) adopt(ctx context.Context, record *workspaceRecord) error {
	for _, digest := range record.archives() {
		if err := r.store.Reshare(ctx, record.Key(), digest); err != nil {
			return err
		}
	}
	return record.Commit(ctx, nil)
}

// removeIfEmpty removes the record of a deleted Workspace, unless it holds something
// that a later Workspace could adopt.
func (r records) removeIfEmpty(ctx context.Context, s *scope) error {
	if s.record.ledger.MayHaveResources || s.record.ledger.RemoteWorkspace != nil || s.record.Has(wsrecord.PushPart) {
		return nil
	}
	// Remove the annotation first. With the annotation and no record, startLedger would
	// report a lost state.
	if err := lifecycle.Edit(ctx, r.client, s.ws, func() { meta.RemoveAnnotations(s.ws, meta.AnnotationKeyExternalCreateSucceeded) }); err != nil {
		return err
	}
	return r.remove(ctx, s.record)
}

func (r records) remove(ctx context.Context, record *workspaceRecord) error {
	if err := record.Delete(ctx); err != nil {
		return err
	}
	// Release the modules only after the delete. If the delete loses a race, the record
	// still needs them.
	return r.store.Unshare(ctx, record.Key())
}

func encode[T run.Ledger | storedSource](v T) []byte {
	data, _ := json.Marshal(v) //nolint:errchkjson // Strings, numbers and times of this century.
	return data
}

// ledgerParts returns the parts to write for a ledger: the ledger itself, and nil for
// each part that it no longer needs.
func ledgerParts(l run.Ledger) store.Parts {
	parts := store.Parts{wsrecord.LedgerPart: encode(l)}
	if !l.Run.Active() {
		parts[wsrecord.PlanPart], parts[wsrecord.PlanFilesPart], parts[wsrecord.PlannedPart], parts[wsrecord.PlanTextPart] = nil, nil, nil, nil
		parts[wsrecord.PlanJSONPart] = nil
	}
	if l.Attempt == nil {
		parts[wsrecord.PlanningPart] = nil
	}
	if !l.Edit.Active() {
		parts[wsrecord.EditPart] = nil
	}
	if l.Detached == nil {
		parts[wsrecord.DetachedPart] = nil
	}
	return parts
}

// snapshotsWith returns the record's snapshots beside that of the live inputs.
func (r *workspaceRecord) snapshotsWith(live *snapshot.Snapshot) run.Snapshots {
	all := r.snapshots
	all.Live = live
	return all
}

// appliedParts returns the parts that replace the applied snapshot, or nil if it is
// unchanged.
func (r *workspaceRecord) appliedParts(applied *snapshot.Snapshot) store.Parts {
	if stored := r.snapshots.Applied; applied == stored || stored != nil && bytes.Equal(applied.Encode(), stored.Encode()) {
		return nil
	}
	return store.Parts{wsrecord.AppliedPart: applied.Encode()}
}

// upgradedParts adds SecretRefs to an applied snapshot from the first release, which did
// not store them. They are copied from the live inputs, and so only while those are
// still the applied ones.
func (r *workspaceRecord) upgradedParts(live *snapshot.Snapshot) store.Parts {
	stored := r.snapshots.Applied
	if stored == nil || stored.SecretRefs != nil || stored.FullDigest() != live.FullDigest() {
		return nil
	}
	upgraded := *stored
	upgraded.SecretRefs, upgraded.Origins = live.SecretRefs, live.Origins
	return r.appliedParts(&upgraded)
}

// archives lists the shared content that a record refers to.
func (r *workspaceRecord) archives() []string {
	var digests []string
	for _, s := range []*snapshot.Snapshot{{Module: r.source.Module}, r.snapshots.Detached, r.snapshots.Planning, r.snapshots.Planned, r.snapshots.Applied} {
		if s != nil {
			digests = append(digests, s.Archives()...)
		}
	}
	return digests
}

func outputsIn(ctx context.Context, record *store.Record) (executor.Outputs, error) {
	var outputs executor.Outputs
	err := record.GetJSON(ctx, wsrecord.OutputsPart, &outputs)
	return outputs, err
}
