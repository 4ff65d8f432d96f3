package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// keepPrevious replaces each result that was not measured with its line in the previous
// report, if that has one. So the figures of one row always come from one run.
func keepPrevious(rows []row, results []result, report string) {
	lines := slices.Collect(strings.Lines(report))
	for i, r := range rows {
		for at, line := range lines {
			previous, ok := parseResult(r, line)
			if !ok {
				continue
			}
			if results[i].verdict == unmeasured {
				results[i] = previous
			}
			lines[at] = "" // A later row may differ from this one only in its numbers.
			break
		}
	}
}

// parseResult reads a line of a table, if that was written for the row as it is now.
func parseResult(r row, line string) (result, bool) {
	const numberPattern = `(-?[0-9][0-9,]*(?:\.[0-9]+)?(?:e[-+][0-9]+)?)`
	cells := "| " + r.what + " | " + r.measured + " | " + r.baseline + " | "
	literals := placeholder.Split(cells, -1)
	for i := range literals {
		literals[i] = regexp.QuoteMeta(literals[i])
	}
	pattern := "^" + strings.Join(literals, numberPattern) + `([^|]*) \| ` + regexp.QuoteMeta(r.target.text) + ` \| ([^|]*) \|\s*$`
	match := regexp.MustCompile(pattern).FindStringSubmatch(line)
	if match == nil {
		return result{}, false
	}
	f := figures{}
	for i, name := range placeholder.FindAllString(cells, -1) {
		f[strings.Trim(name, "{}")], _ = strconv.ParseFloat(strings.ReplaceAll(match[i+1], ",", ""), 64) // The pattern admits only numbers.
	}
	previous := evaluate([]row{r}, f)[0]
	// These two were worked out before the figures were rounded.
	previous.ratio, previous.verdict = match[len(match)-2], match[len(match)-1]
	return previous, true
}

// machines returns the line below a table of which only some rows are new.
func machines(report, machine string) string {
	for line := range strings.Lines(report) {
		if !strings.HasPrefix(line, measuredWith) {
			continue
		}
		line, where := strings.TrimSpace(line), strings.TrimPrefix(machine, measuredWith)
		if strings.Contains(line, where) {
			return line
		}
		return line + " Some rows were measured with " + where
	}
	return machine
}
