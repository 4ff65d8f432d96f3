package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/terraplane/provider-terraplane/internal/controller/flux"
	"github.com/terraplane/provider-terraplane/internal/manager"
	"github.com/terraplane/provider-terraplane/internal/memory"
	"github.com/terraplane/provider-terraplane/internal/resource/driver/plugin"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/terraform/source"
)

// addFlags defines the flags that set o.
func addFlags(app *kingpin.Application, o *manager.Options) {
	app.Flag("namespace", "Namespace whose Secrets hold the state.").Envar("POD_NAMESPACE").StringVar(&o.Namespace)
	app.Flag("watch-namespace", "Serve only this namespace. Repeat it for more; the default is all.").StringsVar(&o.WatchNamespaces)
	shardFlag(app, &o.Shard)
	app.Flag("work-dir", "Directory to run engines in. It is a cache.").Default(manager.DefaultWorkDir()).StringVar(&o.WorkDir)
	app.Flag("plugin-dir", "Unpacked mirror of Terraform providers. Others are downloaded.").Envar("TERRAPLANE_PLUGIN_DIR").StringVar(&o.PluginDir)
	app.Flag("plugin-mirror", "Network mirror to download the plugins of TerraformProviders from, instead of their registries.").Envar("TERRAPLANE_PLUGIN_MIRROR").StringVar(&o.PluginMirror)
	app.Flag("download-engines", "Download a version of OpenTofu or Terraform that is asked for and not on PATH.").Default("true").BoolVar(&o.DownloadEngines)
	app.Flag("job-image", "Image of the Jobs that run Workspaces. The default is that of the provider's own pod.").StringVar(&o.JobImage)
	app.Flag("job-fallback-namespace", "Where Jobs run whose own namespace is being deleted. The default is --namespace.").StringVar(&o.JobFallbackNamespace)
	app.Flag("cluster-name", "Name of this cluster in pull requests, for when several clusters plan one repository.").StringVar(&o.ClusterName)
	app.Flag("poll", "How often each resource is compared with its spec.").Default("10m").DurationVar(&o.Poll)
	o.StateVersions = app.Flag("state-versions", "How many earlier versions of each Workspace's state to keep for `terraplane state rollback`. 0 keeps none.").
		Default(strconv.Itoa(store.DefaultKeptVersions)).Int()
	poolFlags(app, &o.Pool)
	driverFlags(app, &o.Driver)
	limitFlags(app, &o.Limits)
	sourceFlags(app, &o.Sources)
	app.Flag("leader-election", "Let only one replica work at a time.").Short('l').Envar("LEADER_ELECTION").BoolVar(&o.LeaderElection)
	app.Flag("metrics-bind-address", "Address of /metrics, or 0 for none.").Default(":8080").StringVar(&o.MetricsAddress)
	app.Flag("health-probe-bind-address", "Address of /healthz and /readyz, or 0 for none.").Default(":8081").StringVar(&o.HealthAddress)
	app.Flag("pprof-bind-address", "Address of Go's profiles under /debug/pprof. The default is none.").StringVar(&o.PprofAddress)
}

func shardFlag(app *kingpin.Application, name *shard.Name) {
	var text string
	app.Flag("shard", "Serve only the Workspaces and generated resources whose label "+shard.Label+" has this value. The default is those without the label.").
		PlaceHolder("NAME").Action(func(*kingpin.ParseContext) (err error) {
		*name, err = shard.Parse(text)
		return err
	}).StringVar(&text)
}

func poolFlags(app *kingpin.Application, o *manager.PoolOptions) {
	defaults := manager.DefaultPoolOptions
	var runsGiven, changesGiven bool
	app.Flag("max-concurrent-runs", "How many engine runs may be under way at once.").
		Default(strconv.Itoa(defaults.Slots.Runs)).IsSetByUser(&runsGiven).IntVar(&o.Slots.Runs)
	app.Flag("max-concurrent-changes", "How many creates, updates and deletes may be under way in plugins at once. If only --max-concurrent-runs is given, this takes its value.").
		Default(strconv.Itoa(defaults.Slots.Changes)).IsSetByUser(&changesGiven).IntVar(&o.Slots.Changes)
	app.Flag("max-concurrent-reads", "How many short operations may run at once: validation, reads, fetches, and following Jobs and HCP runs.").
		Default(strconv.Itoa(defaults.Slots.Short)).IntVar(&o.Slots.Short)
	const share = " The default keeps an eighth, and at least one, for other namespaces, if there are more than two."
	app.Flag("max-runs-per-namespace", "How many of the engine runs one namespace may have."+share).PlaceHolder("N").IntVar(&o.PerNamespace.Runs)
	app.Flag("max-changes-per-namespace", "How many of the changes in plugins one namespace may have."+share).PlaceHolder("N").IntVar(&o.PerNamespace.Changes)
	app.Flag("max-reads-per-namespace", "How many of the short operations one namespace may have."+share).PlaceHolder("N").IntVar(&o.PerNamespace.Short)
	app.Flag("shutdown-grace", "How long a change that is under way in a plugin may go on after SIGTERM. Give the pod a minute more than this.").
		Default(defaults.ShutdownGrace.String()).DurationVar(&o.ShutdownGrace)

	// Earlier releases bounded all work with --max-concurrent-runs, and whoever set
	// it may rely on that, for example to stay under a cloud's rate limit.
	app.Action(func(*kingpin.ParseContext) error {
		if runsGiven && !changesGiven {
			o.Slots.Changes = o.Slots.Runs
			o.PerNamespace.Changes = cmp.Or(o.PerNamespace.Changes, o.PerNamespace.Runs)
		}
		return nil
	})
}

