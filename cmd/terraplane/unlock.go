package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func unlockCommand(ctx context.Context, app *application) {
	cmd := app.Command("unlock", "Release someone else's lock on the state.")
	name := workspaceArg(cmd)
	id := idArg(cmd, "lock", "The lock's ID. Without it, the lock is shown and you are asked.")
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Unlock(ctx, *name, *id) })
}
