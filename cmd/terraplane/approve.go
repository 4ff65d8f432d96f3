package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func approveCommand(ctx context.Context, app *application) {
	cmd := app.Command("approve", "Apply the plan that waits for approval.")
	name := workspaceArg(cmd)
	id := idArg(cmd, argPlan, "The plan's ID. Without it, the plan is shown and you are asked.")
	wait := waitFlag(cmd, "the apply to end")
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Approve(ctx, *name, *id, *wait) })
}
