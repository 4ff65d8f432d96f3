package pullrequest

import (
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/forge"
	"github.com/terraplane/provider-terraplane/internal/forge/forgetest"
)

// A publishing is one pull request on a fake forge, whose plans are all queued.
type publishing struct {
	t          *testing.T
	fake       *forgetest.Forge
	repository forge.Repository
	client     forge.Client
	number     int64
}

func newPublishing(t *testing.T) publishing {
	p := publishing{t: t}
	p.fake, p.repository, p.client = newGitLab(t)
	p.number = p.fake.Open(forgetest.PullRequest{})
	return p
}

func (p publishing) newPublisher() *publisher {
	return &publisher{forge: p.client, repository: p.repository, count: func(metrics.ForgeOperation, error) {}, published: map[int64]*publication{}}
}

// groups has a Workspace named app in each namespace, with the credentials that tokens gives it.
func (p publishing) groups(cluster types.UID, tokens map[string]byte) groups {
	var all []subscription
	for namespace, token := range tokens {
		all = append(all, subscription{name: types.NamespacedName{Namespace: namespace, Name: "app"}, repository: p.repository, client: p.client, group: p.key(token)})
	}
	return newGroups(string(cluster), all)
}

func (p publishing) key(token byte) groupKey {
	return groupKey{repository: p.repository, credentials: [32]byte{token}}
}

func (p publishing) publish(by *publisher, all groups, token byte, now time.Time) (retryAt time.Time) {
	pr, err := p.client.PullRequest(p.t.Context(), p.number)
	expect.NoError(p.t, err)
	return p.publishAs(pr, by, all, token, now)
}

func (p publishing) publishAs(pr forge.PullRequest, by *publisher, all groups, token byte, now time.Time) (retryAt time.Time) {
	var members []*member
	for _, s := range all.members[p.key(token)] {
		m := &member{subscription: s, ws: &v1alpha1.Workspace{}, selection: withinBounds([]v1alpha1.PullRequest{entryOf(pr)}, false)}
		m.ws.Status.AtProvider.PullRequests = m.entries
		members = append(members, m)
	}
	return by.publish(p.t.Context(), all, members, &listing{pullRequests: map[int64]forge.PullRequest{p.number: pr}}, now)
}

// shown returns the namespaces that each comment shows.
func (p publishing) shown() (all []string) {
	for _, c := range p.fake.Comments(p.number) {
		var namespaces string
		for _, namespace := range []string{"a", "b"} {
			if strings.Contains(c.Body, "`"+namespace+"/app`") {
				namespaces += namespace
			}
		}
		all = append(all, namespaces)
	}
	return all
}

func TestNamespacesShareACommentOnlyWithTheSameCredentials(t *testing.T) {
	p := newPublishing(t)
	first, apart, together := p.newPublisher(), p.groups("prod", map[string]byte{"a": 1, "b": 2}), p.groups("prod", map[string]byte{"a": 1, "b": 1})
	p.publish(first, apart, 1, time.Now())
	p.publish(p.newPublisher(), apart, 2, time.Now())
	expect.Equal(t, "with two tokens", p.shown(), []string{"a", "b"})

	p.publish(first, together, 1, time.Now())
	expect.Equal(t, "with one token", p.shown(), []string{"ab", ""})

	p.publish(first, apart, 1, time.Now())
	p.publish(p.newPublisher(), apart, 2, time.Now())
	expect.Equal(t, "with two tokens again", p.shown(), []string{"a", "b"})

	p.publish(p.newPublisher(), p.groups("staging", map[string]byte{"a": 1}), 1, time.Now())
	expect.Equal(t, "with another cluster", p.shown(), []string{"a", "b", "a"})
}

func TestAFailedWriteIsRetriedAndNoStatusStaysPending(t *testing.T) {
	p := newPublishing(t)
	by, all, now := p.newPublisher(), p.groups("prod", map[string]byte{"a": 1}), time.Now()
	pr, err := p.client.PullRequest(t.Context(), p.number)
	expect.NoError(t, err)
	state := func() string { return p.fake.Statuses(pr.HeadCommit)["terraplane/a/app"].State }

	p.fake.FailNext(http.StatusBadGateway, http.StatusConflict)
	retryAt := p.publishAs(pr, by, all, 1, now)
	expect.Equal(t, "the pause", retryAt.Sub(now), shortestRetry)
	p.publish(by, all, 1, now)
	expect.Equal(t, "the comments during the pause", p.shown(), nil)
	expect.Equal(t, "another retry is due", p.publish(by, all, 1, retryAt).IsZero(), true)
	expect.Equal(t, "the comments", p.shown(), []string{"a"})
	expect.Equal(t, "the status", state(), "pending")

	p.fake.Close(p.number)
	p.publish(by, all, 1, retryAt)
	expect.Equal(t, "the status of a closed pull request", state(), "failure")
	expect.Equal(t, "it is finished", by.finished(p.number), true)
}

func TestHowLongAMergeIsFollowed(t *testing.T) {
	merged := time.Now()
	entry := v1alpha1.PullRequest{MergedAt: &metav1.Time{Time: merged}}
	for name, c := range map[string]struct {
		run  *v1alpha1.Run
		wait time.Duration
	}{
		"no run":                   {nil, mergedWait},
		"a failed run":             {&v1alpha1.Run{Phase: "Failed"}, mergedWait},
		"a waiting run":            {&v1alpha1.Run{Phase: "AwaitingApproval"}, mergedWaitForActiveRun},
		"a run with no comparison": {&v1alpha1.Run{Phase: "Succeeded"}, comparisonWait},
	} {
		expect.Equal(t, name+" is given up early", settled(entry, c.run, merged.Add(c.wait)), false)
		expect.Equal(t, name+" is given up", settled(entry, c.run, merged.Add(c.wait+time.Second)), true)
	}
}

func TestOnlyADeletedWorkspaceAbandonsItsStatus(t *testing.T) {
	for want, moved := range map[string]bool{"pending": true, "failure": false} {
		p := newPublishing(t)
		by := p.newPublisher()
		p.publish(by, p.groups("prod", map[string]byte{"a": 1}), 1, time.Now())

		without := p.groups("prod", nil)
		without.moved = map[types.NamespacedName]bool{{Namespace: "a", Name: "app"}: moved}
		p.publish(by, without, 1, time.Now())
		pr, err := p.client.PullRequest(t.Context(), p.number)
		expect.NoError(t, err)
		expect.Equal(t, "the status", p.fake.Statuses(pr.HeadCommit)["terraplane/a/app"].State, want)
	}
}
