// Package bench measures the built controller from outside. Each benchmark is one
// scenario, run once, and hack/bench turns their figures into the manual's table.
package bench

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/test/harness"
)

var (
	objects     = flag.Int("objects", 10000, "how many generated resources to create")
	workspaces  = flag.Int("workspaces", 30, "how many Workspaces to create together")
	slowCreates = flag.Int("slow-creates", 200, "how many creates to keep in flight on AWS")
	figures     = flag.String("figures", "", "a file to add each figure to, as soon as it is known")
	pprof       = flag.String("provider-pprof", "", "the provider's --pprof-bind-address")
)

// These are the defaults of --max-concurrent-runs and --poll.
const (
	slots       = 8
	defaultPoll = 10 * time.Minute
)

func TestMain(m *testing.M) {
	if err := flag.Set("test.benchtime", "1x"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(harness.Main(m))
}

const waitTimeout = 5 * time.Minute

// shippedSettings undo what the harness and the environment would change.
func shippedSettings() []harness.Option {
	shipped := []harness.Option{harness.WithoutDebug(), harness.WithMaxConcurrentRuns(0), harness.WithEnv("GOGC=", "GOMEMLIMIT=")}
	if *pprof != "" {
		shipped = append(shipped, harness.WithArgs("--pprof-bind-address="+*pprof))
	}
	return shipped
}

// newEnv starts a controller with the settings that it ships with.
func newEnv(b *testing.B, options ...harness.Option) *harness.Env {
	b.Helper()
	e := harness.New(b, append(shippedSettings(), options...)...)
	e.Timeout = waitTimeout
	return e
}

// report gives a figure, whose name ends with its unit.
func report(b *testing.B, name string, value float64) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, name)
	if *figures == "" {
		return
	}
	file, err := os.OpenFile(*figures, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(b, err)
	_, err = fmt.Fprintln(file, name, value)
	must(b, err)
	must(b, file.Close())
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
