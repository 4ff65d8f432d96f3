//go:build linux

package fault

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"
)

type process struct {
	pid, parent int
	program     string

	// started tells it from a later process with the same ID.
	started string
}

func (p process) isEngine() bool { return p.program == "tofu" || p.program == "terraform" }

func procFile(pid int, name string) string { return filepath.Join("/proc", strconv.Itoa(pid), name) }

func readProcess(pid int) (p process, alive bool) {
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	const state, parent, started = 0, 1, 19
	if len(fields) <= started || fields[state] == "Z" {
		return p, false
	}
	command, _ := os.ReadFile(procFile(pid, "cmdline"))
	program, _, _ := strings.Cut(string(command), "\x00")
	p = process{pid: pid, program: filepath.Base(program), started: fields[started]}
	p.parent, _ = strconv.Atoi(fields[parent])
	return p, true
}

func processesWhere(keep func(pid int) bool) (found []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && keep(pid) {
			if p, alive := readProcess(pid); alive {
				found = append(found, p)
			}
		}
	}
	return found
}

// processesIn also finds those that have lost their parent.
func processesIn(dir string) []process {
	return processesWhere(func(pid int) bool {
		cwd, _ := os.Readlink(procFile(pid, "cwd"))
		return strings.HasPrefix(cwd, dir+"/")
	})
}

func (n *node) descendants() (found []process) {
	everyone := processesWhere(func(int) bool { return true })
	for parents := []int{n.env.Provider.PID()}; len(parents) > 0; parents = parents[1:] {
		for _, p := range everyone {
			if p.parent == parents[0] {
				found, parents = append(found, p), append(parents, p.pid)
			}
		}
	}
	return found
}

// killDescendants fails the test if it finds no victim.
func (n *node) killDescendants(tb testing.TB, isVictim func(process) bool) {
	tb.Helper()
	all := n.descendants()
	if !slices.ContainsFunc(all, isVictim) {
		tb.Fatalf("there is nothing to kill among %+v", all)
	}
	for _, p := range all {
		if isVictim(p) {
			_ = syscall.Kill(p.pid, syscall.SIGKILL) // An idle plugin may just have ended.
		}
	}
}

// limitFileSize makes the writes of the provider, and of all that it has started
// or will start, fail beyond a size. That needs no privilege.
func (n *node) limitFileSize(tb testing.TB, size uint64) (lift func()) {
	tb.Helper()
	var usual syscall.Rlimit
	must(tb, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	set := func(limit syscall.Rlimit) {
		if errno := setFileSizeLimit(n.env.Provider.PID(), &limit); errno != 0 {
			tb.Fatalf("cannot limit the provider's file size: %v", errno)
		}
		// Twice, for a child that was started meanwhile.
		for range 2 {
			for _, p := range n.descendants() {
				_ = setFileSizeLimit(p.pid, &limit) // It may have ended.
			}
		}
	}
	set(syscall.Rlimit{Cur: size, Max: usual.Max})
	return func() { set(usual) }
}

func setFileSizeLimit(pid int, limit *syscall.Rlimit) syscall.Errno {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(pid), syscall.RLIMIT_FSIZE, uintptr(unsafe.Pointer(limit)), 0, 0, 0) //nolint:gosec // The standard library has no prlimit.
	return errno
}
