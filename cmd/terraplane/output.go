package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func outputCommand(ctx context.Context, app *application) {
	var o cli.OutputOptions
	cmd := app.Command("output", "Print a Workspace's outputs.")
	name := workspaceArg(cmd)
	cmd.Arg(argOutput, "The one output to print, even if it is sensitive.").StringVar(&o.Name)
	cmd.Flag("raw", "Print the named output with no quotes and no line end.").BoolVar(&o.Raw)
	cmd.Flag("show-sensitive", "Print sensitive outputs too.").BoolVar(&o.ShowSensitive)
	formatFlag(cmd, &o.Format)
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.Output(ctx, *name, o) })
}
