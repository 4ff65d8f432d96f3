// Command generator writes the API types, CRDs, kinds and examples for the
// Terraform providers in config/providers.yaml.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/generator"
)

func main() {
	app := kingpin.New("generator", "Generate API types, CRDs, kinds and examples from config/providers.yaml.")
	root := app.Flag("root", "Top of the repository.").Default(".").ExistingDir()
	pluginDir := app.Flag("plugin-dir", "Unpacked provider mirror, tried before the registry.").Envar("TERRAPLANE_PLUGIN_DIR").String()
	check := app.Flag("check", "Write nothing, and fail if any generated file is out of date.").Bool()
	kingpin.MustParse(app.Parse(os.Args[1:]))

	app.FatalIfError(run(*root, *pluginDir, *check), "")
}

func run(root, pluginDir string, check bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	files, err := generator.Generate(ctx, root, generator.FromTofu(pluginDir))
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return errors.Wrap(err, "stopped before writing anything")
	}
	if check {
		return checkCurrent(files, root)
	}

	diffs, err := files.Write(root)
	if err != nil {
		return err
	}
	fmt.Printf("Generated %d files; %d changed.\n", len(files), len(diffs))
	return nil
}

func checkCurrent(files generator.Files, root string) error {
	diffs, err := files.Diff(root)
	if err != nil {
		return err
	}
	if len(diffs) == 0 {
		fmt.Printf("All %d generated files are current.\n", len(files))
		return nil
	}
	var list strings.Builder
	for _, d := range diffs {
		fmt.Fprintf(&list, "\n  %s: %s", d.State, d.Path)
	}
	return errors.Errorf("generated files are out of date. Run make generate and commit the result:%s", list.String())
}
