package manager

import (
	"context"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/flux"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/controller/pullrequest"
	"github.com/terraplane/provider-terraplane/internal/controller/workspace"
	"github.com/terraplane/provider-terraplane/internal/receiver"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/internal/terraform/source"
)

// SourceOptions say where Workspaces' modules may come from, and how changes are noticed.
type SourceOptions struct {
	// Limits are the defaults if they are zero.
	Limits source.Limits

	SharedFluxNamespaces []string

	// ReceiverAddress is empty or "0" for no receiver.
	ReceiverAddress string
	ReceiverSecret  string
}

// newSources returns what Workspaces fetch with, and adds the receiver to the manager.
func newSources(ctx context.Context, mgr manager.Manager, rt *lifecycle.Runtime, pullRequests *pullrequest.Controller, o Options) (workspace.Sources, error) {
	changed := rt.Inputs.Watcher.Changed
	received := func(key async.Key) {
		changed(key)
		pullRequests.Received(key)
	}
	sources := workspace.Sources{
		Cache:  source.NewCache(o.Sources.Limits, o.WorkDir),
		Pushes: receiver.NewPushes(rt.Typed, o.Namespace, received),
		Flux: &flux.Sources{
			Objects: rt.Dynamic, Metadata: rt.Metadata, Log: o.Log, SharedNamespaces: o.Sources.SharedFluxNamespaces, Changed: changed, Lifetime: ctx,
		},
	}
	address := o.Sources.ReceiverAddress
	receives := address != "" && address != "0"

	// Every replica serves, and only the leader watches for what they have recorded. The leader
	// of a shard does so even without a receiver, since one deployment receives for all.
	if receives {
		log := o.Log.WithName("receiver")
		tokens := &receiver.Tokens{Secrets: rt.Typed.CoreV1().Secrets(o.Namespace), Name: o.Sources.ReceiverSecret, Log: log}
		if err := mgr.Add(&manager.Server{Name: "receiver", Server: receiver.New(tokens, sources.Pushes, log).Server(address)}); err != nil {
			return sources, errors.Wrap(err, "cannot add the receiver to the manager")
		}
	}
	if !receives && o.Shard == shard.Default {
		return sources, nil
	}
	return sources, errors.Wrap(mgr.Add(sources.Pushes), "cannot add the watch of pushes to the manager")
}
