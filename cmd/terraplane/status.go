package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func statusCommand(ctx context.Context, app *application) {
	var format cli.Format
	cmd := app.Command("status", "Describe a Workspace and its current run.")
	name := workspaceArg(cmd)
	formatFlag(cmd, &format, cli.Name)
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Status(ctx, *name, format) })
}
