// Package e2e tests the built programs as a user meets them.
package e2e

import (
	"os"
	"testing"

	"github.com/terraplane/provider-terraplane/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
