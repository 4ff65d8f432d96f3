package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

// A Page is one tab.
type Page struct {
	tb       testing.TB
	ctx      context.Context
	problems *problems
}

func newPage(parent context.Context, tb testing.TB) *Page {
	tb.Helper()
	p := &Page{tb: tb, problems: &problems{}}
	ctx, closeTab := chromedp.NewContext(parent, chromedp.WithListener(func(event any) {
		// After the test, a cleanup may stop a server while the page still waits for it.
		if tb.Context().Err() == nil {
			p.problems.notice(event)
		}
	}))
	p.ctx = ctx
	tb.Cleanup(func() {
		for _, problem := range p.problems.unexpected() {
			tb.Error(problem)
		}
		closeTab()
	})
	// The tab lives as long as the context of its first command, so that has no timeout.
	// Only one tab of a browser has the focus, unless each is told to act as if it had.
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	expect.NoError(tb, err)
	p.Resize(1280, 800)
	return p
}

// NewTab opens another tab of the same browser and profile.
func (p *Page) NewTab() *Page {
	p.tb.Helper()
	return newPage(p.ctx, p.tb)
}

// Tolerate keeps errors that match a regular expression from failing the test. Chromium
// logs one for each request that fails or is refused.
func (p *Page) Tolerate(pattern string) { p.problems.tolerate(pattern) }

// Go opens an address.
func (p *Page) Go(address string) {
	p.tb.Helper()
	current, _, _ := strings.Cut(Eval[string](p, `() => location.href`), "#")
	if document, _, found := strings.Cut(address, "#"); found && document == current {
		// No document is loaded, so Navigate would have nothing to wait for.
		Eval[bool](p, `address => { location.href = address; return true }`, address)
		return
	}
	run(p, chromedp.Navigate(address))
}

// Reload loads the document again.
func (p *Page) Reload() {
	p.tb.Helper()
	run(p, chromedp.Reload())
}

// Eval calls a JavaScript function in the page, waits for its promise if it returns one,
// and returns the result. Arguments and result travel as JSON.
func Eval[T any](p *Page, function string, args ...any) T {
	p.tb.Helper()
	encoded, err := json.Marshal(append([]any{}, args...))
	expect.NoError(p.tb, err)
	return run(p, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, encoded), chromedp.EvalAwaitPromise))
}

// Text returns the visible text of the elements that a CSS selector matches.
func (p *Page) Text(selector string) string {
	p.tb.Helper()
	return strings.Join(p.Texts(selector), "\n")
}

// Texts returns the text of each visible element that a CSS selector matches.
func (p *Page) Texts(selector string) []string {
	p.tb.Helper()
	return Eval[[]string](p, `selector => [...document.querySelectorAll(selector)]
		.filter(e => e.checkVisibility()).map(e => e.innerText ?? e.textContent)`, selector)
}

// WaitText waits until the Text of a selector contains each of phrases.
func (p *Page) WaitText(selector string, phrases ...string) {
	p.tb.Helper()
	p.Wait(fmt.Sprintf("%s to show %q", selector, phrases), func() bool {
		texts := p.Texts(selector)
		for _, phrase := range phrases {
			if !strings.Contains(strings.Join(texts, "\n"), phrase) {
				return false
			}
		}
		return len(texts) > 0
	})
}

// WaitGone waits until a selector matches nothing visible.
func (p *Page) WaitGone(selector string) {
	p.tb.Helper()
	p.Wait(selector+" to go", func() bool { return len(p.Texts(selector)) == 0 })
}

// Wait waits until done returns true. It gives up at once if the page has had an error,
// and then prints what the page shows.
func (p *Page) Wait(what string, done func() bool) {
	p.tb.Helper()
	deadline := time.Now().Add(timeout)
	for !done() {
		if time.Now().After(deadline) || len(p.problems.unexpected()) > 0 {
			p.tb.Fatalf("gave up waiting for %s; the page shows:\n%.4000s", what, p.Text("body"))
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func run[T any](p *Page, action chromedp.Action[T]) T {
	p.tb.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	expect.NoError(p.tb, err)
	return result
}
