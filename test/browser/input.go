package browser

import (
	"fmt"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

// Keys for Press.
const (
	Tab    = kb.Tab
	Enter  = kb.Enter
	Escape = kb.Escape
	Down   = kb.ArrowDown
)

// pointAt returns the middle of an element once a person could click it there. A live update
// may still move the element before the click arrives, so until clickMissed is called, the
// mouse has no effect on anything else.
const pointAt = `(selector, text) => {
	const element = [...document.querySelectorAll(selector)].find(e => e.checkVisibility() && e.textContent.includes(text));
	if (!element || element.disabled) return [];
	element.scrollIntoView({block: "center", inline: "center"});
	const box = element.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2;
	if (!element.contains(document.elementFromPoint(x, y))) return [];

	let missed = false;
	const guard = new AbortController();
	for (const type of ["mousedown", "click"]) {
		addEventListener(type, event => {
			missed ||= !element.contains(event.target);
			if (!missed) return;
			event.preventDefault();
			event.stopPropagation();
		}, {capture: true, signal: guard.signal});
	}
	window.clickMissed = () => { guard.abort(); return missed; };
	return [x, y];
}`

// Click waits for an element that matches a selector and contains a text, is enabled and
// is not covered, and clicks it with the mouse. The click must not load another document.
func (p *Page) Click(selector, text string) {
	p.tb.Helper()
	p.Wait(fmt.Sprintf("%s with %q to take a click", selector, text), func() bool {
		point := Eval[[]float64](p, pointAt, selector, text)
		if len(point) != 2 {
			return false
		}
		run(p, chromedp.MouseClickXY(point[0], point[1]))
		return !Eval[bool](p, `() => clickMissed()`)
	})
}

// Press types characters or keys into whatever has the focus.
func (p *Page) Press(keys string) {
	p.tb.Helper()
	for _, key := range keys {
		// chromedp.KeyEvent sends a key's text by itself, so the text is typed even if the
		// page has prevented that. A keyboard sends it with the key.
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, event)
			expect.NoError(p.tb, err)
		}
	}
}

// Focused returns the label or the text of the element that has the focus. It is empty if
// none has.
func (p *Page) Focused() string {
	p.tb.Helper()
	return Eval[string](p, `() => {
		const e = document.activeElement;
		return e === document.body ? "" : e.ariaLabel ?? e.labels?.[0]?.textContent ?? e.textContent;
	}`)
}
