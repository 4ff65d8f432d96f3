package pullrequest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async/pacing"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/forge"
	"github.com/terraplane/provider-terraplane/internal/forge/comment"
)

// maxFailures is how often a pull request's last comment may fail before its entries go without it.
const maxFailures = 8

// A publisher writes the comments and commit statuses of one worker.
type publisher struct {
	forge       forge.Client
	repository  forge.Repository
	plans       planReader
	clusterName string
	count       func(metrics.ForgeOperation, error)

	published map[int64]*publication

	// limited is the rate limit that has ended the last call of publish, or nil.
	limited error
}

// A publication is what this process has told one pull request.
type publication struct {
	pr forge.PullRequest

	// scope is that of its comment, or empty if it has none. searched has the scopes whose
	// comments have been looked for.
	scope    string
	searched map[string]bool

	// digest stands for what the comment says, so that plans are read only when that changes.
	digest [sha256.Size]byte

	statuses map[types.NamespacedName]sentStatus

	// runs has those that succeeded after the merge. One Workspace's may leave its history
	// while another Workspace still waits for an approval.
	runs map[types.NamespacedName]*v1alpha1.Run

	commentErr error
	statusErrs map[types.NamespacedName]error
	failures   int

	// After a failure nothing is sent before retryAt, unless there is news: a digest other
	// than failedFor.
	retryAt   time.Time
	failedFor [sha256.Size]byte

	// owed is true while the comment is out of date, and can still be corrected.
	owed bool

	// finished is true once a pull request that is not open has had its last comment.
	finished bool
}

// A row is what there is to say of one Workspace.
type row struct {
	*member
	entry v1alpha1.PullRequest
	plan  *v1alpha1.Run
	run   *v1alpha1.Run
}

// A report is what there is to say to one pull request.
type report struct {
	pr   forge.PullRequest
	rows []row

	// members are all those of the worker, and groups those of the controller.
	members []*member
	groups  groups
}

// publish brings pull requests up to date. It returns when to try again, or the zero time.
func (p *publisher) publish(ctx context.Context, all groups, members []*member, l *listing, now time.Time) (retryAt time.Time) {
	listed := map[int64]bool{}
	for _, m := range members {
		for _, entry := range m.ws.Status.AtProvider.PullRequests {
			listed[entry.Number] = true
		}
	}
	p.track(listed, l)
	p.limited = nil
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(p.published))) {
		pub := p.published[number]
		if _, known := l.pullRequests[number]; listed[number] && !known {
			continue
		}
		if !pub.finished {
			pub.owed = pub.owed || p.limited != nil
			r := report{pr: pub.pr, rows: pub.rows(members), members: members, groups: all}
			if p.limited == nil && (!now.Before(pub.retryAt) || pub.failedFor != r.digest(pub.scope)) {
				p.update(ctx, pub, r, now)
			}
		}
		if !listed[number] && !pub.owed {
			delete(p.published, number)
		} else if !pub.finished {
			retryAt = earliest(retryAt, pub.retryAt)
		}
	}
	return retryAt
}

// track gives each listed pull request a publication, and each publication the latest news.
func (p *publisher) track(listed map[int64]bool, l *listing) {
	for number, pr := range l.pullRequests {
		if listed[number] && p.published[number] == nil {
			p.published[number] = &publication{searched: map[string]bool{}, statuses: map[types.NamespacedName]sentStatus{}, runs: map[types.NamespacedName]*v1alpha1.Run{}}
		}
		if pub := p.published[number]; pub != nil {
			pub.pr, pub.finished = pr, pub.finished && pr.State == pub.pr.State
		}
	}
	maps.DeleteFunc(p.published, func(number int64, _ *publication) bool { return l.missing[number] })
}

func (pub *publication) rows(members []*member) (rows []row) {
	for _, m := range members {
		at, entries := &m.ws.Status.AtProvider, m.entries
		if pub.pr.State == forge.Closed {
			entries = at.PullRequests
		}
		entry := entryFor(entries, pub.pr.Number)
		if entry == nil || !sameRepository(*entry, pub.pr) {
			continue
		}
		r := row{member: m, entry: *entry, plan: planOf(at, *entry)}
		if entry.State == v1alpha1.PullRequestMerged {
			r.run = cmp.Or(runAfter(at, *entry), pub.runs[m.name])
			if succeeded(r.run) {
				pub.runs[m.name] = r.run.DeepCopy()
			}
		}
		rows = append(rows, r)
	}
	return rows
}

// update tells one pull request. The statuses come before the comment, so that a comment which
// is up to date shows a later process that they are too.
func (p *publisher) update(ctx context.Context, pub *publication, r report, now time.Time) {
	text, err := p.draftComment(ctx, pub, r)
	statusErr := p.setStatuses(ctx, pub, r)
	if text != "" && rateLimit(statusErr) == nil {
		err = p.setComment(ctx, r.pr.Number, pub.scope, text)
	}
	for _, err := range []error{err, statusErr} {
		if rateLimit(err) != nil {
			p.limited, pub.owed = err, true
			return
		}
	}
	if err == nil {
		pub.digest = r.digest(pub.scope)
	}
	pub.commentErr, pub.retryAt = err, time.Time{}
	if err != nil || statusErr != nil {
		pub.failures++
		pub.retryAt, pub.failedFor = now.Add(pacing.Backoff(pub.failures, shortestRetry, longestRetry)), r.digest(pub.scope)
	} else {
		pub.failures = 0
	}
	pub.owed = err != nil && !refused(err) && pub.failures < maxFailures
	pub.finished = !pub.owed && r.final(now)
}

// final reports whether there will be nothing more to say. After a merge that goes for all
// Workspaces at once, because the comment is written from their entries.
func (r report) final(now time.Time) bool {
	if r.pr.State != forge.Merged {
		return r.pr.State == forge.Closed
	}
	return !slices.ContainsFunc(r.rows, func(x row) bool { return !settled(x.entry, x.run, now) }) ||
		slices.ContainsFunc(r.rows, func(x row) bool { return displaced(x.entry, x.entries) })
}

// servedElsewhere reports whether a Workspace still follows the repository, but not through
// this worker. That is so when it has new credentials, or has moved to another shard.
func (p *publisher) servedElsewhere(r report, name types.NamespacedName) bool {
	return r.groups.moved[name] ||
		r.groups.subscriptions[name].repository == p.repository && !slices.ContainsFunc(r.members, func(m *member) bool { return m.name == name })
}

// owes reports whether a pull request has yet to be told of a change.
func (p *publisher) owes(number int64) bool {
	pub := p.published[number]
	return pub != nil && pub.owed
}

func (p *publisher) finished(number int64) bool {
	pub := p.published[number]
	return pub != nil && pub.finished
}

// problemOf returns why one of a Workspace's pull requests is not up to date, or nil.
func (p *publisher) problemOf(m *member) error {
	for _, entry := range m.ws.Status.AtProvider.PullRequests {
		if pub := p.published[entry.Number]; pub != nil {
			if err := cmp.Or(pub.commentErr, pub.statusErrs[m.name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x row) forComment() comment.Workspace {
	return comment.Workspace{Namespace: x.name.Namespace, Name: x.name.Name, Skipped: x.entry.Message, Plan: x.plan, Run: x.run}
}
