// Command xpkglint pulls a provider package and reads it as Crossplane does,
// with Crossplane's own code. It prints what it found as JSON.
//
// It is a module of its own because that code brings sigstore and the SDKs of
// three clouds, which Terraplane should not depend on.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/crossplane/crossplane-runtime/v2/pkg/xpkg"
	"github.com/crossplane/crossplane-runtime/v2/pkg/xpkg/parser/yaml"
	pkgmetav1 "github.com/crossplane/crossplane/apis/v2/pkg/meta/v1"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type report struct {
	Name      string
	SafeStart bool
	Objects   []string
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: xpkglint REFERENCE")
		os.Exit(2)
	}
	r, err := lint(context.Background(), os.Args[1])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(r)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "xpkglint:", err)
		os.Exit(1)
	}
}

func lint(ctx context.Context, reference string) (*report, error) {
	ref, err := name.ParseReference(reference, name.StrictValidation)
	if err != nil {
		return nil, err
	}
	image, err := remote.Image(ref, remote.WithContext(ctx))
	if err != nil {
		return nil, errors.Wrap(err, "cannot pull")
	}
	stream, err := xpkg.ExtractPackageYAML(image)
	if err != nil {
		return nil, err
	}
	parser, err := yaml.New()
	if err != nil {
		return nil, err
	}
	pkg, err := parser.Parse(ctx, stream)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse")
	}
	if err := xpkg.NewProviderLinter().Lint(pkg); err != nil {
		return nil, errors.Wrap(err, "the linter objects")
	}
	meta, ok := pkg.GetMeta()[0].(*pkgmetav1.Provider)
	if !ok {
		return nil, errors.Errorf("the metadata is a %T, not a v1 Provider", pkg.GetMeta()[0])
	}
	r := &report{
		Name:      meta.Name,
		SafeStart: pkgmetav1.CapabilitiesContainFuzzyMatch(meta.GetCapabilities(), pkgmetav1.ProviderCapabilitySafeStart),
	}
	for _, o := range pkg.GetObjects() {
		if named, ok := o.(metav1.Object); ok {
			r.Objects = append(r.Objects, named.GetName())
		}
	}
	return r, nil
}
