//go:build review

package review

import (
	"net/url"
	"testing"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/test/browser"
)

func TestAClickFollowsAnElementThatMoves(t *testing.T) {
	t.Parallel()
	page := browser.Start(t)
	page.Go("data:text/html," + url.PathEscape(`<!doctype html><body><button>Approve</button><script>
		const clicked = [];
		document.onclick = event => clicked.push(event.target.tagName);
		addEventListener("pointerdown", () => document.body.prepend(document.createElement("hr"), "A row"), {once: true});
	</script>`))
	page.Click("button", "Approve")
	expect.Equal(t, "what was clicked", browser.Eval[[]string](page, `() => clicked`), []string{"BUTTON"})
}
