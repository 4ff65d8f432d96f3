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

func TestShippedProviders(t *testing.T) {
	t.Parallel()
	plugins, db := program.PluginDir(t), postgres.New(t)
	direct := drivertest.Subject{KeepsLeftovers: true, New: func(t *testing.T, workDir string) driver.Driver {
		d, _ := newDriver(t, newHost(t, engine.Options{WorkDir: workDir, PluginDir: plugins}), plugin.DefaultLimits)
		return d
	}}
	viaEngine := drivertest.Subject{KeepsLeftovers: true, New: func(t *testing.T, workDir string) driver.Driver {
		return cli.New(newHost(t, engine.Options{WorkDir: workDir, PluginDir: plugins}))
	}}
	t.Run("Conformance", drivertest.Suite{Subject: direct, Peer: viaEngine, Postgres: db}.Run)
	t.Run("Differential", func(t *testing.T) { differential(t, db) })
	t.Run("NothingStaleIsKept", func(t *testing.T) { nothingStaleIsKept(t, db) })
}
