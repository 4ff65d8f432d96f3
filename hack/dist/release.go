package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/version"
)

const defaultImage = "ghcr.io/terraplane/provider-terraplane"

// Crossplane wants a semantic version, and an image's tag cannot hold a "+".
var versionPattern = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)

// A release is one version being built.
type release struct {
	version string
	image   string
	out     string
	quick   bool

	tag name.Tag
}

func (r *release) validate() (err error) {
	if !versionPattern.MatchString(r.version) {
		return errors.Errorf("%q is not a version: write one such as v1.2.3 or v1.2.3-rc.1", r.version)
	}
	if r.tag, err = name.NewTag(r.image+":"+r.version, name.StrictValidation); err != nil {
		return errors.Errorf("%q is not a repository: write its registry and path with no tag, as in %s", r.image, defaultImage)
	}
	return errors.Wrap(os.MkdirAll(r.out, 0o755), "cannot create the directory of the results")
}

// compile returns the path of a program of ./cmd, built for a platform.
func (r *release) compile(ctx context.Context, program, goos, goarch string) (string, error) {
	say("Compiling %s for %s_%s.", program, goos, goarch)
	target := filepath.Join(r.out, "build", goos+"_"+goarch, program)
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w -X " + version.Symbol + "=" + r.version, "-o", target}
	env := append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)
	if !r.quick {
		args, env = append(args, "-trimpath", "-race=false"), append(env, "CGO_ENABLED=0")
	}
	cmd := exec.CommandContext(ctx, "go", append(args, "./cmd/"+program)...)
	cmd.Env, cmd.Stderr = env, os.Stderr
	return target, errors.Wrapf(cmd.Run(), "cannot compile %s", program)
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
