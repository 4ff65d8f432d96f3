//go:build !linux

package engine

// deferentially only runs a function: here a priority is for a whole process.
func deferentially(start func() error) error { return start() }
