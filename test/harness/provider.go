package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/devenv/subprocess"
	"github.com/terraplane/provider-terraplane/internal/devenv/tools"
	"github.com/terraplane/provider-terraplane/internal/expect"
)

const (
	stopTimeout = 3 * time.Minute
	shownLines  = 200
)

// A Provider is one test's controller process, across its restarts.
type Provider struct {
	// Watch lists the namespaces that the next start watches.
	Watch []string
	// WorkDir, MetricsURL and HealthURL are those of the latest start.
	WorkDir, MetricsURL, HealthURL string

	tb       testing.TB
	env      *Env
	binary   string
	settings settings
	dir      *subprocess.Dir
	starts   []start
	running  *subprocess.Process
}

type start struct {
	process *subprocess.Process
	log     string
}

func newProvider(e *Env, binary string, s settings) *Provider {
	e.tb.Helper()
	dir, err := subprocess.TempDir("terraplane-test-")
	expect.NoError(e.tb, err)
	p := &Provider{Watch: []string{e.Namespace}, tb: e.tb, env: e, binary: binary, settings: s, dir: dir}
	e.tb.Cleanup(p.finish)
	return p
}

// NewShard returns another controller of the same install, with the settings of the first and
// more flags, such as --shard. It does not take over the first one's addresses, and is not
// running yet.
func (e *Env) NewShard(args ...string) *Provider {
	e.tb.Helper()
	s := e.Provider.settings
	shared := slices.DeleteFunc(slices.Clone(s.args), func(arg string) bool { return strings.Contains(arg, "-bind-address=") })
	s.args, s.workDir = slices.Concat(shared, args), ""
	p := newProvider(e, e.Provider.binary, s)
	p.Watch = slices.Clone(e.Provider.Watch)
	return p
}

// Start starts the controller with an empty work directory, and waits until it
// is ready.
func (p *Provider) Start() {
	p.tb.Helper()
	p.start("/readyz")
}

// Use switches to another build of the controller, for later starts and for the pods
// of later Jobs. It stops nothing that is running.
func (p *Provider) Use(binary string) {
	p.binary = binary
	if p.env.Node != nil {
		p.env.Node.SetEntrypoint(binary)
	}
}

// StartUnready is Start for a controller that is not expected to become ready.
func (p *Provider) StartUnready() {
	p.tb.Helper()
	p.start("/healthz")
}

// Ready reports whether the controller passes its readiness probe.
func (p *Provider) Ready() bool {
	return subprocess.HTTPProbe(http.DefaultClient, p.HealthURL+"/readyz")(p.tb.Context()) == nil
}

func (p *Provider) start(probe string) {
	p.tb.Helper()
	if p.running != nil {
		p.tb.Fatal("the provider is already running; stop or kill it first")
	}
	ctx := p.tb.Context()
	n := strconv.Itoa(len(p.starts) + 1)
	p.WorkDir = cmp.Or(p.settings.workDir, filepath.Join(p.dir.Path, "work-"+n))
	expect.NoError(p.tb, os.MkdirAll(p.WorkDir, 0o700))
	log := filepath.Join(p.dir.Path, "log-"+n)
	expect.NoError(p.tb, subprocess.RetryPorts(func() error {
		cmd, err := p.command(ctx)
		if err != nil {
			return err
		}
		p.running, err = subprocess.Serve(ctx, cmd, log, subprocess.HTTPProbe(http.DefaultClient, p.HealthURL+probe))
		return err
	}))
	p.starts = append(p.starts, start{process: p.running, log: log})
}

