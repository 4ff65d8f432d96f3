package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func runsCommand(ctx context.Context, app *application) {
	var format cli.Format
	cmd := app.Command("runs", "List a Workspace's runs, newest first.")
	name := workspaceArg(cmd)
	formatFlag(cmd, &format, cli.Wide, cli.Name)
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Runs(ctx, *name, format) })
}
