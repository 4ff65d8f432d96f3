// Command terraform-provider-bench serves the provider of BenchmarkPeer as a plugin.
package main

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"github.com/terraplane/provider-terraplane/test/bench/peer/provider"
)

func main() { plugin.Serve(&plugin.ServeOpts{ProviderFunc: provider.New}) }
