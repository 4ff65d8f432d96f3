// Package examples embeds the example manifests, for `terraplane example`.
package examples

import "embed"

// FS holds every example.
//
//go:embed */*.yaml */*/*.yaml
var FS embed.FS
