package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func cancelCommand(ctx context.Context, app *application) {
	cmd := app.Command("cancel", "Stop a run. What it has done stays in the state.")
	name := workspaceArg(cmd)
	id := idArg(cmd, argRun, "The run's ID. The default is the one under way.")
	wait := waitFlag(cmd, "the run to stop")
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Cancel(ctx, *name, *id, *wait) })
}
