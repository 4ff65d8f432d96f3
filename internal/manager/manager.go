// Package manager puts the controllers together and runs them.
package manager

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/terraplane/provider-terraplane/apis"
	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/generated"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/controller/metrics"
	"github.com/terraplane/provider-terraplane/internal/controller/notifier"
	"github.com/terraplane/provider-terraplane/internal/controller/policies"
	"github.com/terraplane/provider-terraplane/internal/controller/providerconfig"
	"github.com/terraplane/provider-terraplane/internal/controller/pullrequest"
	"github.com/terraplane/provider-terraplane/internal/controller/shipped"
	"github.com/terraplane/provider-terraplane/internal/controller/terraformprovider"
	"github.com/terraplane/provider-terraplane/internal/controller/workspace"
	"github.com/terraplane/provider-terraplane/internal/devenv/tools"
	"github.com/terraplane/provider-terraplane/internal/memory"
	"github.com/terraplane/provider-terraplane/internal/resource/driver/enginecli"
	"github.com/terraplane/provider-terraplane/internal/resource/driver/plugin"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor/hcp"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor/jobs"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor/local"
)

// Run runs Terraplane until ctx ends and every operation has stored its result. The
// program's main function must call engine.RunReaperIfAsked.
func Run(ctx context.Context, cfg *rest.Config, o Options) error {
	o = o.withDefaults()
	if err := o.validate(); err != nil {
		return err
	}
	memory.SetBudget(o.Limits.MemoryBudgetMiB)
	if os.Getenv("GOGC") == "" { // Otherwise the user has chosen how often garbage is collected.
		go memory.LimitHeapGrowth(ctx)
	}
	host, err := newHost(o)
	if err != nil {
		return err
	}
	defer host.Close()
	go host.KeepCacheWithin(ctx, o.Limits.Cache)
	mgr, err := newManager(cfg, o)
	if err != nil {
		return err
	}
	rt, err := newRuntime(mgr, o)
	if err != nil {
		return err
	}
	kindOptions := generated.Options{Driver: enginecli.New(host), ReadLane: async.Runs, ChangeLane: async.Runs} // Even its reads start an engine.
	if o.Driver.Name != CLIDriver {
		driver := plugin.New(host, o.Driver.Limits, rt.Metrics)
		defer driver.Close()
		kindOptions = generated.Options{Driver: driver, ReadLane: async.Short, ChangeLane: async.Changes}
	}
	// A manager that loses the leader election returns at once, while engines may still be
	// saving their state.
	defer rt.Pool.Drain(o.Pool.shutdownTimeout())
	go warnWithoutStandingRole(ctx, rt.Typed, o.Log)
	providerconfig.Serve(mgr, rt)
	notifier.Serve(mgr, rt)
	inJobs := jobs.New(mgr.GetConfig(), rt.Typed, jobs.Options{
		Namespace: o.Namespace, Image: o.JobImage, FallbackNamespace: o.JobFallbackNamespace, DownloadEngines: o.DownloadEngines, Log: o.Log,
	})
	executors := executor.Executors{
		v1alpha1.ExecutionLocal: local.New(host),
		v1alpha1.ExecutionJob:   inJobs,
		v1alpha1.ExecutionHCP:   &hcp.Executor{},
	}
	pullRequests := pullrequest.New(rt, mgr.GetClient(), o.ClusterName)
	sources, err := newSources(ctx, mgr, rt, pullRequests, o)
	if err != nil {
		return err
	}
	workspace.Serve(mgr, rt, executors, sources, pullRequests.Run)
	kindOptions.Output = workspace.NewReader(rt).Output
	generatedKinds := generated.NewKinds(mgr, rt, kindOptions)
	for _, k := range shipped.All() {
		generatedKinds.Serve(k)
	}
	terraformprovider.Serve(mgr, rt, generatedKinds, func(ctx context.Context, source, version string) (*tfjson.ProviderSchema, error) {
		return plugin.ReadSchema(ctx, host, source, version)
	})
	return errors.Wrap(mgr.Start(ctx), "the provider stopped")
}

func newHost(o Options) (*engine.Host, error) {
	opts := engine.Options{WorkDir: o.WorkDir, PluginDir: o.PluginDir, PluginMirror: o.PluginMirror, Log: o.Log}
	for _, k := range shipped.All() {
		opts.Aliases = append(opts.Aliases, k.Provider.Source)
	}
	if o.DownloadEngines {
		opts.Install = func(ctx context.Context, name engine.Name, version string) (string, error) {
			dir, err := filepath.Abs(filepath.Join(o.WorkDir, "engines")) // Engines run in other directories.
			if err != nil {
				return "", errors.Wrap(err, "cannot locate the work directory")
			}
			return tools.FetchEngine(ctx, dir, name.Program(), version)
		}
	}
	host, err := engine.NewHost(opts)
	if err != nil {
		return nil, err
	}
	return host, host.Guard()
}

