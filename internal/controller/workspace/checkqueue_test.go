package workspace

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor/hcp"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

func TestDriftChecksTakeTurnsInEachOrganization(t *testing.T) {
	var q checkQueue
	at, requeued := now(), map[string]bool{}
	join := func(workspace, id, organization string, begun bool) bool {
		check := queuedCheck{id: id, organization: organization, limit: 1, requeue: func() { requeued[workspace] = true }}
		return q.join(types.NamespacedName{Name: workspace}, check, begun, at)
	}
	expect.Equal(t, "the first", join("a", "1", "acme", false), true)
	expect.Equal(t, "the second", join("b", "1", "acme", false), false)
	expect.Equal(t, "the third", join("c", "1", "acme", false), false)
	expect.Equal(t, "one of another organization", join("d", "1", "other", false), true)
	expect.Equal(t, "one that began before a restart", join("e", "1", "other", true), true)

	expect.Equal(t, "the next check of the first Workspace", join("a", "2", "acme", false), false)
	expect.Equal(t, "the second and third are requeued", []bool{requeued["b"], requeued["c"]}, []bool{true, false})

	at = at.Add(longestTurn + time.Second)
	expect.Equal(t, "the third, once the second has taken too long", join("c", "1", "acme", false), true)
	expect.Equal(t, "the second still", join("b", "1", "acme", true), true)
	expect.Equal(t, "the fourth", join("a", "2", "acme", false), false)

	for _, name := range []string{"a", "b", "c", "d", "e"} {
		q.leave(types.NamespacedName{Name: name})
	}
	expect.Equal(t, "entries left", len(q.byWorkspace)+len(q.byOrganization), 0)
}

func TestRemoteDriftChecksAreRareUnlessAnIntervalIsSet(t *testing.T) {
	rs := resolver{executors: executor.Executors{v1alpha1.ExecutionHCP: &hcp.Executor{}}}
	for _, c := range []struct {
		execution string
		interval  v1alpha1.Duration
		want      time.Duration
	}{{"", "", 10 * time.Minute}, {"HCP", "", 24 * time.Hour}, {"HCP", "10m", 10 * time.Minute}} {
		ws := &v1alpha1.Workspace{}
		ws.Spec.ForProvider.Drift = &v1alpha1.Drift{Interval: c.interval}
		s := &scope{ws: ws, record: &workspaceRecord{}, inputs: &liveInputs{snapshot: &snapshot.Snapshot{Execution: c.execution}}, desired: desiredFromObject(ws)}
		expect.NoError(t, rs.chooseExecutor(t.Context(), s))
		expect.Equal(t, "interval of "+c.execution+" "+string(c.interval), s.desired.DriftInterval, c.want)
	}
}
