package main

import (
	"context"
	"embed"
	"os"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"
)

var (
	//go:embed completion
	scripts embed.FS

	shells = []string{"bash", "zsh", "fish"}
)

func completionCommand(_ context.Context, app *application) {
	cmd := app.Command("completion", "Print the completion script of bash, zsh or fish.")
	shell := cmd.Arg(argShell, "bash, zsh or fish.").Required().Enum(shells...)
	cmd.Action(func(*kingpin.ParseContext) error {
		script, err := scripts.ReadFile("completion/" + *shell)
		if err == nil {
			_, err = os.Stdout.Write(script)
		}
		return errors.Wrap(err, "cannot print the script")
	})
}
