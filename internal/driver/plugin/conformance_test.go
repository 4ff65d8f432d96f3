package plugin_test

import (
	"testing"

	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/driver/cli"
	"github.com/terraplane/provider-terraplane/internal/driver/drivertest"
	"github.com/terraplane/provider-terraplane/internal/driver/plugin"
	"github.com/terraplane/provider-terraplane/internal/engine"
	"github.com/terraplane/provider-terraplane/internal/testenv/postgres"
	"github.com/terraplane/provider-terraplane/internal/testenv/program"
)

type quiet struct{}

func (quiet) Started()       {}
func (quiet) Stopped(string) {}

func TestConformance(t *testing.T) {
	t.Setenv("PATH", program.SearchPath(t))
	plugins, db := program.PluginDir(t), postgres.New(t)
	host := func(t *testing.T, workDir string) *engine.Host {
		host, err := engine.NewHost(engine.Options{WorkDir: workDir, PluginDir: plugins, Aliases: []string{"cyrilgdn/postgresql"}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(host.Close)
		return host
	}
	direct := drivertest.Subject{KeepsLeftovers: true, New: func(t *testing.T, workDir string) driver.Driver {
		d := plugin.New(host(t, workDir), plugin.DefaultLimits, quiet{})
		t.Cleanup(d.Close)
		return d
	}}
	viaEngine := drivertest.Subject{KeepsLeftovers: true, New: func(t *testing.T, workDir string) driver.Driver { return cli.New(host(t, workDir)) }}
	drivertest.Suite{Subject: direct, Peer: viaEngine, Postgres: db}.Run(t)
}
