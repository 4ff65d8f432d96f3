package pullrequest

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/forge"
	"github.com/terraplane/provider-terraplane/internal/forge/forgetest"
)

func newGitLab(t *testing.T) (*forgetest.Forge, forge.Repository, forge.Client) {
	t.Helper()
	fake := forgetest.NewGitLab(t)
	repository, err := forge.Locate(v1alpha1.ForgeGitLab, fake.GitURL, "")
	expect.NoError(t, err)
	client, err := forge.New(repository, fake.Secret())
	expect.NoError(t, err)
	return fake, repository, client
}

func TestAPollWaitsForTheForgeAndThenRemembersFiles(t *testing.T) {
	fake, _, client := newGitLab(t)
	p, start := poller{forge: client}, time.Now()
	pollAt := func(elapsed time.Duration) *listing {
		l, err := p.poll(t.Context(), query{branches: map[string]bool{forgetest.DefaultBranch: true}}, start.Add(elapsed))
		expect.NoError(t, err)
		return l
	}
	number := fake.Open(forgetest.PullRequest{Preparing: true})
	for _, c := range []struct{ elapsed, recheck time.Duration }{{0, time.Second}, {8 * time.Second, 8 * time.Second}} {
		l := pollAt(c.elapsed)
		expect.NoError(t, l.err)
		expect.Equal(t, "the wait for a forge that is not ready", l.recheck, c.recheck)
	}
	expect.Equal(t, "a forge that stays so is failing", pollAt(time.Hour).err != nil, true)

	fake.Push(number, forgetest.RandomCommit(), "app/main.tf")
	expect.Equal(t, "the wait after a new commit", pollAt(2*time.Hour).recheck, filesSettle)
	expect.Equal(t, "the wait once its files are final", pollAt(2*time.Hour+filesSettle).recheck, 0)
	before := len(fake.Requests())
	expect.Equal(t, "the files", pollAt(3 * time.Hour).files[number].Paths, []string{"app/main.tf"})
	expect.Equal(t, "the requests of an idle poll", len(fake.Requests())-before, 1)

	fake.FailNext(http.StatusBadGateway)
	_, err := p.poll(t.Context(), query{}, start)
	expect.Equal(t, "the reason of an outage", failingWith(err).Reason, v1alpha1.ReasonForgeUnavailable)
}

// A scriptedForge has one pull request, and gives the answers that a test has set.
type scriptedForge struct {
	forge.Client
	listed, read forge.PullRequest
	files        forge.Files
}

func (f *scriptedForge) OpenPullRequests(context.Context) ([]forge.PullRequest, error) {
	return []forge.PullRequest{f.listed}, nil
}

func (f *scriptedForge) PullRequest(context.Context, int64) (forge.PullRequest, error) {
	return f.read, nil
}

func (f *scriptedForge) ChangedFiles(context.Context, int64) (forge.Files, error) {
	return f.files, nil
}

func TestAnEntryOutlastsAMergeThatIsSeenHalfway(t *testing.T) {
	open := forge.PullRequest{Number: 1, State: forge.Open, BaseBranch: appRules.branch, HeadCommit: forgetest.RandomCommit()}
	closed, merged, branchless := open, open, open
	closed.State, branchless.Fork = forge.Closed, true
	merged.State, merged.MergeCommit = forge.Merged, forgetest.RandomCommit()
	all, firstPage := forge.Files{Paths: []string{"README.md", "app/main.tf"}}, forge.Files{Paths: []string{"README.md"}}

	// Each case gives the entry's state after each of two more polls.
	for name, c := range map[string]struct {
		polls [2]scriptedForge
		want  [2]string
	}{
		"it has no files, and is then merged":   {[2]scriptedForge{{listed: open}, {listed: merged, read: merged}}, [2]string{"Open", "Merged"}},
		"it loses a page of files":              {[2]scriptedForge{{listed: open, files: firstPage}, {listed: merged, read: merged}}, [2]string{"Open", "Merged"}},
		"it loses its branch":                   {[2]scriptedForge{{listed: branchless, files: all}, {listed: merged, read: merged}}, [2]string{"Open", "Merged"}},
		"it is listed as closed, and is merged": {[2]scriptedForge{{listed: closed, read: merged}, {listed: closed}}, [2]string{"Merged", "Merged"}},
		"it has no files for good":              {[2]scriptedForge{{listed: open}, {listed: open}}, [2]string{"Open", ""}},
	} {
		var p poller
		var entries []v1alpha1.PullRequest
		now := time.Now()
		stateAfter := func(answers scriptedForge) (state string) {
			p.forge, now = &answers, now.Add(filesSettle)
			l, err := p.poll(t.Context(), query{branches: map[string]bool{appRules.branch: true}, numbers: map[int64]bool{1: true}}, now)
			expect.NoError(t, err)
			entries = selectEntries(entries, l, appRules, now).entries
			for _, entry := range entries {
				state += entry.State
			}
			return state
		}
		expect.Equal(t, "before the merge", stateAfter(scriptedForge{listed: open, files: all}), "Open")
		expect.Equal(t, name, [2]string{stateAfter(c.polls[0]), stateAfter(c.polls[1])}, c.want)
	}
}
