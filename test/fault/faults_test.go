//go:build linux

package fault

import (
	"strings"
	"time"
)

// A fault is one thing that goes wrong.
type fault struct {
	name   string
	phases []phase

	// lossWindow has the phases in which this fault can lose an apply's result, whatever
	// the controller does.
	lossWindow []phase

	// appliesTo reports whether the fault can happen in a scenario. Optional.
	appliesTo func(scenario) bool

	// skipForJobs is true if the fault hits the controller's engines or disk, which a
	// Workspace that runs in Jobs does not use.
	skipForJobs bool

	// begin is called before the object is created. Optional.
	begin func(*testCase)

	// inject causes the fault while the operation is held at the phase. It then releases
	// or drops the held message, and returns when the fault is over.
	inject func(*testCase)
}

var untilStateIsWritten = []phase{beforeIntent, afterIntent, midChange, committed}

var faults = []fault{
	{name: "kill-provider", phases: duringOperation, lossWindow: inApply, inject: killProvider},
	{name: "replace-pod", phases: duringOperation, lossWindow: inApply, inject: replacePod},
	{name: "kill-unheard", skipForJobs: true, phases: inDatabase, lossWindow: inDatabase, inject: killUnheard, appliesTo: func(s scenario) bool {
		return s.variant.kind == workspaceKind && s.operation != remove
	}},
	{name: "kill-engine", skipForJobs: true, phases: inDatabase, lossWindow: inDatabase, inject: killEngine, appliesTo: func(s scenario) bool {
		return s.variant.driver == cliDriver
	}},
	{name: "kill-plugin", skipForJobs: true, phases: duringOperation, lossWindow: inDatabase, inject: killPlugin, appliesTo: func(s scenario) bool {
		return s.variant.driver == pluginDriver || s.at(inDatabase...)
	}},
	{name: "cut-request", phases: inStore, inject: func(c *testCase) { c.breakpoint.drop() }},
	{name: "short-outage", phases: duringOperation, inject: shortOutage},
	{name: "long-outage", phases: inApply, inject: longOutage},
	{name: "partition", phases: inApply, lossWindow: inApply, inject: partition},
	{name: "overlap", phases: duringOperation, inject: overlap},
	{name: "full-disk", skipForJobs: true, phases: duringOperation, lossWindow: untilStateIsWritten, inject: fullDisk},
	{name: "size-limit", skipForJobs: true, phases: duringOperation, lossWindow: untilStateIsWritten, inject: sizeLimit},
	{name: "wipe-disk", skipForJobs: true, phases: duringOperation, inject: wipeDisk},
	{name: "damage-head", phases: []phase{atRest, committed}, inject: damageHead, appliesTo: func(s scenario) bool {
		return !s.variant.jobs || s.at(atRest) // A Job's result is not collected while the head is damaged.
	}},
	{name: damageChunkName, phases: []phase{atRest}, inject: damageChunk, appliesTo: func(s scenario) bool {
		return s.variant.kind != roleKind // Its state is never large.
	}},
	{name: killRunnerName, phases: inDatabase, lossWindow: inDatabase, inject: killRunner, appliesTo: func(s scenario) bool { return s.variant.jobs }},
	{name: fullStoreName, phases: []phase{atRest, afterIntent, midChange, committed, beforeResult}, inject: fullStore},
	{name: upgradeName, phases: append([]phase{atRest}, duringOperation...), lossWindow: inApply, begin: runRelease, inject: upgrade},
}

// The timings of a lease, from docs/store.md.
const (
	leaseGiveUp = 20 * time.Second
	leaseExpiry = 30 * time.Second
)

// killProvider simulates a container's restart, which keeps the work directory.
func killProvider(c *testCase) {
	c.crash()
	c.fixture.first.start()
}

// replacePod simulates the loss of a pod: the new one has an empty work directory.
func replacePod(c *testCase) {
	c.crash()
	c.fixture.first.disk.wipe(c.t)
	c.fixture.first.api.endOutage()
	c.fixture.first.start()
}

