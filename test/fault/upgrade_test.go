//go:build linux

package fault

import "github.com/terraplane/provider-terraplane/test/harness"

const upgradeName = "upgrade"

// runRelease switches to the last release's controller, which then does all that
// comes before the fault.
func runRelease(c *testCase) {
	first := c.fixture.first
	first.stop()
	first.disk.wipe(c.t)
	first.env.Provider.Use(harness.ReleasedProvider(c.t))
	first.start()
}

// upgrade replaces the released controller's pod with one of the current build.
func upgrade(c *testCase) {
	first := c.fixture.first
	switch {
	case c.at(atRest):
		first.stop()
	case c.choose("the released provider is killed, not stopped"):
		c.crash()
	default:
		c.mayAskUser, first.up = false, false // After SIGTERM the controller has time to store its result.
		first.env.Provider.StopWhile(c.breakpoint.release)
	}
	first.disk.wipe(c.t)
	first.env.Provider.Use(harness.ProviderProgram(c.t))
	first.start()
	if c.at(atRest) {
		c.request(c.operation)
	}
}
