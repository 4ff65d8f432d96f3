// Package version tells which version of Terraplane a program is.
package version

import "runtime/debug"

// Symbol is what a release build sets with the linker's -X flag.
const Symbol = "github.com/terraplane/provider-terraplane/internal/version.release"

var release string

// String returns the release's version, or else the one that Go recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
