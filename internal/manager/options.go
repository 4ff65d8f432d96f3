package manager

import (
	"cmp"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/memory"
	"github.com/terraplane/provider-terraplane/internal/resource/driver/plugin"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/terraform/source"
)

// Options configure Terraplane. The flags in cmd/provider describe them.
type Options struct {
	Namespace       string
	WatchNamespaces []string
	WorkDir         string
	PluginDir       string
	PluginMirror    string
	Poll            time.Duration
	Pool            PoolOptions
	LeaderElection  bool
	DownloadEngines bool
	Driver          DriverOptions
	Limits          Limits
	Sources         SourceOptions

	// StateVersions is how many earlier states a Workspace keeps. Nil means the default.
	StateVersions *int

	// Shard says which managed resources are served.
	Shard shard.Name

	// ClusterName is part of the names of commit statuses. It may be empty.
	ClusterName string

	JobImage             string
	JobFallbackNamespace string

	// An empty address turns its server off.
	MetricsAddress string
	HealthAddress  string
	PprofAddress   string

	Log logr.Logger
}

// withDefaults fills in the options that may be left zero.
func (o Options) withDefaults() Options {
	if o.Limits == (Limits{}) {
		o.Limits = Limits{MemoryBudgetMiB: memory.DefaultBudgetMiB, Cache: engine.DefaultCacheLimits}
	}
	o.Sources.Limits = cmp.Or(o.Sources.Limits, source.DefaultLimits)
	o.StateVersions = cmp.Or(o.StateVersions, new(store.DefaultKeptVersions))
	if o.Driver == (DriverOptions{}) {
		o.Driver.Limits = plugin.DefaultLimits
	}
	// With fewer processes than run slots, long changes under different ProviderConfigs
	// could occupy every process while slots are free.
	o.Driver.Limits.Processes = cmp.Or(o.Driver.Limits.Processes, max(plugin.DefaultLimits.Processes, o.Pool.Slots.Runs))
	return o
}

func (o Options) newPool() *async.Pool {
	return async.NewPool(async.Options{Slots: o.Pool.Slots, PerNamespace: o.Pool.PerNamespace, ShutdownGrace: o.Pool.ShutdownGrace, Log: o.Log})
}

func (o Options) validate() error {
	switch {
	case o.Namespace == "":
		return errors.New("no namespace for the store: pass --namespace or set POD_NAMESPACE")
	case o.Poll <= 0:
		return errors.New("--poll must be longer than zero")
	case o.ClusterName != "" && len(validation.IsDNS1123Label(o.ClusterName)) > 0:
		return errors.New("--cluster-name must be at most 63 lower-case letters, digits and hyphens, such as prod-eu")
	case *o.StateVersions < 0 || *o.StateVersions > store.MaxKeptVersions:
		return errors.Errorf("--state-versions must be from 0 to %d", store.MaxKeptVersions)
	}
	return cmp.Or(o.Limits.validate(), o.Sources.Limits.Validate(), o.Pool.validate(), o.Driver.validate())
}

const (
	// An engine is interrupted as soon as a shutdown begins. Once it has stopped, storing
	// its state may take this long.
	engineShutdownMargin = 30 * time.Second

	// A plugin's change is interrupted when the shutdown grace is over, and needs
	// this long to stop and to have its state stored. With the default grace, that
	// is just within the 180 seconds that the manifests give the pod.
	changeShutdownMargin = 55 * time.Second
)

// PoolOptions bound the work that runs at once, and say how it ends.
type PoolOptions struct {
	Slots async.Slots

	// PerNamespace is zero for a lane that has the pool's default.
	PerNamespace async.Slots

	ShutdownGrace time.Duration
}

// DefaultPoolOptions are the defaults of cmd/provider's flags.
var DefaultPoolOptions = PoolOptions{
	Slots:         async.Slots{Runs: 8, Changes: 256, Short: 16},
	ShutdownGrace: 2 * time.Minute,
}

func (o PoolOptions) validate() error {
	switch {
	case o.Slots.Runs < 1:
		return errors.New("--max-concurrent-runs must be at least 1")
	case o.Slots.Changes < 1:
		return errors.New("--max-concurrent-changes must be at least 1")
	case o.Slots.Short < 1:
		return errors.New("--max-concurrent-reads must be at least 1")
	case o.PerNamespace.Runs < 0:
		return errors.New("--max-runs-per-namespace must not be negative")
	case o.PerNamespace.Changes < 0:
		return errors.New("--max-changes-per-namespace must not be negative")
	case o.PerNamespace.Short < 0:
		return errors.New("--max-reads-per-namespace must not be negative")
	case o.ShutdownGrace < 0:
		return errors.New("--shutdown-grace must not be negative")
	}
	return nil
}

// shutdownTimeout is how long a shutdown waits for every operation to end.
func (o PoolOptions) shutdownTimeout() time.Duration {
	return max(engine.DefaultStopGrace+engineShutdownMargin, o.ShutdownGrace+changeShutdownMargin)
}

// The names of the drivers.
const (
	PluginDriver = "plugin"
	CLIDriver    = "cli"
)

// DriverOptions choose the driver of generated kinds. The zero value is the
// plugin driver with its default limits.
type DriverOptions struct {
	Name   string
	Limits plugin.Limits
}

func (o DriverOptions) validate() error {
	switch {
	case o.Name == CLIDriver: // It has no plugin processes to limit.
	case o.Limits.Processes < 1:
		return errors.New("--max-plugins must be at least 1")
	case o.Limits.Idle <= 0:
		return errors.New("--plugin-max-idle must be longer than zero")
	case o.Limits.Age <= 0:
		return errors.New("--plugin-max-age must be longer than zero")
	case o.Limits.MemoryMiB < 1:
		return errors.New("--plugin-max-memory-mib must be at least 1")
	}
	return nil
}

// Limits bound the controller's memory and its work directory. The zero value
// means the defaults.
type Limits struct {
	MemoryBudgetMiB int
	Cache           engine.CacheLimits
}

func (l Limits) validate() error {
	switch {
	case l.MemoryBudgetMiB < memory.MinBudgetMiB:
		return errors.Errorf("%s must be at least %d", memory.Flag, memory.MinBudgetMiB)
	case l.Cache.MaxIdle < time.Second:
		return errors.New("--cache-max-idle must be at least 1s")
	case l.Cache.MaxMiB < 1:
		return errors.New("--cache-max-mib must be at least 1")
	}
	return nil
}
