package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"

	"github.com/terraplane/provider-terraplane/internal/devenv/testenv/program"
	"github.com/terraplane/provider-terraplane/internal/workspace/wsrecord"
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

// bareCreate is the least that the CLI can do to create a module.
var bareCreate = []string{"init", "apply -auto-approve"}

// bareCLI returns a function that runs commands on a new copy of the module,
// and gives their CPU seconds.
func bareCLI(b *testing.B) func(commands ...string) (float64, error) {
	b.Helper()
	dir, tofu := b.TempDir(), program.Tofu(b)
	mirror := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", program.PluginDir(b))
	for name, content := range map[string]string{"main.tf": benchedModule, "cli.tfrc": mirror} {
		must(b, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return func(commands ...string) (seconds float64, _ error) {
		for _, command := range commands {
			cmd := exec.CommandContext(b.Context(), tofu, strings.Fields(command)...)
			cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TF_CLI_CONFIG_FILE=" + filepath.Join(dir, "cli.tfrc")}
			if out, err := cmd.CombinedOutput(); err != nil {
				return 0, errors.Wrapf(err, "tofu %s:\n%s", command, out)
			}
			seconds += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
		}
		return seconds, nil
	}
}

// timestampingEngine is a wrapper for tofu that comes first on PATH. After an apply
// it creates a file that is named after the working directory. That file's
// modification time is when the apply ended.
const timestampingEngine = `#!/bin/sh
here=${0%/*}
[ "$1" = apply ] || exec "$here/real" "$@"
cd -P . || exit
"$here/real" "$@" && : > "$here/${PWD##*/}"
`

// BenchmarkWorkspacesTogether creates Workspaces at once, and then restarts the
// controller. The baseline is the bare CLI on as many copies of the module, with as
// many running at a time as the controller has slots.
func BenchmarkWorkspacesTogether(b *testing.B) {
	bin := b.TempDir()
	must(b, os.Symlink(program.Tofu(b), filepath.Join(bin, "real")))
	must(b, os.WriteFile(filepath.Join(bin, "tofu"), []byte(timestampingEngine), 0o700))
	e := newEnv(b, harness.WithEnv("PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH")), harness.WithArgs(fmt.Sprint("--max-runs-per-namespace=", slots)))
	first, paused := e.WaitReady(applyWorkspace(e, "first", benchedModule)), pausedPet(e)
	report(b, "together-objects", float64(*workspaces))

	var bare errgroup.Group
	bare.SetLimit(slots)
	var bareMilliseconds atomic.Int64
	start := time.Now()
	for range *workspaces {
		run := bareCLI(b)
		bare.Go(func() error {
			seconds, err := run(bareCreate...)
			bareMilliseconds.Add(int64(1000 * seconds))
			return err
		})
	}
	must(b, bare.Wait())
	report(b, "together-bare-s", time.Since(start).Seconds())
	report(b, "together-bare-cpu-ms", float64(bareMilliseconds.Load())/float64(*workspaces))

	seen := newTimeline(b, e, first, paused)
	bareWrites := seen.timeBareWrites(paused)
	names := make([]string, *workspaces)
	before := usageOf(b, e)
	start = time.Now()
	for i := range names {
		names[i] = applyWorkspace(e, fmt.Sprint("together-", i), benchedModule).GetName()
	}
	report(b, "together-create-s", seen.whenAll(names, ready).Sub(start).Seconds())
	report(b, "together-bare-write-p99-ms", p99Milliseconds(b, bareWrites()))
	waitQuiet(e, allRequests)
	usageOf(b, e).since(before).reportEach(b, "together-create", float64(len(names)))
	var delays []time.Duration
	for _, name := range names {
		mark, err := os.Stat(filepath.Join(bin, wsrecord.Key(e.Namespace, name).ID()))
		must(b, err)
		delays = append(delays, seen.when(name, ready).Sub(mark.ModTime()))
	}
	report(b, "together-ready-p99-ms", p99Milliseconds(b, delays))

	e.Delete(paused)
	waitCounted(e, len(names)+1)
	reportRestart(b, e, "together", len(names)+1, 5*time.Second)
}

// BenchmarkWorkspaceCost counts the engine processes and the CPU time, the
// controller's own included, of each part of a Workspace's life. The baseline is
// the bare CLI on the same module, in turn with it.
func BenchmarkWorkspaceCost(b *testing.B) {
	const rounds = 5
	engines := program.NewRecorder(b)
	e := newEnv(b, harness.WithEnv(engines.SearchPath()))
	e.WaitReady(applyWorkspace(e, "first", benchedModule))

	type cost struct{ cpu, processes, times float64 }
	costs := map[string]cost{}
	// If counted is not "", it is the metric that says how many times do repeated its
	// work.
	measure := func(what, counted string, do func()) {
		before, processes, cpu := e.Provider.Samples(), len(engines.Commands(b, "")), cpuSeconds(b, e)
		do()
		c := costs[what]
		c.cpu += cpuSeconds(b, e) - cpu
		c.processes += float64(len(engines.Commands(b, "")) - processes)
		if counted == "" {
			c.times++
		} else {
			c.times += e.Provider.Samples().Sum(counted) - before.Sum(counted)
		}
		costs[what] = c
	}
	for i := range rounds {
		run := bareCLI(b)
		bare := func(what string, commands ...string) {
			seconds, err := run(commands...)
			must(b, err)
			costs[what] = cost{cpu: costs[what].cpu + seconds, processes: costs[what].processes + float64(len(commands)), times: costs[what].times + 1}
		}
		var ws harness.Object
		bare("bare-create", bareCreate...)
		measure("create", "", func() { ws = e.WaitReady(applyWorkspace(e, fmt.Sprint("ws-", i), benchedModule)) })
		measure("poll", reconciles, func() {
			e.Annotate(ws, "crossplane.io/poll-interval", "1s")
			time.Sleep(1500 * time.Millisecond)
			e.Annotate(ws, "crossplane.io/poll-interval", "")
		})
		bare("bare-drift", "plan")
		measure("drift", operations+`.*operation="plan"`, func() { checkDrift(e, ws) })
		bare("bare-drift", "plan")
		bare("bare-delete", "destroy -auto-approve")
		measure("delete", "", func() {
			e.Delete(ws)
			e.WaitGone(ws)
		})
	}
	for what, c := range costs {
		report(b, "workspace-"+what+"-cpu-ms", 1000*c.cpu/c.times)
		report(b, "workspace-"+what+"-processes", c.processes/c.times)
	}
}

// checkDrift lets a few drift checks run.
func checkDrift(e *harness.Env, ws harness.Object) {
	waitDriftChecks(e, e.Patch(ws, "spec: {forProvider: {drift: {interval: 2s}}}"), 2)
	e.WaitReady(e.Patch(ws, "spec: {forProvider: {drift: null}}"))
}

// waitDriftChecks waits for n checks after the one that ws shows. Reading the metrics costs
// the controller CPU, so it waits on status.
func waitDriftChecks(e *harness.Env, ws harness.Object, n int) harness.Object {
	const field = "status.atProvider.lastDriftCheck"
	for range n {
		last := ws.Text(field)
		ws = e.WaitFor(ws, "a drift check", func(o harness.Object) bool { return o.Text(field) != last })
	}
	return ws
}

// BenchmarkWorkspaceBesideSlowApplies times a create when all slots but one are
// held by applies that do not end. The baseline is the same create alone.
func BenchmarkWorkspaceBesideSlowApplies(b *testing.B) {
	const rounds = 5
	e := newEnv(b, harness.WithArgs(fmt.Sprint("--max-runs-per-namespace=", slots))) // All are in one namespace.
	e.WaitReady(applyWorkspace(e, "first", benchedModule))
	measure := func(what string) {
		start := time.Now()
		for i := range rounds {
			e.WaitReady(applyWorkspace(e, fmt.Sprint(what, "-", i), benchedModule))
		}
		report(b, "workspace-"+what+"-s", time.Since(start).Seconds()/rounds)
	}
	measure("alone")
	for i := range slots - 1 {
		slow := applyWorkspace(e, fmt.Sprint("slow-", i), `resource "time_sleep" "wait" { create_duration = "1h" }`)
		e.WaitFor(slow, "its apply", func(o harness.Object) bool { return o.Text("status.atProvider.run.phase") == "Applying" })
	}
	measure("beside-slow")
}
