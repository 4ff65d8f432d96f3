package main

import (
	"context"
	"time"

	xpcontroller "github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/upjet/v2/pkg/config"
	upjet "github.com/crossplane/upjet/v2/pkg/controller"
	"github.com/crossplane/upjet/v2/pkg/controller/handler"
	"github.com/crossplane/upjet/v2/pkg/metrics"
	"github.com/crossplane/upjet/v2/pkg/terraform"
	sdk "github.com/hashicorp/terraform-plugin-sdk/v2/terraform"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	random "github.com/terraplane/provider-terraplane/apis/random/v1alpha1"
	"github.com/terraplane/provider-terraplane/test/bench/peer/provider"
)

// addController has the parts that upjet generates for an asynchronous resource of the
// Terraform Plugin SDK. It leaves out the global rate limiter, since Terraplane has none.
func addController(mgr ctrl.Manager, o options) error {
	gvk := random.Pet_GroupVersionKind
	kind, name := resource.ManagedKind(gvk), managed.ControllerName(gvk.String())
	log := logging.NewLogrLogger(mgr.GetLogger())

	pet := config.DefaultResource(provider.ResourceType, provider.New().ResourcesMap[provider.ResourceType], nil, nil)
	pet.ExternalName = config.IdentifierFromProvider
	operations, requeues := upjet.NewOperationStore(log), handler.NewEventHandler(handler.WithLogger(log))
	connector := upjet.NewTerraformPluginSDKAsyncConnector(mgr.GetClient(), operations, configureProvider(), pet,
		upjet.WithTerraformPluginSDKAsyncLogger(log),
		upjet.WithTerraformPluginSDKAsyncConnectorEventHandler(requeues),
		upjet.WithTerraformPluginSDKAsyncCallbackProvider(upjet.NewAPICallbacks(mgr, kind, upjet.WithEventHandler(requeues), upjet.WithStatusUpdates(false))),
		upjet.WithTerraformPluginSDKAsyncMetricRecorder(metrics.NewMetricRecorder(gvk, mgr, o.poll)),
		upjet.WithTerraformPluginSDKAsyncManagementPolicies(true),
	)
	reconciler := managed.NewReconciler(mgr, kind,
		managed.WithExternalConnector(connector),
		managed.WithLogger(log),
		managed.WithRecorder(event.NewAPIRecorder(mgr.GetEventRecorderFor(name))), //nolint:staticcheck // The generated controllers use it.
		managed.WithFinalizer(upjet.NewOperationTrackerFinalizer(operations, resource.NewAPIFinalizer(mgr.GetClient(), managed.FinalizerName))),
		managed.WithTimeout(3*time.Minute),
		managed.WithInitializers(), // The Terraform provider chooses the external name.
		managed.WithPollInterval(o.poll),
		managed.WithPollJitterHook(o.poll/20),
		managed.WithManagementPolicies(),
	)
	return ctrl.NewControllerManagedBy(mgr).Named(name).
		WithOptions(xpcontroller.Options{MaxConcurrentReconciles: o.workers}.ForControllerRuntime()).
		WithEventFilter(resource.DesiredStateChanged()).
		Watches(&random.Pet{}, requeues).
		Complete(reconciler)
}

// configureProvider takes the settings from the cached Secret bench. A real provider would
// also read a ProviderConfig and keep a ProviderConfigUsage, so this favours upjet.
func configureProvider() terraform.SetupFn {
	unconfigured := provider.New()
	return func(ctx context.Context, kube client.Client, pet resource.Managed) (terraform.Setup, error) {
		secret := &corev1.Secret{}
		if err := kube.Get(ctx, client.ObjectKey{Namespace: pet.GetNamespace(), Name: "bench"}, secret); err != nil {
			return terraform.Setup{}, errors.Wrap(err, "cannot read the settings")
		}
		settings, configured := map[string]any{"dir": string(secret.Data["dir"])}, *unconfigured
		if problems := configured.Configure(ctx, &sdk.ResourceConfig{Config: settings}); problems.HasError() {
			return terraform.Setup{}, errors.Errorf("cannot configure the Terraform provider: %v", problems)
		}
		return terraform.Setup{Configuration: settings, Meta: configured.Meta()}, nil
	}
}
