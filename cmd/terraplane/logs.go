package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func logsCommand(ctx context.Context, app *application) {
	cmd := app.Command("logs", "Print a run's log.")
	name := workspaceArg(cmd)
	id := idArg(cmd, argRun, "The run's ID. The default is the newest.")
	follow := cmd.Flag("follow", "Follow the run to its end, and fail unless it succeeds.").Short('f').Bool()
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Logs(ctx, *name, *id, *follow) })
}
