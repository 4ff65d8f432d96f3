package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func planCommand(ctx context.Context, app *application) {
	var o cli.PlanOptions
	cmd := app.Command("plan", "Show what an apply would change, and change nothing.")
	name := workspaceArg(cmd)
	scopeFlags(cmd, &o.Scope)
	cmd.Flag("engine-version", "Plan with this version of the engine.").PlaceHolder("VERSION").StringVar(&o.EngineVersion)
	cmd.Flag("detailed-exitcode", "Exit with 0 for no changes, 1 for an error and 2 for changes.").BoolVar(&o.DetailedExitCode)
	formatFlag(cmd, &o.Format)
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Plan(ctx, *name, o) })
}