func (p *Provider) command(ctx context.Context) (*exec.Cmd, error) {
	var addresses [2]string
	for i := range addresses {
		port, err := subprocess.FreePort(ctx)
		if err != nil {
			return nil, err
		}
		addresses[i] = fmt.Sprintf("127.0.0.1:%d", port)
	}
	p.MetricsURL, p.HealthURL = "http://"+addresses[0]+"/metrics", "http://"+addresses[1]
	args := []string{
		"--work-dir=" + p.WorkDir,
		"--poll=" + p.settings.poll.String(),
		"--metrics-bind-address=" + addresses[0],
		"--health-probe-bind-address=" + addresses[1],
	}
	if p.settings.runs > 0 {
		args = append(args, "--max-concurrent-runs="+strconv.Itoa(p.settings.runs))
	}
	if !p.settings.quiet {
		args = append(args, "--debug")
	}
	for _, namespace := range p.Watch {
		args = append(args, "--watch-namespace="+namespace)
	}
	env := []string{"POD_NAMESPACE=" + p.env.StoreNamespace}
	if p.settings.program == "" {
		env = os.Environ()
		args = append(args, "--namespace="+p.env.StoreNamespace, "--plugin-dir="+cmp.Or(p.settings.pluginDir, os.Getenv(tools.EnvPluginDir)))
	}
	env = append(env, "LEADER_ELECTION="+strconv.FormatBool(p.settings.leaderElection))
	if p.settings.proxy == "" {
		args = append(args, "--no-download-engines")
	} else {
		env = append(env, "HTTPS_PROXY="+p.settings.proxy, "NO_PROXY=", "no_proxy=")
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), p.binary, append(args, p.settings.args...)...)
	cmd.Env = append(append(env, "KUBECONFIG="+p.env.ProviderKubeconfig()), p.settings.env...)
	return cmd, nil
}

// Stop sends SIGTERM, and fails the test unless the controller exits cleanly.
func (p *Provider) Stop() {
	p.tb.Helper()
	p.StopWhile(func() {})
}

// StopWhile is Stop, and calls meanwhile as soon as the signal has been sent.
func (p *Provider) StopWhile(meanwhile func()) {
	p.tb.Helper()
	p.process().Signal(syscall.SIGTERM)
	meanwhile()
	if err := p.awaitExit(); err != nil {
		p.tb.Errorf("after SIGTERM the provider ended with: %v", err)
	}
}

// Kill sends SIGKILL to the controller alone, as a crash would end it, and waits
// for it to go.
func (p *Provider) Kill() {
	p.tb.Helper()
	p.process().Signal(syscall.SIGKILL)
	_ = p.awaitExit() // The error is the signal.
}

// Restart stops the controller if it is running, and starts it with an empty
// work directory.
func (p *Provider) Restart() {
	p.tb.Helper()
	if p.running != nil {
		p.Stop()
	}
	p.Start()
}

func (p *Provider) awaitExit() error {
	p.tb.Helper()
	process := p.process()
	p.running = nil
	select {
	case <-process.Done():
	case <-time.After(stopTimeout):
		process.Stop(syscall.SIGQUIT, 10*time.Second) // SIGQUIT makes Go write its stacks to the log.
		return errors.Errorf("it was still running after %s", stopTimeout)
	}
	return process.Wait()
}

// PID returns the running controller's process ID.
func (p *Provider) PID() int {
	p.tb.Helper()
	return p.process().PID()
}

func (p *Provider) process() *subprocess.Process {
	p.tb.Helper()
	if p.running == nil {
		p.tb.Fatal("the provider is not running")
	}
	return p.running
}

// crashed returns a channel that is closed if the controller exits by itself.
func (p *Provider) crashed() <-chan struct{} {
	if p == nil || p.running == nil {
		return nil
	}
	return p.running.Done()
}

// Logs returns all that the controller has written, in every start.
func (p *Provider) Logs() string {
	p.tb.Helper()
	var all strings.Builder
	for _, s := range p.starts {
		data, err := os.ReadFile(s.log)
		expect.NoError(p.tb, err)
		all.Write(data)
	}
	return all.String()
}

// Metrics returns the controller's metrics, in Prometheus's text format.
func (p *Provider) Metrics() string {
	p.tb.Helper()
	req, err := http.NewRequestWithContext(p.tb.Context(), http.MethodGet, p.MetricsURL, nil)
	expect.NoError(p.tb, err)
	resp, err := http.DefaultClient.Do(req)
	expect.NoError(p.tb, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	expect.NoError(p.tb, err)
	return string(body)
}

func (p *Provider) finish() {
	defer p.dir.Remove()
	if p.running != nil {
		p.Stop()
	}
	for _, s := range p.starts {
		s.process.Stop(syscall.SIGKILL, 0)
	}
	if _, race, found := strings.Cut(p.Logs(), "WARNING: DATA RACE"); found {
		race, _, _ = strings.Cut(race, "==================")
		p.tb.Errorf("the provider has a data race:%s", race)
	}
	if p.tb.Failed() {
		for i, s := range p.starts {
			p.tb.Logf("the provider's log, start %d, up to its last %d lines:\n%s", i+1, shownLines, subprocess.Tail(s.log, shownLines))
		}
	}
}
