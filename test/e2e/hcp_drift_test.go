package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hashicorp/go-tfe"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraplane/provider-terraplane/test/harness"
	"github.com/terraplane/provider-terraplane/test/hcpfake"
)

func hcpChecksDriftInTurns(t *testing.T, e hcpEnv) {
	const concurrency = 3
	e.srv = hcpfake.New(t, hcpfake.Options{Concurrency: concurrency}) // Other tests' checks must not take turns with these.
	var members []hcpEnv
	var objects []harness.Object
	for i := range concurrency + 1 {
		member := e.named(fmt.Sprint(e.name, "-", i))
		members, objects = append(members, member), append(objects, member.put())
	}
	var holds []*hcpfake.Hold
	for i, member := range members {
		e.WaitReady(objects[i])
		holds = append(holds, member.remote.HoldRun(tfe.RunPlanning))
		e.Patch(objects[i], "spec: {forProvider: {drift: {interval: 3s}}}")
	}
	var checking, waiting []int
	e.Eventually("each check to run or to wait", func() bool {
		checking, waiting = nil, nil
		for i, hold := range holds {
			if hold.Reached() {
				checking = append(checking, i)
			} else if e.Get(objects[i]).Condition("Drifted").Reason == "CheckWaiting" {
				waiting = append(waiting, i)
			}
		}
		return len(checking) >= 2 && len(checking)+len(waiting) == len(holds)
	})
	for _, i := range checking {
		if check := members[i].remote.Runs()[1]; !check.PlanOnly || members[i].settings().Locked {
			t.Errorf("a check can be applied, or has the lock: %+v", check)
		}
	}
	if len(checking) != 2 {
		t.Fatalf("%d checks run at once, want 2", len(checking))
	}

	// A check that waits keeps neither a setting nor a change of its Workspace waiting.
	changed, next := waiting[0], waiting[1]
	e.WaitCondition(objects[next], "Drifted", metav1.ConditionUnknown, "other drift checks")
	holds[changed].Release()
	e.Patch(objects[changed], "spec: {forProvider: {hcp: {description: Ours}}}")
	e.Eventually("the description", func() bool { return members[changed].settings().Description == "Ours" })
	e.Patch(objects[changed], "spec: {forProvider: {vars: {size: 2}, drift: {interval: 1h}}}")
	e.waitOutput(objects[changed], "size", `"2"`)
	if slices.ContainsFunc(members[changed].remote.Runs(), func(r hcpfake.Run) bool { return r.PlanOnly }) || holds[next].Reached() {
		t.Error("a third check has begun")
	}

	// A deletion ends a check, and gives its turn away.
	e.Delete(objects[checking[0]])
	holds[next].Wait(t)
	for i, hold := range holds {
		hold.Release()
		if i != checking[0] {
			e.Patch(objects[i], "spec: {forProvider: {drift: {interval: 1h}}}")
		}
	}
	e.WaitCondition(objects[next], "Drifted", metav1.ConditionFalse)
	e.WaitGone(objects[checking[0]])
}
