package engine

import (
	"runtime"
	"syscall"
)

const niceness = 5

// deferentially runs a function whose child processes give way to this one. Engines
// can use every core, and leases and status must not wait for them.
func deferentially(start func() error) error {
	done := make(chan error)
	go func() {
		// A child inherits the priority of its thread. That cannot be raised again,
		// so the thread stays locked, and ends with this goroutine.
		runtime.LockOSThread()
		if thread := syscall.Gettid(); thread != syscall.Getpid() {
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, thread, niceness) // It fails only if that is higher.
			done <- start()
			return
		}
		defer runtime.UnlockOSThread()
		done <- deferentially(start) // The main thread cannot end, so this one is held and another used.
	}()
	return <-done
}