func driverFlags(app *kingpin.Application, o *manager.DriverOptions) {
	app.Flag("driver", "How generated kinds reach their Terraform provider: as a long-lived plugin, or through the engine's cli.").
		Default(manager.PluginDriver).EnumVar(&o.Name, manager.PluginDriver, manager.CLIDriver)
	limits := plugin.DefaultLimits
	app.Flag("max-plugins", fmt.Sprintf("How many plugin processes may run at once. The default is %d, or --max-concurrent-runs if that is more.", limits.Processes)).IntVar(&o.Limits.Processes)
	app.Flag("plugin-max-idle", "Stop a plugin process that is unused for this long.").Default(limits.Idle.String()).DurationVar(&o.Limits.Idle)
	app.Flag("plugin-max-age", "Replace a plugin process of this age.").Default(limits.Age.String()).DurationVar(&o.Limits.Age)
	app.Flag("plugin-max-memory-mib", "Replace a plugin process with more resident memory, in MiB.").Default(strconv.Itoa(limits.MemoryMiB)).IntVar(&o.Limits.MemoryMiB)
}

func sourceFlags(app *kingpin.Application, o *manager.SourceOptions) {
	limits := source.DefaultLimits
	app.Flag(source.FlagModuleMiB, "The most that a Workspace's module may hold, unpacked, in MiB.").Default(strconv.Itoa(limits.ModuleMiB)).IntVar(&o.Limits.ModuleMiB)
	app.Flag(source.FlagModuleCompressedMiB, "The most that a Workspace's module may take in the store, compressed, in MiB.").
		Default(strconv.Itoa(limits.ModuleCompressedMiB)).IntVar(&o.Limits.ModuleCompressedMiB)
	app.Flag(source.FlagModuleFiles, "The most files that a Workspace's module may have.").Default(strconv.Itoa(limits.ModuleFiles)).IntVar(&o.Limits.ModuleFiles)
	app.Flag(source.FlagDownloadMiB, "The most that is downloaded of one source, with what no module needs, in MiB.").Default(strconv.Itoa(limits.DownloadMiB)).IntVar(&o.Limits.DownloadMiB)
	app.Flag(flux.FlagSharedNamespace, "Let every Workspace use the Flux sources of this namespace. Repeat it for more, or give * for all.").PlaceHolder("NAMESPACE").StringsVar(&o.SharedFluxNamespaces)
	app.Flag("receiver-bind-address", "Address of the receiver of webhooks for pushes and pull requests, such as :9292. The default is none.").StringVar(&o.ReceiverAddress)
	app.Flag("receiver-secret", "Secret in --namespace whose values are the secrets that webhooks may be signed with.").Default("terraplane-receiver").StringVar(&o.ReceiverSecret)
}

func limitFlags(app *kingpin.Application, o *manager.Limits) {
	app.Flag(strings.TrimPrefix(memory.Flag, "--"), "How much memory modules, states and plans may take in the controller, over all operations, in MiB.").
		Default(strconv.Itoa(memory.DefaultBudgetMiB)).IntVar(&o.MemoryBudgetMiB)
	cache := engine.DefaultCacheLimits
	app.Flag("cache-max-idle", "Evict a downloaded plugin or engine, or a working directory, that is unused for this long.").
		Default(cache.MaxIdle.String()).DurationVar(&o.Cache.MaxIdle)
	app.Flag("cache-max-mib", "Evict the longest unused of them while they take more than this, in MiB.").
		Default(strconv.Itoa(cache.MaxMiB)).IntVar(&o.Cache.MaxMiB)
}
