package main

import (
	"context"

	"github.com/terraplane/provider-terraplane/internal/cli"
)

func listCommand(ctx context.Context, app *application) {
	var o cli.ListOptions
	cmd := app.Command("list", "List Workspaces.").Alias("ls")
	cmd.Flag("all-namespaces", "List those of every namespace.").Short('A').BoolVar(&o.AllNamespaces)
	cmd.Flag("selector", "List those whose labels match, such as team=a.").Short('l').PlaceHolder("LABELS").SetValue(shortValue{&o.Selector})
	formatFlag(cmd, &o.Format, cli.Wide, cli.Name)
	app.onCluster(ctx, cmd, func(ctx context.Context, s *cli.Session) error { return s.List(ctx, o) })
}
