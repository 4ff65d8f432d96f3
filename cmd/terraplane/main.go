// Command terraplane is Terraplane's command line.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kingpin/v2"

	"github.com/terraplane/provider-terraplane/internal/engine"
)

// A command adds itself and its flags to app, with an action that ends soon
// after ctx does.
type command func(ctx context.Context, app *kingpin.Application)

var commands = []command{devCommand}

func main() {
	engine.RunReaperIfAsked()

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, stop)

	app := kingpin.New("terraplane", "Runs Terraform from Kubernetes.").UsageWriter(os.Stdout)
	app.HelpFlag.Short('h')
	for _, add := range commands {
		add(ctx, app)
	}
	_, err := app.Parse(os.Args[1:])
	app.FatalIfError(err, "")
}