// crash kills the controller, and waits for every process that it started to exit by
// itself.
func (c *testCase) crash() {
	c.fixture.first.kill()
	c.until("the dead provider's processes to end", c.strayProcesses)
	if c.variant.jobs && c.at(inDatabase...) {
		c.breakpoint.release() // The Job lives on, and so does its connection to PostgreSQL.
		return
	}
	c.breakpoint.drop()
}

// killUnheard lets a change end while the API server is out, so that its result is never
// stored.
func killUnheard(c *testCase) {
	releaseIntoOutage(c)
	replacePod(c)
}

func killEngine(c *testCase) {
	c.fixture.first.killDescendants(c.t, process.isEngine)
	c.breakpoint.release()
}

func killPlugin(c *testCase) {
	plugin := "terraform-provider-postgresql"
	if c.variant.kind == passwordKind {
		plugin = "terraform-provider-random"
	}
	c.fixture.first.killDescendants(c.t, func(p process) bool { return strings.HasPrefix(p.program, plugin) })
	c.breakpoint.release()
}

func shortOutage(c *testCase) {
	releaseIntoOutage(c)
	c.fixture.first.api.endOutage()
}

func releaseIntoOutage(c *testCase) {
	api := c.fixture.first.api
	api.setOutage(refusing)
	c.breakpoint.release()
	c.until("the provider to meet the outage", func() string {
		seen := api.requestCounts()
		// A Workspace's engine waits for its journal, so it never comes to a result.
		if c.at(beforeResult) || c.at(inDatabase...) && c.variant.kind != workspaceKind {
			return problemUnless(seen.refusedResults >= 2, "it has not tried twice to store its result")
		}
		return problemUnless(seen.refused >= 3, "too few requests were refused")
	})
}

func longOutage(c *testCase) {
	api := c.fixture.first.api
	api.setOutage(hanging)
	if c.choose("the change ends during the outage") {
		c.breakpoint.release()
	}
	c.releaseSlot()
	time.Sleep(leaseExpiry + time.Second) // The outage must outlast the lease.
	api.endOutage()
	c.breakpoint.release()
}

// partition cuts the first controller off from the API server before it can store
// its result. A second controller takes over, and then the first reconnects with its
// outdated result.
func partition(c *testCase) {
	first := c.fixture.first
	first.api.setOutage(hanging)
	c.breakpoint.release()
	c.fixture.startSecond(c.object.key())
	c.releaseSlot()
	c.waitOutcome()
	first.api.endOutage()
	first.stop()
}

// overlap starts a second controller on the same store during the operation, as a
// rolling update does.
func overlap(c *testCase) {
	held := time.Now()
	second := c.fixture.startSecond(c.object.key())
	c.until("the second provider to read the record", func() string { return problemUnless(second.api.requestCounts().reads > 0, "it has not") })
	// A held write to the store also blocks the lease's renewals. If that lasted longer
	// than leaseGiveUp, the first controller has given the operation up.
	c.mayAskUser = c.mayAskUser || c.at(inStore...) && time.Since(held) > leaseGiveUp
	c.breakpoint.release()
}

func fullDisk(c *testCase) {
	disk := c.fixture.first.disk
	if !disk.small {
		c.t.Log("no tmpfs can be mounted here, so a size limit stands in for the full disk")
		sizeLimit(c)
		return
	}
	free := disk.fill(c.t)
	c.breakpoint.release()
	c.waitOutcome()
	free()
}

// sizeLimit limits the size of files, so that the module's local_file can be written
// but a state file is truncated.
func sizeLimit(c *testCase) {
	lift := c.fixture.first.limitFileSize(c.t, 256)
	c.breakpoint.release()
	c.waitOutcome()
	lift()
}

func wipeDisk(c *testCase) {
	c.fixture.first.disk.wipe(c.t)
	c.breakpoint.release()
}
