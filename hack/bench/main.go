// Command bench runs the benchmarks of test/bench, and writes their figures into
// docs/performance.md as a table and a chart for each suite. Arguments after -- go to the
// benchmarks. It fails if one of them does, once it has written all that it has.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"
)

const (
	benchmarks = "test/bench"

	// Go's own -timeout does not apply to benchmarks.
	benchmarkTimeout = 30 * time.Minute

	measuredWith = "Measured with "
	reportEnd    = "<!-- to here -->\n"
)

func main() {
	app := kingpin.New("bench", "Runs the benchmarks, and writes their table and chart.")
	page := app.Flag("page", "The page that holds the table. The chart goes beside it.").Default("docs/performance.md").ExistingFile()
	suiteName := app.Flag("suite", "Run only this suite, and leave the other's figures as they are.").Enum(coreSuite.name, awsSuite.name)
	only := app.Flag("only", "Run only the benchmarks whose names match, and leave the rows of the others as they are.").PlaceHolder("REGEXP").Regexp()
	args := app.Arg("flags", "Flags for the benchmarks, such as -objects=400.").Strings()
	kingpin.MustParse(app.Parse(os.Args[1:]))
	chosen := slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return *suiteName != "" && s.name != *suiteName })
	app.FatalIfError(run(context.Background(), *page, chosen, *only, *args), "")
}

func run(ctx context.Context, page string, chosen []suite, only *regexp.Regexp, args []string) error {
	for _, s := range chosen {
		if _, err := s.withReport(page, ""); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "terraplane-bench-")
	if err != nil {
		return errors.WithStack(err)
	}
	defer os.RemoveAll(dir)
	program, results := filepath.Join(dir, "bench.test"), filepath.Join(dir, "figures")
	if err := command(ctx, "go", "test", "-race=false", "-vet=off", "-c", "-o", program, ".").Run(); err != nil {
		return errors.Wrap(err, "cannot build the benchmarks")
	}
	list := command(ctx, program, "-test.list=^Benchmark")
	list.Stdout = nil
	names, err := list.Output()
	if err != nil {
		return errors.Wrap(err, "cannot list the benchmarks")
	}

	// Each has a process and a control plane of its own, so that it cannot leave
	// objects to the next, or take it down.
	var ran, failed []string
	for name := range strings.FieldsSeq(string(names)) {
		if !slices.ContainsFunc(chosen, func(s suite) bool { return s.has(name) }) || only != nil && !only.MatchString(name) {
			continue
		}
		ran = append(ran, name)
		bounded, cancel := context.WithTimeout(ctx, benchmarkTimeout)
		if err := command(bounded, program, append([]string{"-test.run=^$", "-test.bench=^" + name + "$", "-figures=" + results}, args...)...).Run(); err != nil {
			failed = append(failed, fmt.Sprintf("%s (%v)", name, err))
		}
		cancel()
	}
	if len(ran) == 0 {
		return errors.Errorf("no benchmark was chosen. These exist: %s", strings.Join(strings.Fields(string(names)), ", "))
	}
	data, _ := os.ReadFile(results) // There is none if all failed.
	for _, s := range chosen {
		if !slices.ContainsFunc(ran, s.has) {
			continue
		}
		if err := s.write(page, parseFigures(string(data)), machine(ctx), only != nil); err != nil {
			return err
		}
	}
	if len(failed) > 0 {
		return errors.Errorf("these benchmarks failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = benchmarks, os.Stdout, os.Stderr
	return cmd
}

// write replaces the suite's report. With partial, a row that lacks its figures stays as it was.
func (s suite) write(page string, f figures, machine string, partial bool) error {
	results := evaluate(s.rows, f)
	if partial {
		_, previous, _, err := s.split(page)
		if err != nil {
			return err
		}
		keepPrevious(s.rows, results, previous)
		machine = machines(previous, machine)
	}
	report := fmt.Sprintf("![Each figure as a share of its limit](%s)\n\n%s\n%s\n", s.chartFile, table(results), machine)
	fmt.Print("\n", report)
	text, err := s.withReport(page, report)
	if err != nil {
		return err
	}
	if err := os.WriteFile(page, []byte(text), 0o644); err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(os.WriteFile(filepath.Join(filepath.Dir(page), s.chartFile), []byte(chart(results)), 0o644))
}

// withReport returns the page's text with the suite's previous report replaced.
func (s suite) withReport(page, report string) (string, error) {
	before, _, after, err := s.split(page)
	return before + s.begin + "\n" + report + "\n" + reportEnd + after, err
}

// split returns the suite's report, and the page's text before and after it.
func (s suite) split(page string) (before, report, after string, err error) {
	data, err := os.ReadFile(page)
	if err != nil {
		return "", "", "", errors.WithStack(err)
	}
	before, rest, _ := strings.Cut(string(data), s.begin)
	report, after, found := strings.Cut(rest, reportEnd)
	if !found {
		return "", "", "", errors.Errorf("%s has no place for the table: add the lines %q and %q", page, s.begin, reportEnd)
	}
	return before, report, after, nil
}

func machine(ctx context.Context) string {
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == "model name" {
			model = strings.TrimSpace(value)
		}
	}
	version, _ := exec.CommandContext(ctx, "tofu", "version").Output() // Without it, no benchmark has run.
	engine, _, _ := strings.Cut(string(version), "\n")
	return fmt.Sprintf(measuredWith+"%s on %d cores (%s).", engine, runtime.NumCPU(), model)
}
