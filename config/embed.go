// Package config holds the list of Terraform providers that Terraplane ships.
package config

import _ "embed" // For ProvidersYAML.

// ProvidersYAML is providers.yaml, the one place that pins their versions.
//
//go:embed providers.yaml
var ProvidersYAML []byte
