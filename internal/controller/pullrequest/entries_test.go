package pullrequest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/forge"
)

var appRules = rules{branch: "main", covers: func(path string) bool { return strings.HasPrefix(path, "app/") }}

// listingOf has open pull requests that change the module of appRules, numbered from 1.
func listingOf(count int) *listing {
	l := &listing{pullRequests: map[int64]forge.PullRequest{}, missing: map[int64]bool{}, files: map[int64]changedFiles{}}
	for number := int64(1); number <= int64(count); number++ {
		l.pullRequests[number] = forge.PullRequest{Number: number, State: forge.Open, BaseBranch: "main", HeadCommit: "new", URL: "https://git.example.com/pull"}
		l.files[number] = changedFiles{Files: forge.Files{Paths: []string{"README.md", "app/main.tf"}}}
	}
	return l
}

func TestSelectEntries(t *testing.T) {
	type change func(*listing)
	pullRequest := func(edit func(*forge.PullRequest)) change {
		return func(l *listing) {
			pr := l.pullRequests[1]
			edit(&pr)
			l.pullRequests[1] = pr
		}
	}
	files := func(f forge.Files) change { return func(l *listing) { l.files[1] = changedFiles{Files: f} } }
	unreadyFor := func(waited time.Duration) change {
		return func(l *listing) { l.files, l.unready = nil, map[int64]time.Time{1: time.Now().Add(-waited)} }
	}
	// Each case gives the entry's state and revision if it was not listed before, and if it was.
	for name, c := range map[string]struct {
		change           change
		unlisted, listed string
	}{
		"it changes the module":              {func(*listing) {}, "Open new", "Open new"},
		"it changes other files":             {files(forge.Files{Paths: []string{"dns/main.tf"}}), "", ""},
		"it changes no file any more":        {files(forge.Files{}), "", ""},
		"its files are about to be known":    {unreadyFor(time.Second), "", "Open old"},
		"its files are long overdue":         {unreadyFor(time.Minute), "", "Open new"},
		"it may change any file":             {files(forge.Files{Truncated: true}), "Open new", "Open new"},
		"its files could not be read":        {func(l *listing) { clear(l.files) }, "", "Open new"},
		"it could not be read":               {func(l *listing) { clear(l.pullRequests) }, "", "Open old"},
		"it was deleted":                     {func(l *listing) { clear(l.pullRequests); l.missing[1] = true }, "", ""},
		"its commit is not known yet":        {pullRequest(func(pr *forge.PullRequest) { pr.HeadCommit = "" }), "", "Open old"},
		"it is for another branch":           {pullRequest(func(pr *forge.PullRequest) { pr.BaseBranch = "release" }), "", ""},
		"it comes from a fork":               {pullRequest(func(pr *forge.PullRequest) { pr.Fork = true }), "Skipped new", "Skipped new"},
		"it is closed":                       {pullRequest(func(pr *forge.PullRequest) { pr.State = forge.Closed }), "", ""},
		"it is merged with an unseen commit": {pullRequest(func(pr *forge.PullRequest) { pr.State = forge.Merged }), "", "Merged new"},
		"it is merged into another branch":   {pullRequest(func(pr *forge.PullRequest) { pr.State, pr.BaseBranch = forge.Merged, "release" }), "", ""},
		"another repository's was merged":    {pullRequest(func(pr *forge.PullRequest) { pr.State, pr.URL = forge.Merged, "https://example.com" }), "", ""},
	} {
		l := listingOf(1)
		earlier := v1alpha1.PullRequest{Number: 1, State: v1alpha1.PullRequestOpen, Revision: "old", URL: l.pullRequests[1].URL}
		c.change(l)
		after := func(current ...v1alpha1.PullRequest) (text string) {
			for _, entry := range selectEntries(current, l, appRules, time.Now()).entries {
				text += entry.State + " " + entry.Revision
			}
			return text
		}
		expect.Equal(t, name+", and was not listed", after(), c.unlisted)
		expect.Equal(t, name+", and was listed", after(earlier), c.listed)
	}
}

func TestNewForksDoNotDisplaceOtherPullRequests(t *testing.T) {
	const forks = 50
	l := listingOf(maxOpen + forks)
	for number, pr := range l.pullRequests {
		pr.Fork = number > maxOpen
		l.pullRequests[number] = pr
	}
	for _, allowForks := range []bool{false, true} {
		r := appRules
		r.allowForks = allowForks
		s, counts := selectEntries(nil, l, r, time.Now()), map[string]int{}
		for _, entry := range s.entries {
			counts[fmt.Sprintf("%s, fork %t", entry.State, entry.Fork)]++
		}
		expect.Equal(t, "the entries", counts, map[string]int{"Open, fork false": maxOpen, "Skipped, fork true": maxSkipped})
		expect.Equal(t, "those left out", s.unlisted, forks-maxSkipped)
	}
}

func TestForksAreSkippedWhileTheForgeIsDown(t *testing.T) {
	ws := &v1alpha1.Workspace{}
	ws.Spec.ForProvider.PullRequests, ws.Spec.ForProvider.Source.Git = &v1alpha1.PullRequests{}, &v1alpha1.GitSource{}
	planned := []v1alpha1.PullRequest{{Number: 2, State: v1alpha1.PullRequestOpen, Fork: true}, {Number: 1, State: v1alpha1.PullRequestOpen}}
	now := withoutWorker(ws, shown{entries: planned}, failing(v1alpha1.ReasonForgeUnavailable, "")).entries
	expect.Equal(t, "the states", []string{now[0].State, now[1].State}, []string{v1alpha1.PullRequestSkipped, v1alpha1.PullRequestOpen})
}

func TestATitleIsSafeToPrint(t *testing.T) {
	expect.Equal(t, "the title", entryOf(forge.PullRequest{Title: "a\x1b[2J\r\nb\u202ec"}).Title, "a [2J b c")
}
