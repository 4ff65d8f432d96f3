// Package xpkg embeds the contents of the Crossplane package.
package xpkg

import "embed"

// CRDs holds every CRD, as crds/*.yaml.
//
//go:embed crds/*.yaml
var CRDs embed.FS
