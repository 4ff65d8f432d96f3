package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's measures, in pixels.
const (
	labelWidth = 400
	limitWidth = 300
	longestBar = 390
	chartWidth = labelWidth + longestBar + 100
	lineHeight = 24
	headHeight = 44
)

// chart draws each figure that has a limit as a bar, with all limits in line.
func chart(results []result) string {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !r.charted })
	bottom := headHeight + len(results)*lineHeight
	var b strings.Builder
	text := func(x, y int, attributes, content string) {
		fmt.Fprintf(&b, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(content))
	}
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#1f2328">`+"\n", chartWidth, bottom+12)
	b.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	text(labelWidth-10, 24, `text-anchor="end" font-weight="bold"`, "Share of the limit (shorter is better)")
	text(labelWidth+limitWidth, 24, `text-anchor="middle"`, "limit")
	fmt.Fprintf(&b, `<path d="M%d 30V%d" stroke="#57606a" stroke-dasharray="4 3"/>`+"\n", labelWidth+limitWidth, bottom)
	for i, r := range results {
		y, length := headHeight+i*lineHeight, int(min(max(r.share*limitWidth, 1), longestBar))
		colour, note := "#2b6cb0", fmt.Sprintf("%.0f%%", 100*r.share)
		if r.verdict == missed {
			colour, note = "#c05621", note+", missed"
		}
		text(labelWidth-10, y+12, `text-anchor="end"`, r.what)
		fmt.Fprintf(&b, `<rect x="%d" y="%d" width="%d" height="16" fill="%s"/>`+"\n", labelWidth, y, length, colour)
		if r.verdict == met && length > limitWidth/2 { // Clear of the limit's line.
			text(labelWidth+length-6, y+12, `text-anchor="end" fill="#fff"`, note)
		} else {
			text(labelWidth+length+6, y+12, `text-anchor="start"`, note)
		}
	}
	b.WriteString("</svg>\n")
	return b.String()
}
