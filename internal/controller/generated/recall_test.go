package generated

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const testPoll = 10 * time.Minute

var testStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func seededUIDs(n int) []types.UID {
	random, uids := rand.New(rand.NewPCG(1, 2)), make([]types.UID, n)
	for i := range uids {
		uids[i] = types.UID(fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()))
	}
	return uids
}

func TestTurnsAreSpreadOverThePoll(t *testing.T) {
	const objects = 2000
	var byMinute [10]int
	for _, uid := range seededUIDs(objects) {
		wait := nextTurn(uid, testPoll, testStart).Sub(testStart)
		if wait <= 0 || wait > testPoll {
			t.Fatalf("%s waits %s, want no longer than the poll", uid, wait)
		}
		byMinute[(wait-1)/time.Minute]++
	}
	for _, turns := range byMinute {
		if turns > objects/len(byMinute)*5/4 {
			t.Fatalf("the turns in each minute are %v, want them even", byMinute)
		}
	}
}

func TestRestartsStarveNoCheck(t *testing.T) {
	for name, c := range map[string]struct{ up, down, within time.Duration }{
		"every minute":                  {up: time.Minute, within: testPoll},
		"with gaps, in step with polls": {up: 55 * time.Second, down: 5 * time.Second, within: 100 * testPoll},
	} {
		for _, uid := range seededUIDs(200) {
			start := testStart
			for nextTurn(uid, testPoll, start).Sub(start) > c.up {
				if start = start.Add(c.up + c.down); start.Sub(testStart) >= c.within {
					t.Fatalf("restarted %s, %s has no check in %s", name, uid, c.within)
				}
			}
		}
	}
}
