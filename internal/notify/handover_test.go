package notify

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

func TestAnIncidentIsHandedOverWithItsObject(t *testing.T) {
	// A step is a change to the object (>a moves it, ok applies its plan, rm deletes it), or
	// the name of a shard that scans. The object begins in a, with a plan that waits.
	for why, c := range map[string]struct{ steps, want string }{
		"a move sends nothing":                  {"a >b a b a b", "a:began"},
		"the new shard ends the incident":       {"a >b b a b ok a b a", "a:began b:ended"},
		"it ends before the new shard looks":    {"a >b ok a b b a b", "a:began b:ended"},
		"the old shard is down":                 {"a >b b ok b b a b", "a:began b:ended"},
		"the new shard never starts":            {"a >b a a rm a", "a:began a:ended"},
		"it is deleted in the new shard":        {"a >b b rm b a b", "a:began b:ended"},
		"it returns before the old shard looks": {"a >b b >a a b a ok a b a", "a:began a:ended"},
		"it goes back and forth":                {"a >b b a >a a b >b b a b ok a b", "a:began b:ended"},
		"it passes through a shard":             {"a >b b >c c b ok c a b c", "a:began c:ended"},
	} {
		t.Run(why, func(t *testing.T) {
			outboxes, owner, now := map[string]Outbox{}, "a", waiting("p1")
			var sent []string
			for _, step := range slices.Concat(strings.Fields(c.steps), strings.Fields("a b c a b c")) {
				switch {
				case step == "ok":
					now = applied("p1")
				case step == "rm":
					owner = ""
				case step[0] == '>':
					owner = step[1:]
				case step == "b" && strings.Contains(why, "never starts"):
				default:
					scan, others := scanOf(), Shards{Moved: map[types.UID]bool{"app": owner != ""}}
					if owner == step {
						scan = scanOf(workspace("app", now))
					}
					for name, o := range outboxes {
						if name != step {
							others.Outboxes = append(others.Outboxes, o)
						}
					}
					next := restarted(t, outboxes[step].AfterAmong(others, scan, slack))
					for _, m := range next.Pending {
						sent = append(sent, step+map[bool]string{false: ":began", true: ":ended"}[m.Resolved])
					}
					next.Pending = nil
					outboxes[step] = next
				}
			}
			expect.Equal(t, "the messages", strings.Join(sent, " "), c.want)
			for name, o := range outboxes {
				expect.Equal(t, "what "+name+" has taken over", len(o.TakenOver), 0)
				expect.Equal(t, name+" has an incident", len(o.Open) > 0, name == owner && !strings.Contains(c.want, "ended"))
			}
		})
	}
}
