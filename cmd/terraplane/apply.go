package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func applyCommand(ctx context.Context, app *application) {
	var o cli.ApplyOptions
	cmd := app.Command("apply", "Plan, show the plan, ask, and apply exactly that plan.")
	name := workspaceArg(cmd)
	cmd.Flag("auto-approve", "Apply without asking.").BoolVar(&o.AutoApprove)
	scopeFlags(cmd, &o.Scope)
	cmd.Flag("refresh-only", "Only bring the state up to date with the real world.").BoolVar(&o.RefreshOnly)
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Apply(ctx, *name, o) })
}
