package lifecycle

import (
	"testing"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

func TestACallbacksReplyIsUsedOnlyIfNothingNewerIsKnown(t *testing.T) {
	for why, c := range map[string]struct {
		informed, reconciled string // The versions that they have seen.
		replaced, used       bool
	}{
		"the informer is behind":         {informed: "9", reconciled: "8", used: true},
		"the informer has caught up":     {informed: "10", reconciled: "10", used: true},
		"the informer has an edit":       {informed: "11", reconciled: "8"},
		"a reconcile has seen an edit":   {informed: "9", reconciled: "11"},
		"the object has left the cache":  {reconciled: "8"},
		"another object has the name":    {informed: "9", reconciled: "8", replaced: true},
		"the versions cannot be ordered": {informed: "a", reconciled: "8"},
	} {
		t.Run(why, func(t *testing.T) {
			f := newFixture(t)
			at := func(version string) *v1alpha1.Workspace {
				ws := f.workspace()
				ws.ResourceVersion = version
				return ws
			}
			if c.informed != "" {
				f.informed = at(c.informed)
			}
			if c.replaced {
				f.informed.UID = "other"
			}
			reply := at("10")
			f.reconciler.remember(at(c.reconciled), false)
			f.reconciler.keepReply(reply)

			first, err := f.reconciler.read(t.Context(), testName)
			expect.NoError(t, err)
			expect.Equal(t, "the reply is used", first == reply, c.used)
			second, err := f.reconciler.read(t.Context(), testName)
			expect.NoError(t, err)
			expect.Equal(t, "the reply is used twice", second == reply, false)
		})
	}
}
