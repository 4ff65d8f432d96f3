package pullrequest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/forge"
	"github.com/terraplane/provider-terraplane/internal/message"
)

// Each state has a bound of its own, so that strangers' forks cannot take the place of the
// pull requests that are planned.
const (
	maxOpen    = 20
	maxSkipped = 10
	maxMerged  = 10

	maxTitle  = 200
	maxAuthor = 100
	maxURL    = 1 << 10
)

const forkMessage = "It comes from a fork, and a plan would run its author's code. To have it planned, push its commits to a branch of this repository, or set pullRequests.allowForks."

var tooManyMessage = fmt.Sprintf("The Workspace plans only its %d newest pull requests. This one is planned when some of those are closed.", maxOpen)

// rules say which pull requests a Workspace plans. They come from its spec and from the code
// that is merged, and never from a pull request.
type rules struct {
	branch     string
	allowForks bool

	// covers reports whether a file matters to the module. It is nil while that is not known.
	covers func(path string) bool
}

// A selection is what a Workspace's status should list.
type selection struct {
	// entries have the highest number first.
	entries []v1alpha1.PullRequest

	// unlisted counts the pull requests for which there is no room.
	unlisted int
}

// selectEntries returns the entries that follow from a listing. One that the listing says
// nothing of stays as it is.
func selectEntries(current []v1alpha1.PullRequest, l *listing, r rules, now time.Time) selection {
	var open, others []v1alpha1.PullRequest
	for _, entry := range current {
		pr, known := l.pullRequests[entry.Number]
		switch {
		case l.missing[entry.Number], known && !sameRepository(entry, pr):
		case entry.State == v1alpha1.PullRequestMerged:
			others = append(others, entry)
		case !known, pr.State == forge.Open && l.preparing(pr, now):
			open = append(open, entry)
		case pr.State == forge.Merged && pr.BaseBranch == r.branch:
			merged := entryOf(pr)
			merged.State, merged.Revision = v1alpha1.PullRequestMerged, cmp.Or(pr.HeadCommit, entry.Revision)
			merged.MergeRevision, merged.MergedAt = pr.MergeCommit, &metav1.Time{Time: now.Truncate(time.Second)}
			others = append(others, merged)
		}
	}
	for _, pr := range l.pullRequests {
		if pr.State != forge.Open || l.preparing(pr, now) || pr.BaseBranch != r.branch || lists(others, pr.Number) {
			continue
		}
		if entry, touches := openEntry(pr, entryFor(current, pr.Number), l, r); touches {
			open = append(open, entry)
		}
	}
	s := withinBounds(open, r.allowForks)
	s.entries = newestFirst(append(s.entries, others...))
	return s
}

// openEntry returns the entry of an open pull request, and whether it touches the module. earlier
// is its entry in status, or nil.
func openEntry(pr forge.PullRequest, earlier *v1alpha1.PullRequest, l *listing, r rules) (entry v1alpha1.PullRequest, touches bool) {
	entry, touches = entryOf(pr), earlier != nil
	files, known := l.files[pr.Number]
	if files.Truncated {
		touches = true
	} else if known && r.covers != nil {
		touches = slices.ContainsFunc(files.Paths, r.covers)
	}
	// In the middle of a merge Gitea still calls a pull request open, but lists no files, and
	// its branch may be gone. That must not cost the commit its reviewed plan.
	if earlier != nil && earlier.Revision == entry.Revision {
		touches = touches || known && !files.settled()
		entry.Fork = entry.Fork && earlier.Fork
	}
	return entry, touches
}

// sameRepository is false for an entry that is left from another source.git.url.
func sameRepository(entry v1alpha1.PullRequest, pr forge.PullRequest) bool {
	return entry.URL == entryOf(pr).URL
}

// withinBounds says which open pull requests are planned: the newest, with forks last.
func withinBounds(open []v1alpha1.PullRequest, allowForks bool) (s selection) {
	open = newestFirst(open)
	var planned, skipped int
	for _, forks := range []bool{false, true} {
		for _, entry := range open {
			switch {
			case entry.Fork != forks:
				continue
			case entry.Fork && !allowForks:
				entry.State, entry.Message = v1alpha1.PullRequestSkipped, forkMessage
				skipped++
			case planned == maxOpen:
				entry.State, entry.Message = v1alpha1.PullRequestSkipped, tooManyMessage
				skipped++
			default:
				entry.State, entry.Message = v1alpha1.PullRequestOpen, ""
				planned++
			}
			if entry.State == v1alpha1.PullRequestOpen || skipped <= maxSkipped {
				s.entries = append(s.entries, entry)
			}
		}
	}
	s.unlisted = len(open) - len(s.entries)
	return s
}

// skipForks applies the one rule that needs no answer from the forge.
func skipForks(entries []v1alpha1.PullRequest, allowForks bool) []v1alpha1.PullRequest {
	entries = slices.Clone(entries)
	for i := range entries {
		if e := &entries[i]; e.Fork && !allowForks && e.State == v1alpha1.PullRequestOpen {
			e.State, e.Message = v1alpha1.PullRequestSkipped, forkMessage
		}
	}
	return entries
}

func entryOf(pr forge.PullRequest) v1alpha1.PullRequest {
	entry := v1alpha1.PullRequest{
		Number: pr.Number, Title: oneLine(pr.Title, maxTitle), Author: oneLine(pr.Author, maxAuthor), Fork: pr.Fork, Ref: pr.HeadRef, Revision: pr.HeadCommit,
	}
	if len(pr.URL) <= maxURL {
		entry.URL = pr.URL
	}
	return entry
}

// oneLine makes a stranger's text safe to print: it has no line ends, no escape sequences and
// no characters that reorder text.
func oneLine(text string, limit int) string {
	visible := strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
	return message.Truncate(strings.Join(strings.Fields(visible), " "), limit)
}

func newestFirst(entries []v1alpha1.PullRequest) []v1alpha1.PullRequest {
	return slices.SortedFunc(slices.Values(entries), func(a, b v1alpha1.PullRequest) int { return cmp.Compare(b.Number, a.Number) })
}

func entryFor(entries []v1alpha1.PullRequest, number int64) *v1alpha1.PullRequest {
	for i := range entries {
		if entries[i].Number == number {
			return &entries[i]
		}
	}
	return nil
}

func lists(entries []v1alpha1.PullRequest, number int64) bool {
	return entryFor(entries, number) != nil
}
