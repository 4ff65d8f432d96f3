package hcpfake

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"
)

// Organization exists on every Server.
const Organization = "acme"

// Unlimited turns a rate limit off.
const Unlimited = -1

// Options configure a Server. The zero value is HCP Terraform with its real
// rate limits, no delays, no stages and the engine Echo.
type Options struct {
	// Engine, Stages and Delay are what each Workspace starts with.
	Engine Engine
	Stages Stages
	Delay  time.Duration

	// RateLimit is the requests per second of one user, 30 by default.
	RateLimit int

	// RunListLimit is the lists of runs per minute of one user, 30 by default.
	RunListLimit int

	// Concurrency is how many plans and applies of one organization run at once. Zero means
	// any number.
	Concurrency int

	// Versions are the engine versions on offer, the default first. If there
	// are none, any well-formed version is accepted.
	Versions []string

	// CoolOff is the time from a cancel until a force-cancel is allowed, a
	// minute by default.
	CoolOff time.Duration

	// Enterprise makes the server call itself Terraform Enterprise.
	Enterprise bool

	// NoSafeDelete imitates a Terraform Enterprise from before safe-delete.
	NoSafeDelete bool
}

// A Server is a fake HCP Terraform. It is safe for concurrent use.
type Server struct {
	opts        Options
	api, blobs  *httptest.Server
	caPEM       []byte
	transport   *http.Transport
	dir         string
	token       string
	person      *tfe.Client
	routes      map[Route]handler
	ctx         context.Context
	stop        context.CancelFunc
	backgrounds sync.WaitGroup

	// mu guards everything below and all that it leads to. Handlers and
	// background work hold it except while they wait.
	mu            sync.Mutex
	changed       *sync.Cond
	organizations []*organization
	resources     map[string]resource // By ID.
	tokens        map[string]*token
	objects       map[string]*blob // By secret.
	scripts       map[scriptKey]*Workspace
	faults        []*Injection
	requests      []Request
}

// New starts a Server that stops when the test ends.
func New(tb testing.TB, opts Options) *Server {
	tb.Helper()
	s, err := Start(opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Close)
	return s
}

// Start starts a Server that outlives any one test. Close it when done.
func Start(opts Options) (*Server, error) {
	opts.RateLimit = cmp.Or(opts.RateLimit, 30)
	opts.RunListLimit = cmp.Or(opts.RunListLimit, 30)
	opts.CoolOff = cmp.Or(opts.CoolOff, time.Minute)
	if opts.Engine == nil {
		opts.Engine = ScriptedFunc(Echo)
	}
	certificate, caPEM, err := newCertificate()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "hcpfake-")
	if err != nil {
		return nil, errors.Wrap(err, "cannot create the directory for runs")
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caPEM)
	s := &Server{
		opts: opts, caPEM: caPEM, dir: dir, routes: apiRoutes(),
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, MaxIdleConnsPerHost: 64},
		resources: map[string]resource{}, tokens: map[string]*token{},
		objects: map[string]*blob{}, scripts: map[scriptKey]*Workspace{},
	}
	maps.Copy(s.routes, attachmentRoutes())
	s.changed = sync.NewCond(&s.mu)
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.api, s.blobs = serveTLS(s.mux(apiPrefix, s.routes), certificate), serveTLS(s.mux("", blobRoutes()), certificate)
	s.AddOrganization(Organization, OrganizationOptions{})
	s.token = s.AddToken(TokenOptions{})
	if s.person, err = s.Client(s.AddToken(TokenOptions{User: "person", person: true})); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func serveTLS(h http.Handler, certificate tls.Certificate) *httptest.Server {
	server := httptest.NewUnstartedServer(h)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Tests fail handshakes on purpose.
	server.StartTLS()
	return server
}

// Close interrupts all runs and stops the server.
func (s *Server) Close() {
	s.stop()
	s.transport.CloseIdleConnections()
	s.api.Close()
	s.blobs.Close()
	s.backgrounds.Wait()
	_ = os.RemoveAll(s.dir)
}

// URL returns the address of the API, such as https://127.0.0.1:40000.
func (s *Server) URL() string { return s.api.URL }

// Host returns the host and port of the API, for a cloud block's hostname.
func (s *Server) Host() string { return s.api.Listener.Addr().String() }

// blobURL has another host name than URL, so that an HTTP client drops its
// token when it follows a redirect there.
func (s *Server) blobURL() string { return strings.Replace(s.blobs.URL, "127.0.0.1", "localhost", 1) }

// CAPEM returns the certificate of the authority that signed the server's.
func (s *Server) CAPEM() []byte { return s.caPEM }

// Token returns the token of a user who owns every organization.
func (s *Server) Token() string { return s.token }

// HTTPClient returns a client that trusts the server.
func (s *Server) HTTPClient() *http.Client { return &http.Client{Transport: s.transport} }

// Client returns a go-tfe client that uses token.
func (s *Server) Client(token string) (*tfe.Client, error) {
	if token == "" {
		return nil, errors.New("the token is empty, so go-tfe would take one from the environment")
	}
	c, err := tfe.NewClient(&tfe.Config{Address: s.URL(), Token: token, HTTPClient: s.HTTPClient()})
	return c, errors.Wrap(err, "cannot connect to the fake")
}

// lock takes the lock for a change, and returns the function that releases it.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return func() {
		s.changed.Broadcast()
		s.mu.Unlock()
	}
}

// background runs work with the lock held.
func (s *Server) background(work func()) {
	s.backgrounds.Go(func() {
		defer s.lock()()
		work()
	})
}

// unlocked lets go of the lock while work runs.
func (s *Server) unlocked(work func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	work()
}

// await lets go of the lock until ready is true, and reports whether ctx is
// still live.
func (s *Server) await(ctx context.Context, ready func() bool) bool {
	defer context.AfterFunc(ctx, func() { s.lock()() })()
	for ctx.Err() == nil && !ready() {
		s.changed.Wait()
	}
	return ctx.Err() == nil
}

// sleep lets go of the lock for d, and reports whether ctx is still live.
func (s *Server) sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		s.unlocked(func() {
			select {
			case <-ctx.Done():
			case <-time.After(d):
			}
		})
	}
	return ctx.Err() == nil
}

func newID(prefix string) string { return prefix + "-" + rand.Text()[:16] }