func newManager(cfg *rest.Config, o Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, extv1.AddToScheme, authorizationv1.AddToScheme, apis.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "cannot register the API types")
	}
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1 // Leave rate limiting to the API server's priority and fairness.
	cfg.Wrap(nameMissingRules)
	opts := manager.Options{
		Scheme:           scheme,
		EventBroadcaster: record.NewBroadcaster(record.WithCorrelatorOptions(workspace.EventCorrelation())), //nolint:staticcheck // It lasts as long as the process.
		Logger:           o.Log,
		Cache:            cacheOptions(o),
		Client:           client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}},

		Metrics:                 metricsserver.Options{BindAddress: cmp.Or(o.MetricsAddress, "0")},
		HealthProbeBindAddress:  o.HealthAddress,
		PprofBindAddress:        o.PprofAddress,
		GracefulShutdownTimeout: ptr.To(o.Pool.shutdownTimeout()),

		LeaderElection:                o.LeaderElection,
		LeaderElectionID:              o.Shard.Qualify("terraplane"),
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 ptr.To(time.Minute),
		RenewDeadline:                 ptr.To(50 * time.Second),
	}
	mgr, err := manager.New(cfg, opts)
	if err != nil {
		return nil, errors.Wrap(err, "cannot connect to the API server")
	}
	return mgr, errors.Wrap(mgr.AddHealthzCheck("ping", healthz.Ping), "cannot add the health probe")
}

func newRuntime(mgr manager.Manager, o Options) (*lifecycle.Runtime, error) {
	cfg, httpClient := mgr.GetConfig(), mgr.GetHTTPClient()
	live, liveErr := client.NewWithWatch(cfg, client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: httpClient})
	typed, typedErr := kubernetes.NewForConfigAndClient(cfg, httpClient)
	names, namesErr := metadata.NewForConfigAndClient(cfg, httpClient)
	objects, objectsErr := dynamic.NewForConfigAndClient(cfg, httpClient)
	err := cmp.Or(liveErr, typedErr, namesErr, objectsErr)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create an API client")
	}
	rt := &lifecycle.Runtime{
		Live: live, LiveWatch: live, Typed: typed, Metadata: names, Dynamic: objects,
		Store: store.New(live, o.Namespace, store.WithKeptVersions(*o.StateVersions)), Pool: o.newPool(), Queues: &lifecycle.Queues{}, Log: o.Log, Poll: o.Poll, Namespaces: o.WatchNamespaces,
		Shard: o.Shard,
	}
	if err := addInputs(mgr, rt, o); err != nil {
		return nil, err
	}
	rt.Metrics = metrics.New(ctrlmetrics.Registry, rt.Pool.Load)
	if rt.Controllers, err = lifecycle.NewSupervisor(mgr, names, typed.Discovery()); err != nil {
		return nil, err
	}
	if err := policies.Serve(mgr, rt, o.Namespace); err != nil {
		return nil, err
	}
	metrics.RegisterObjects(ctrlmetrics.Registry, rt.EachManaged)
	return rt, errors.Wrap(mgr.Add(rt.Pool), "cannot add the pool to the manager")
}

// addInputs sets rt.Inputs and rt.Shards. The list of shards is a ConfigMap, and is followed
// through the watch of inputs, so that an install without shards needs no further watch.
func addInputs(mgr manager.Manager, rt *lifecycle.Runtime, o Options) error {
	rt.Shards = shard.NewRegistry(rt.Live, o.Namespace, o.Shard, o.Log, rt.ShardsChanged)
	registry := async.Key{Kind: shard.RegistryName}
	rt.Inputs = &inputs.Resolver{Client: mgr.GetClient(), Namespace: o.Namespace, Watcher: inputs.NewWatcher(func(reader async.Key) {
		if reader == registry {
			rt.Shards.Refresh()
		} else {
			rt.Queues.Wake(reader)
		}
	})}
	rt.Inputs.For(registry).WatchOwnConfigMap(shard.RegistryName)
	watch := manager.RunnableFunc(func(ctx context.Context) error {
		rt.Inputs.Watcher.Run(ctx, rt.Metadata, o.Log)
		return nil
	})
	if err := mgr.Add(watch); err != nil {
		return errors.Wrap(err, "cannot add the watch of inputs to the manager")
	}
	return errors.Wrap(mgr.Add(rt.Shards), "cannot add the list of shards to the manager")
}
