package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/alecthomas/kingpin/v2"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/examples"
)

func exampleCommand(_ context.Context, app *application) {
	cmd := app.Command("example", "Print an example manifest, or list them.")
	name := cmd.Arg("name", "An example, or a directory of them such as demo.").String()
	cmd.Action(func(*kingpin.ParseContext) error { return printExample(os.Stdout, *name) })
}

func printExample(out io.Writer, name string) error {
	name = strings.TrimSuffix(path.Clean(name), ".yaml")
	var text bytes.Buffer
	err := fs.WalkDir(examples.FS, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		switch example := strings.TrimSuffix(file, ".yaml"); {
		case name == ".":
			fmt.Fprintln(&text, example)
		case example == name || strings.HasPrefix(example, name+"/"):
			data, err := examples.FS.ReadFile(file)
			if err != nil {
				return err
			}
			if text.Len() > 0 {
				text.WriteString("---\n")
			}
			fmt.Fprintf(&text, "%s\n", bytes.TrimSpace(data))
		}
		return nil
	})
	if err != nil {
		return errors.Wrap(err, "cannot read the examples")
	}
	if text.Len() == 0 {
		return errors.Errorf("there is no example %q; `terraplane example` lists them", name)
	}
	_, err = text.WriteTo(out)
	return errors.WithStack(err)
}
