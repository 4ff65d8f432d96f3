package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/manager"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

func TestAnExplicitRunLimitAlsoBoundsChanges(t *testing.T) {
	for args, want := range map[string]async.Slots{
		"":                        {Runs: 8, Changes: 256, Short: 16},
		"--max-concurrent-runs=8": {Runs: 8, Changes: 8, Short: 16},
		"--max-concurrent-changes=256 --max-concurrent-runs=2": {Runs: 2, Changes: 256, Short: 16},
		"--max-concurrent-changes=3 --max-concurrent-reads=4":  {Runs: 8, Changes: 3, Short: 4},
	} {
		var got manager.PoolOptions
		app := kingpin.New("provider", "")
		poolFlags(app, &got)
		if _, err := app.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		if got.Slots != want {
			t.Errorf("%q gave %+v, want %+v", args, got.Slots, want)
		}
	}
}

func TestChangesThatFollowTheRunLimitFollowItsShareToo(t *testing.T) {
	for args, want := range map[string]async.Slots{
		"":                           {},
		"--max-runs-per-namespace=2": {Runs: 2},
		"--max-runs-per-namespace=2 --max-concurrent-runs=4":                               {Runs: 2, Changes: 2},
		"--max-runs-per-namespace=2 --max-concurrent-runs=4 --max-changes-per-namespace=3": {Runs: 2, Changes: 3},
		"--max-reads-per-namespace=5":                                                      {Short: 5},
	} {
		var got manager.PoolOptions
		app := kingpin.New("provider", "")
		poolFlags(app, &got)
		if _, err := app.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		if got.PerNamespace != want {
			t.Errorf("%q gave %+v, want %+v", args, got.PerNamespace, want)
		}
	}
}

func TestAShardNameMustBeALabelValueAndPartOfAName(t *testing.T) {
	parse := func(args ...string) (name shard.Name, err error) {
		app := kingpin.New("provider", "")
		shardFlag(app, &name)
		_, err = app.Parse(args)
		return name, err
	}
	if name, err := parse(); err != nil || name != shard.Default {
		t.Errorf("no flag gave %q, %v", name, err)
	}
	if name, err := parse("--shard=team-1"); err != nil || name != "team-1" {
		t.Errorf("team-1 gave %q, %v", name, err)
	}
	for _, bad := range []string{"", "Team", "a,b", "a.b", "a-", "$(SHARD)", strings.Repeat("a", 64)} {
		if _, err := parse("--shard=" + bad); err == nil || !strings.Contains(err.Error(), "use 1 to 63 lower-case letters") {
			t.Errorf("%q gave %v", bad, err)
		}
	}
}
