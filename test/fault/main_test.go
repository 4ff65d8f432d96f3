//go:build linux

// Package fault injects faults around the built controller, at each phase of an
// operation, and then compares the external resources with the stored state. It
// holds an operation at a phase with proxies in front of the API server and
// PostgreSQL, so the product needs no test hooks.
package fault

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/terraplane/provider-terraplane/test/harness"
)

var (
	all   = flag.Bool("all", false, "run the whole matrix, not the short list")
	seed  = flag.Uint64("seed", 0, "decides the order and each case's choices; 0 is 1 for the short list, and random with -all")
	from  = flag.Int("from", 0, "skip this many cases of the seed's order")
	cases = flag.Int("cases", 0, "stop after this many cases; 0 for no limit")
	lanes = flag.Int("lanes", 3, "how many cases work at once")
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// short is the cases that run without -all. It has every fault at least once. Those
// that wait for a lease to expire come first.
var short = []string{
	"role-cli/create/committed/partition",
	"password-plugin/delete/before-result/partition",
	"opentofu-job/delete/before-result/partition",
	"role-plugin/create/mid-change/long-outage",
	"opentofu-job/create/committed/kill-runner",
	"opentofu-store/create/committed/kill-unheard",
	"terraform-http/update/committed/kill-engine",
	"opentofu-store/create/committed/full-disk",
	"role-plugin/create/committed/kill-plugin",
	"role-cli/create/committed/kill-plugin",
	"role-plugin/update/committed/overlap",
	"role-plugin/create/before-result/replace-pod",
	"password-plugin/create/after-result/kill-provider",
	"role-cli/create/committed/size-limit",
	"role-cli/create/mid-change/wipe-disk",
	"role-plugin/delete/committed/short-outage",
	"password-plugin/update/after-intent/cut-request",
	"password-plugin/update/at-rest/damage-chunk",
	"role-plugin/delete/at-rest/damage-head",
	"password-plugin/update/after-intent/full-store",
	"role-plugin/update/committed/upgrade",
}

func shortList(t *testing.T) []scenario {
	t.Helper()
	whole := matrix()
	list := make([]scenario, len(short))
	for i, name := range short {
		at := slices.IndexFunc(whole, func(s scenario) bool { return s.String() == name })
		if at < 0 {
			t.Fatalf("the matrix has no case %s", name)
		}
		list[i] = whole[at]
	}
	return list
}

func TestShortListHasEveryFault(t *testing.T) {
	list := shortList(t)
	for _, f := range faults {
		if !slices.ContainsFunc(list, func(s scenario) bool { return s.fault.name == f.name }) {
			t.Errorf("no case of the short list has the fault %s", f.name)
		}
	}
}

func TestFaults(t *testing.T) {
	list, chosen := shortList(t), max(*seed, 1)
	if *all {
		if *seed == 0 {
			chosen = 1 + rand.Uint64N(1e9)
		}
		list = matrix()
		rand.New(rand.NewPCG(chosen, 0)).Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	}
	t.Logf("seed %d, %d cases", chosen, len(list))
	if list = list[min(*from, len(list)):]; *cases > 0 {
		list = list[:min(*cases, len(list))]
	}

	// -lanes bounds the cases that run at once. t.Parallel would not let a case give up
	// its slot while it waits for a lease to expire.
	fixtures, slots := newFixturePool(t), make(chan struct{}, *lanes)
	var running sync.WaitGroup
	defer running.Wait()
	for _, s := range list {
		slots <- struct{}{}
		releaseSlot := sync.OnceFunc(func() { <-slots })
		running.Go(func() {
			defer releaseSlot()
			t.Run(s.String(), func(t *testing.T) { newTestCase(t, fixtures.borrow(t, s.variant), s, chosen, releaseSlot).run() })
		})
	}
}
