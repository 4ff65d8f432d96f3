package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func showCommand(ctx context.Context, app *application) {
	cmd := app.Command("show", "Print a plan that has been made.")
	name := workspaceArg(cmd)
	id := idArg(cmd, argRun, "A run's or a plan's ID. The default is the newest run.")
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Show(ctx, *name, *id) })
}
