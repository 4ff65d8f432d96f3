package pullrequest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/forge"
)

const (
	// A forge works out a pull request's files a moment after it shows the new commit. So a
	// list is read again until it has been the same for this long.
	filesSettle = 15 * time.Second

	// A poll reads lists of files for this long, and leaves the rest to the next one. So the
	// first comments of a busy repository do not wait for its oldest pull requests.
	filesBudget = 20 * time.Second

	// A forge that has not worked out a pull request after this long is taken to be failing.
	longestUnready = 5 * time.Minute
)

// A listing is what one poll has found out.
type listing struct {
	defaultBranch string

	// pullRequests has all that are open, and those that have an entry. missing has the numbers
	// of entries that the forge does not know.
	pullRequests map[int64]forge.PullRequest
	missing      map[int64]bool

	// files has those of the open pull requests into a branch that is followed, as far as they
	// could be read.
	files map[int64]changedFiles

	// err is the first failure to read one pull request, which does not hold up the others.
	err error

	// unready has the pull requests that the forge is still working out, and since when.
	unready map[int64]time.Time

	// recheck is how soon the forge is likely to say more, or zero.
	recheck time.Duration
}

func (l *listing) recheckIn(wait time.Duration) {
	l.recheck = min(wait, cmp.Or(l.recheck, wait))
}

// preparing reports whether the forge is about to say what an open pull request changes. To plan
// its commit before that would put a status on one that may not touch the module.
func (l *listing) preparing(pr forge.PullRequest, now time.Time) bool {
	since, unready := l.unready[pr.Number]
	return pr.HeadCommit == "" || unready && now.Sub(since) < filesSettle
}

// changedFiles are those of one commit against one base branch.
type changedFiles struct {
	forge.Files
	commit, base        string
	firstRead, lastRead time.Time
}

func (f changedFiles) settled() bool { return f.lastRead.Sub(f.firstRead) >= filesSettle }

// A query says what a poll is for.
type query struct {
	// branches are those that Workspaces follow. The default branch is "".
	branches map[string]bool

	// numbers are those of the Workspaces' entries.
	numbers map[int64]bool
}

// A poller reads a repository's pull requests, and remembers what cannot have changed.
type poller struct {
	forge   forge.Client
	files   map[int64]changedFiles
	merged  map[int64]forge.PullRequest
	unready map[int64]time.Time
}

// awaitForge notes that the forge is still working out a pull request, and returns for how long
// it has been. The next poll comes after as long again, so one that is stuck costs few requests.
func (p *poller) awaitForge(l *listing, number int64, now time.Time) time.Duration {
	l.unready[number] = cmp.Or(p.unready[number], now)
	waited := now.Sub(l.unready[number])
	l.recheckIn(max(waited, shortestInterval))
	return waited
}

func (p *poller) poll(ctx context.Context, q query, now time.Time) (*listing, error) {
	l := &listing{pullRequests: map[int64]forge.PullRequest{}, missing: map[int64]bool{}, files: map[int64]changedFiles{}, unready: map[int64]time.Time{}}
	open, err := p.forge.OpenPullRequests(ctx)
	if err == nil && q.branches[""] {
		l.defaultBranch, err = p.forge.DefaultBranch(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, pr := range open {
		// One that is merged while the list is made can be in it as closed, but not yet as merged.
		if pr.State == forge.Open {
			l.pullRequests[pr.Number] = pr
		}
	}
	if err := p.readUnlisted(ctx, l, q.numbers, now); err != nil {
		return nil, err
	}
	var wanted []forge.PullRequest
	for _, pr := range l.pullRequests {
		if pr.State == forge.Open && (q.branches[pr.BaseBranch] || q.branches[""] && pr.BaseBranch == l.defaultBranch) {
			wanted = append(wanted, pr)
		}
	}
	if err := p.readFiles(ctx, l, wanted, now); err != nil {
		return nil, err
	}
	p.unready = l.unready
	return l, nil
}

// readUnlisted asks what has become of the entries that are not among the open pull requests.
func (p *poller) readUnlisted(ctx context.Context, l *listing, numbers map[int64]bool, now time.Time) error {
	merged := map[int64]forge.PullRequest{}
	for number := range numbers {
		pr, known := p.merged[number]
		if !known {
			pr, known = l.pullRequests[number]
		}
		var err error
		if !known {
			pr, err = p.forge.PullRequest(ctx, number)
		}
		switch {
		case rateLimit(err) != nil:
			return err
		case errors.Is(err, forge.ErrNotFound):
			l.missing[number] = true
		case err != nil:
			l.err = cmp.Or(l.err, err)
		case pr.State == forge.Merged:
			// The commit may follow in a moment. Without it, the merge's run is still found.
			if !known && pr.MergeCommit == "" && p.awaitForge(l, number, now) < filesSettle {
				continue
			}
			l.pullRequests[number], merged[number] = pr, pr
		default:
			l.pullRequests[number] = pr
		}
	}
	p.merged = merged
	return nil
}

// readFiles reads the lists of files that it does not have yet, and then those that may not
// have been final. What it has read is kept even if it meets a rate limit.
func (p *poller) readFiles(ctx context.Context, l *listing, wanted []forge.PullRequest, now time.Time) error {
	slices.SortFunc(wanted, func(a, b forge.PullRequest) int { return cmp.Compare(b.Number, a.Number) })
	var unread, unsettled []forge.PullRequest
	for _, pr := range wanted {
		switch known, ok := p.files[pr.Number]; {
		case pr.HeadCommit == "":
			p.awaitForge(l, pr.Number, now)
		case !ok || known.commit != pr.HeadCommit || known.base != pr.BaseBranch:
			unread = append(unread, pr)
		default:
			l.files[pr.Number] = known
			if !known.settled() {
				unsettled = append(unsettled, pr)
			}
		}
	}
	p.files = l.files
	began := time.Now()
	for _, pr := range slices.Concat(unread, unsettled) {
		if time.Since(began) > filesBudget {
			l.recheckIn(shortestInterval)
			break
		}
		files, err := p.forge.ChangedFiles(ctx, pr.Number)
		switch {
		case rateLimit(err) != nil:
			return err
		case errors.Is(err, forge.ErrNotReady):
			if p.awaitForge(l, pr.Number, now) > longestUnready {
				l.err = cmp.Or(l.err, err)
			}
		case err != nil:
			l.err = cmp.Or(l.err, err)
		default:
			read := changedFiles{Files: files, commit: pr.HeadCommit, base: pr.BaseBranch, firstRead: now, lastRead: now}
			if earlier, ok := l.files[pr.Number]; ok && slices.Equal(earlier.Paths, files.Paths) {
				read.firstRead = earlier.firstRead
			}
			l.files[pr.Number] = read
			if !read.settled() {
				l.recheckIn(filesSettle)
			}
		}
	}
	return nil
}
