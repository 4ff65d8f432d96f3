//go:build review

package review

import (
	"slices"
	"strings"
	"testing"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/test/gitea"
)

// Nothing polls here, so the shard learns of the pull request through the first deployment's receiver.
func TestEachShardCommentsOnAPullRequest(t *testing.T) {
	t.Parallel()
	repo := newGiteaProject(t, gitea.Files{"network/main.tf": "", "app/main.tf": ""})
	e := newPullEnv(t)
	e.NewShard("--shard=blue").Start()
	repo.AddWebhook(t, e.receiverURL, webhookSecret)
	e.putToken(repo.newToken(t))
	pullRequests := "pullRequests: {forge: Gitea, secretRef: {name: forge}, interval: 1h, " + e.config("{execution: Job}") + "}"
	const toBlue = "metadata: {labels: {" + shard.Label + ": blue}}"
	network, app := e.workspace("network", repo.CloneURL, pullRequests), e.Patch(e.workspace("app", repo.CloneURL, pullRequests), toBlue)
	e.WaitCondition(e.WaitReady(network), "PullRequests", "True")
	e.WaitCondition(e.WaitReady(app), "PullRequests", "True")

	endless, _ := endlessPlan(t)
	pr, commit := propose(t, repo.Repository, "change", gitea.Files{"network/main.tf": endless, "app/main.tf": dataResource("app", "new")})
	// shows reports whether some comment has all of the phrases.
	shows := func(phrases ...string) bool {
		return slices.ContainsFunc(pr.Comments(t), func(c gitea.Comment) bool {
			return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(c.Body, phrase) })
		})
	}
	e.Eventually("a comment from each shard", func() bool { return shows("/app`", oneAdded) && shows("/network`") })
	expect.Equal(t, "one comment has both", shows("/app`", "/network`"), false)
	e.waitPlan(network, commit, "Planning")

	e.Patch(network, toBlue)
	e.Eventually("the Workspace to change comments", func() bool { return shows("/app`", "/network`") && shows("in another comment") })
	expect.Equal(t, "the comments", len(pr.Comments(t)), 2)
	expect.Equal(t, "the status of the plan that moved", repo.Statuses(t, commit)[e.statusName("network")].State, "pending")
}
