package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/internal/testenv/program"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// The full address lets the bare CLI use the same mirror.
const benchedModule = `
terraform {
  required_providers {
    random = { source = "registry.terraform.io/hashicorp/random" }
  }
}
resource "random_pet" "name" {}
resource "random_password" "token" { length = 32 }
output "name" { value = random_pet.name.id }
`

func applyWorkspace(e *harness.Env, name, module string) harness.Object {
	return e.Applyf(`
apiVersion: terraplane.crossplane.io/v1alpha1
kind: Workspace
metadata: {name: %s}
spec: {forProvider: {source: {inline: %q}}}
`, name, module)
}

// cpuSeconds is what a process and the children that it has waited for have used.
func cpuSeconds(b *testing.B, pid int) (seconds float64) {
	b.Helper()
	const ticksPerSecond = 100
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		b.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(rest)[11:15] {
		ticks, err := strconv.ParseFloat(field, 64)
		if err != nil {
			b.Fatal(err)
		}
		seconds += ticks / ticksPerSecond
	}
	return seconds
}

// bareCLI returns a function that runs commands on a new copy of the module,
// and gives their CPU seconds.
func bareCLI(b *testing.B) func(commands ...string) float64 {
	b.Helper()
	dir := b.TempDir()
	mirror := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", program.PluginDir(b))
	for name, content := range map[string]string{"main.tf": benchedModule, "cli.tfrc": mirror} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	return func(commands ...string) (seconds float64) {
		for _, command := range commands {
			cmd := exec.CommandContext(b.Context(), program.Tofu(b), strings.Fields(command)...)
			cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TF_CLI_CONFIG_FILE=" + filepath.Join(dir, "cli.tfrc")}
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("tofu %s: %v\n%s", command, err, out)
			}
			seconds += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		}
		return seconds
	}
}

// BenchmarkWorkspaceCost counts the engine processes and the CPU time, the
// provider's own included, of each part of a Workspace's life. The baseline is
// the bare CLI on the same module, in turn with it.
func BenchmarkWorkspaceCost(b *testing.B) {
	const perLoop = 5
	engines := program.NewRecorder(b)
	e := harness.New(b, harness.WithEnv(engines.SearchPath()))
	processes := func() float64 { return float64(len(engines.Commands(b, ""))) }
	e.WaitReady(applyWorkspace(e, "warm-up", benchedModule))

	total := map[string]float64{}
	measure := func(what string, do func()) {
		cpu, count := cpuSeconds(b, e.Provider.PID()), processes()
		do()
		total[what+"-cpu"] += cpuSeconds(b, e.Provider.PID()) - cpu
		total[what+"-processes"] += processes() - count
	}
	var rounds, checks, polls float64
	for b.Loop() {
		for range perLoop {
			rounds++
			bare := bareCLI(b)
			total["bare-create"] += bare("init", "plan -out=plan", "apply plan")
			total["bare-plan"] += bare("plan")
			total["bare-delete"] += bare("destroy -auto-approve")
			total["bare-auto-approve"] += bareCLI(b)("init", "apply -auto-approve")

			var ws harness.Object
			measure("create", func() { ws = e.WaitReady(applyWorkspace(e, fmt.Sprint("ws-", rounds), benchedModule)) })
			measure("poll", func() {
				reconciles := func() int { return strings.Count(e.Provider.Logs(), "External resource is up to date") }
				before := reconciles()
				e.Annotate(ws, "crossplane.io/poll-interval", "1s")
				e.Eventually("two polls", func() bool { return reconciles() >= before+3 })
				e.Annotate(ws, "crossplane.io/poll-interval", "")
				polls += float64(reconciles() - before)
			})
			measure("drift", func() { checks += checkDrift(b, e, ws) })
			measure("delete", func() {
				e.Delete(ws)
				e.WaitGone(ws)
			})
		}
	}
	b.ReportMetric(0, "ns/op")
	for what, count := range map[string]float64{"create": rounds, "poll": polls, "drift": checks, "delete": rounds} {
		b.ReportMetric(total[what+"-processes"]/count, what+"-processes")
		b.ReportMetric(total[what+"-cpu"]/count, what+"-cpu-s")
	}
	b.ReportMetric(total["create-cpu"]/total["bare-create"], "create-x-bare")
	b.ReportMetric(total["create-cpu"]/total["bare-auto-approve"], "create-x-auto-approve")
	b.ReportMetric(total["drift-cpu"]/checks/(total["bare-plan"]/rounds), "drift-x-bare")
	b.ReportMetric(total["delete-cpu"]/total["bare-delete"], "delete-x-bare")
}

// checkDrift lets a few drift checks run, and returns how many did.
func checkDrift(b *testing.B, e *harness.Env, ws harness.Object) float64 {
	b.Helper()
	plans := func() float64 {
		_, rest, _ := strings.Cut(e.Provider.Metrics(), `terraplane_operations_total{kind="Workspace",operation="plan",result="success"} `)
		text, _, _ := strings.Cut(rest, "\n")
		count, err := strconv.ParseFloat(text, 64)
		if err != nil {
			b.Fatal(err)
		}
		return count
	}
	// Reading the metrics costs the provider CPU, so the wait is on status.
	const field = "status.atProvider.lastDriftCheck"
	before := plans()
	current := e.Patch(ws, "spec: {forProvider: {drift: {interval: 3s}}}")
	for range 3 {
		last := current.Text(field)
		current = e.WaitFor(ws, "a drift check", func(o harness.Object) bool { return o.Text(field) != last })
	}
	e.WaitReady(e.Patch(ws, "spec: {forProvider: {drift: null}}"))
	return plans() - before
}

// BenchmarkWorkspaceBesideSlowApplies times a create with four slots, three of
// them held by applies that do not end. The baseline is the same create alone.
func BenchmarkWorkspaceBesideSlowApplies(b *testing.B) {
	const perLoop = 5
	alone, beside := harness.New(b), harness.New(b)
	for i := range 3 {
		slow := applyWorkspace(beside, fmt.Sprint("slow-", i), `resource "time_sleep" "wait" { create_duration = "1h" }`)
		beside.WaitFor(slow, "its apply", func(o harness.Object) bool { return o.Text("status.atProvider.run.phase") == "Applying" })
	}
	rounds := 0
	create := func(e *harness.Env) float64 {
		start := time.Now()
		e.WaitReady(applyWorkspace(e, fmt.Sprint("quick-", rounds), benchedModule))
		return time.Since(start).Seconds()
	}
	create(alone)
	create(beside)
	var aloneSeconds, besideSeconds float64
	for b.Loop() {
		for range perLoop {
			rounds++
			aloneSeconds += create(alone)
			besideSeconds += create(beside)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(aloneSeconds/float64(rounds), "alone-s")
	b.ReportMetric(besideSeconds/float64(rounds), "beside-slow-s")
}
