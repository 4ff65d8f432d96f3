package workspace

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/executor"
	"github.com/terraplane/provider-terraplane/internal/run"
	"github.com/terraplane/provider-terraplane/internal/store"
)

// prepareRemote adds what work that outlasts this task needs: to the job, and to
// the parts that are stored before it starts.
func (t *task) prepareRemote(l run.Ledger, parts store.Parts) {
	job := t.job
	job.MayChange = t.desired.Inputs != "" && t.desired.MayApply(l) && !t.desired.Deleting
	job.Report = executor.Report{SiteID: l.Site.ID, SiteURL: l.Site.URL}
	if r := l.Find(t.work.ID); r != nil {
		job.Report.Run = r.Remote
	} else if l.Run.Active() {
		job.Run, job.Report.Run = *l.Run, l.Run.Remote
	}
	if l.Attempt != nil {
		job.Stop = l.Attempt.Stop
	}
	if t.work.Action == run.DoPlan {
		parts[planningPart] = job.Snapshot.Encode()
	}
	// Whatever is made there can be removed, with the newest token that was seen.
	if applied := t.stored.applied; applied == nil {
		parts[appliedPart] = job.Snapshot.Encode()
	} else {
		parts[appliedPart] = applied.WithAccess(t.in.snapshot).Encode()
	}
}

func (t *task) reported(l run.Ledger) run.Ledger {
	if !t.desired.Remote {
		return l
	}
	return l.Reported(t.job.Run.ID, t.job.Report.Run, t.job.Report.SiteID, t.job.Report.SiteURL)
}

// parked returns the ledger for remote work that goes on, as it also does when
// only our look at it was interrupted.
func (t *task) parked(ctx context.Context, l run.Ledger, err error) (run.Ledger, bool) {
	wait := &executor.Wait{}
	if !t.desired.Remote || !errors.As(err, &wait) && ctx.Err() == nil {
		return l, false
	}
	return l.Parked(now().Add(max(wait.After, time.Millisecond)), wait.ForPerson), true
}

// unfinished returns the ledger after a plan or an apply that returned an error.
func (t *task) unfinished(ctx context.Context, l run.Ledger, err error) (run.Ledger, error) {
	if parked, ok := t.parked(ctx, l, err); ok {
		return parked, nil
	}
	return l.Fail(t.failure(ctx, err), t.desired, now()), err
}

func (t *task) tendSite(ctx context.Context, l run.Ledger) (run.Ledger, error) {
	remote, _ := t.executor.(executor.Remote)
	var found run.Sync
	var err error
	if t.work.Action == run.DoRemove {
		if err = remote.Remove(ctx, t.job); err == nil {
			return l.Removed(), nil
		}
	} else if found, err = remote.Sync(ctx, t.job); err == nil {
		return t.reported(l).Synced(found, t.desired, now()), nil
	}
	if parked, ok := t.parked(ctx, t.reported(l), err); ok {
		return parked, nil
	}
	return l.SiteFailed(t.failure(ctx, err).Message, t.desired, now()), err
}
