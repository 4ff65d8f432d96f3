package main

import (
	"context"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/pkg/errors"
)

func (r *release) push(ctx context.Context, architectures []string) error {
	var index v1.ImageIndex = empty.Index
	for _, arch := range architectures {
		image, err := readPackage(r.packageFile(arch))
		if err != nil {
			return errors.Wrapf(err, "cannot read %s (make package builds it)", r.packageFile(arch))
		}
		platform := &v1.Platform{OS: "linux", Architecture: arch}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	if err := remote.WriteIndex(r.tag, index, registryOptions(ctx)...); err != nil {
		return errors.WithStack(err)
	}
	digest, err := index.Digest()
	if err != nil {
		return errors.WithStack(err)
	}
	say("Pushed %s@%s.", r.tag, digest)
	return nil
}

// readPackage returns an .xpkg as an OCI image, with its layers annotated.
func readPackage(file string) (v1.Image, error) {
	stored, err := tarball.ImageFromPath(file, nil)
	if err != nil {
		return nil, err
	}
	config, err := stored.ConfigFile()
	if err != nil {
		return nil, err
	}
	layers, err := stored.Layers()
	if err != nil {
		return nil, err
	}
	annotated := make([]mutate.Addendum, len(layers))
	for i, layer := range layers {
		digest, err := layer.Digest()
		if err != nil {
			return nil, err
		}
		annotated[i] = mutate.Addendum{Layer: layer, MediaType: types.OCILayer}
		if value, ok := config.Config.Labels[layerLabel(digest)]; ok {
			annotated[i].Annotations = map[string]string{layerAnnotation: value}
		}
	}
	image, err := mutate.Append(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), annotated...)
	if err != nil {
		return nil, err
	}
	return mutate.ConfigFile(image, config)
}
