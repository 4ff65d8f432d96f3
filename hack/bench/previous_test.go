package main

import (
	"strings"
	"testing"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

func TestRowsThatWereNotMeasuredKeepTheirLines(t *testing.T) {
	rows := []row{
		{"{n} kept (a+b)", "{a} s", "{b} s", timesBaseline(2)},
		{"No target", "{tiny}", "{n}", target{}},
		{"Half of it is new", "{c} s", "{b} s", under(1, "s")},
		{"New", "{c} s", "{d} s", under(1, "s")},
	}
	before := evaluate(rows, parseFigures("n 2000\na 10.004\nb 5\nc 3\nd 4\ntiny 0.00001\n"))
	rows = append(rows, row{"Never measured", "{e}", "{n}", none})
	results := evaluate(rows, parseFigures("c 0.5\nd 7\n"))
	keepPrevious(rows, results, "text\n"+table(before))

	expect.Equal(t, "the kept lines", table(results[:3]), table(before[:3]))
	expect.Equal(t, "a verdict that rounding would change", results[0].verdict, missed)
	expect.Equal(t, "the new row", results[3].measured+", "+results[3].verdict, "0.5 s, met")
	expect.Equal(t, "the row without a line", results[4].verdict, unmeasured)
	if svg := chart(results); !strings.Contains(svg, "2,000 kept") || !strings.Contains(svg, "300%, missed") {
		t.Errorf("the chart lacks the kept rows:\n%s", svg)
	}
}

func TestRowsThatDifferOnlyInNumbersKeepTheirOwnLines(t *testing.T) {
	rows := []row{{"{few} kinds", "{a} MiB", "{b} MiB", target{}}, {"{many} kinds", "{c} MiB", "{b} MiB", target{}}}
	before := table(evaluate(rows, parseFigures("few 5\nmany 50\na 1\nb 2\nc 3\n")))
	results := evaluate(rows, parseFigures(""))
	keepPrevious(rows, results, before)
	expect.Equal(t, "the table", table(results), before)
}

func TestAnotherMachineIsNamed(t *testing.T) {
	const first, second = measuredWith + "one.", measuredWith + "two."
	expect.Equal(t, "the same", machines("|\n\n"+first+"\n", first), first)
	expect.Equal(t, "another", machines("|\n\n"+first+"\n", second), first+" Some rows were measured with two.")
}
