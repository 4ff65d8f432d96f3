// Package bench measures the built provider from outside.
package bench

import (
	"os"
	"testing"

	"github.com/terraplane/provider-terraplane/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
