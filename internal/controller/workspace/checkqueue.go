package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

const (
	defaultConcurrentChecks = 2

	// A check stops counting after longestTurn. Otherwise a few that wait for an agent, or
	// whose Workspaces are paused, would stop all the checks of their organization.
	longestTurn = 10 * time.Minute
)

// A checkQueue lets only a few drift checks run at once in one organization of HCP Terraform,
// where they would otherwise take the places of runs that people wait for. It is not stored:
// after a restart, each check joins it again at its Workspace's first reconcile.
type checkQueue struct {
	mu             sync.Mutex
	byWorkspace    map[types.NamespacedName]*queuedCheck
	byOrganization map[string][]*queuedCheck // Oldest first.
}

type queuedCheck struct {
	id, organization string
	limit            int
	requeue          func()

	// admitted is zero while the check waits.
	admitted time.Time
}

// admitCheck follows decide, and decides again if the work is a check that has to wait.
func (q *checkQueue) admitCheck(ctx context.Context, s *scope) error {
	name, l := client.ObjectKeyFromObject(s.ws), &s.decision.Ledger
	if l.Check == nil || !s.desired.Remote {
		q.leave(name)
		return nil
	}
	if s.working() {
		return nil
	}
	plan := run.Work{Action: run.DoPlan, ID: l.Check.ID}
	begun, from := l.Attempt != nil && l.Attempt.Work == plan, s.snapshotFor(plan)
	if !begun && s.decision.Work != plan || from == nil || from.HCP == nil {
		q.leave(name)
		return nil
	}
	check := queuedCheck{
		id: plan.ID, organization: from.HCP.Address + " " + strings.ToLower(from.HCP.Organization),
		limit: cmp.Or(from.HCP.Access.ConcurrentChecks, defaultConcurrentChecks), requeue: s.scheduler.Requeue,
	}
	if q.join(name, check, begun, now()) {
		return nil
	}
	s.scheduler.RequeueAfter(longestTurn)
	s.desired.CheckWaits = true
	return decide(ctx, s)
}

// join puts a check in the queue unless it is there, and reports whether it may run. One that
// has begun always may.
func (q *checkQueue) join(name types.NamespacedName, check queuedCheck, begun bool, now time.Time) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	queued := q.byWorkspace[name]
	if queued == nil || queued.id != check.id || queued.organization != check.organization {
		q.remove(name, now)
		if q.byWorkspace == nil {
			q.byWorkspace, q.byOrganization = map[types.NamespacedName]*queuedCheck{}, map[string][]*queuedCheck{}
		}
		queued = &check
		q.byWorkspace[name], q.byOrganization[check.organization] = queued, append(q.byOrganization[check.organization], queued)
	}
	queued.limit = check.limit
	if begun && queued.admitted.IsZero() {
		queued.admitted = now
	}
	q.admitNext(check.organization, now)
	return !queued.admitted.IsZero()
}

// leave takes a Workspace's check out of the queue, if it is there.
func (q *checkQueue) leave(name types.NamespacedName) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(name, now())
}

func (q *checkQueue) remove(name types.NamespacedName, now time.Time) {
	check := q.byWorkspace[name]
	if check == nil {
		return
	}
	delete(q.byWorkspace, name)
	rest := slices.DeleteFunc(q.byOrganization[check.organization], func(other *queuedCheck) bool { return other == check })
	if len(rest) == 0 {
		delete(q.byOrganization, check.organization)
		return
	}
	q.byOrganization[check.organization] = rest
	q.admitNext(check.organization, now)
}

func (q *checkQueue) admitNext(organization string, now time.Time) {
	running := 0
	for _, check := range q.byOrganization[organization] {
		if now.Sub(check.admitted) < longestTurn {
			running++
		}
	}
	for _, check := range q.byOrganization[organization] {
		if !check.admitted.IsZero() {
			continue
		}
		if running >= check.limit {
			return
		}
		check.admitted = now
		running++
		check.requeue()
	}
}
