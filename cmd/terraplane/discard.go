package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func discardCommand(ctx context.Context, app *application) {
	cmd := app.Command("discard", "Drop the plan that waits for approval.")
	name := workspaceArg(cmd)
	id := idArg(cmd, argPlan, "The plan's ID. The default is whichever waits.")
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Discard(ctx, *name, *id) })
}
