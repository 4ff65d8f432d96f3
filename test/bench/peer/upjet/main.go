// Command upjet is the baseline of BenchmarkPeer: a Crossplane provider of one kind, on
// upjet's in-process runtime. It takes the flags that test/harness gives a controller.
package main

import (
	"io"
	"log"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	random "github.com/terraplane/provider-terraplane/apis/random/v1alpha1"
)

type options struct {
	namespace, metricsAddress, healthAddress string
	poll                                     time.Duration
	workers                                  int
}

func main() {
	var o options
	app := kingpin.New("upjet", "Reconciles Pets with upjet's runtime.")
	app.Flag("watch-namespace", "The namespace to serve.").Required().StringVar(&o.namespace)
	app.Flag("poll", "How often each resource is read.").Required().DurationVar(&o.poll)
	app.Flag("workers", "How many reconciles may run at once.").Required().IntVar(&o.workers)
	app.Flag("metrics-bind-address", "Address of /metrics.").Required().StringVar(&o.metricsAddress)
	app.Flag("health-probe-bind-address", "Address of /readyz.").Required().StringVar(&o.healthAddress)
	app.Flag("work-dir", "Ignored.").String()
	app.Flag("download-engines", "Ignored.").Bool()
	kingpin.MustParse(app.Parse(os.Args[1:]))
	app.FatalIfError(run(o), "")
}

func run(o options) error {
	log.SetOutput(io.Discard) // The Terraform SDK writes its debug lines there.
	ctrl.SetLogger(zap.New())
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, random.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return errors.Wrap(err, "cannot register the API types")
	}
	cfg, err := ctrl.GetConfig()
	if err != nil {
		return errors.Wrap(err, "cannot find the API server")
	}
	cfg.QPS = -1 // Terraplane has no limit either.
	mgr, err := ctrl.NewManager(cfg, ctrl.Options{
		Scheme: scheme, Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{o.namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: o.metricsAddress}, HealthProbeBindAddress: o.healthAddress,
	})
	if err != nil {
		return errors.Wrap(err, "cannot connect to the API server")
	}
	if err := mgr.AddReadyzCheck("ping", healthz.Ping); err != nil {
		return errors.Wrap(err, "cannot add the health probe")
	}
	if err := addController(mgr, o); err != nil {
		return errors.Wrap(err, "cannot add the controller")
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
