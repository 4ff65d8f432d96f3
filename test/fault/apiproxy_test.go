//go:build linux

package fault

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// An outage is a way in which the API server is unavailable. Zero is no outage.
type outage int

const (
	refusing outage = iota + 1 // Requests fail at once.
	hanging                    // Requests hang until the outage ends, and then fail.
)

// An apiProxy sits between one controller and the API server, to simulate outages
// and to hold writes to the store.
type apiProxy struct {
	upstream http.Handler

	mu     sync.Mutex
	outage outage

	// untilChange is cancelled, by signalChange, when an outage begins or ends.
	untilChange  context.Context
	signalChange context.CancelFunc

	head       string // The name of the tracked record's head Secret.
	phase      phase
	breakpoint *breakpoint
	applying   bool
	counts     requestCounts
}

// requestCounts counts the requests since the last call of trackApply.
type requestCounts struct {
	refused int

	// reads counts GETs of the record's head Secret. results counts attempts to store an
	// apply's result, and refusedResults those that met an outage.
	reads, results, refusedResults int
}

// newAPIProxy points a kubeconfig at a new proxy for its server.
func newAPIProxy(tb testing.TB, kubeconfig string) *apiProxy {
	tb.Helper()
	p := &apiProxy{}
	p.untilChange, p.signalChange = context.WithCancel(context.Background())
	harness.ProxyAPI(tb, kubeconfig, func(upstream http.Handler) http.Handler {
		p.upstream = upstream
		return p
	})
	tb.Cleanup(func() { p.setOutage(refusing) })
	return p
}

// trackApply follows the next apply of a record. If at is one of inStore, the proxy
// holds that write, or its reply, at bp.
func (p *apiProxy) trackApply(key store.Key, at phase, bp *breakpoint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.head, p.phase, p.breakpoint, p.applying, p.counts = key.SecretName(), at, bp, false, requestCounts{}
}

func (p *apiProxy) endOutage() { p.setOutage(0) }

func (p *apiProxy) setOutage(how outage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outage != how {
		p.signalChange()
		p.outage = how
		p.untilChange, p.signalChange = context.WithCancel(context.Background())
	}
}

func (p *apiProxy) requestCounts() requestCounts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

func (p *apiProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	before, after, isResult := p.inspect(r)
	untilChange := p.intercept(r, before, isResult)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(untilChange, cancel)() // An outage also ends the watches.
	if after == nil {
		p.upstream.ServeHTTP(w, r.WithContext(ctx))
		return
	}
	reply := httptest.NewRecorder()
	p.upstream.ServeHTTP(reply, r.WithContext(ctx))
	if reply.Code < http.StatusMultipleChoices {
		p.intercept(r, after, isResult)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

// intercept holds a request or its reply at bp, and aborts it if bp drops it or
// there is an outage. The returned context ends when the next outage begins.
func (p *apiProxy) intercept(r *http.Request, bp *breakpoint, isResult bool) context.Context {
	if !bp.hold() {
		panic(http.ErrAbortHandler)
	}
	p.mu.Lock()
	how, untilChange := p.outage, p.untilChange
	if how != 0 {
		if p.counts.refused++; isResult {
			p.counts.refusedResults++
		}
	}
	p.mu.Unlock()
	if how == hanging {
		select {
		case <-untilChange.Done():
		case <-r.Context().Done():
		}
	}
	if how != 0 {
		panic(http.ErrAbortHandler)
	}
	return untilChange
}

// inspect returns the breakpoints for a request and for its reply, either of which
// may be nil, and whether the request stores an apply's result.
func (p *apiProxy) inspect(r *http.Request) (before, after *breakpoint, isResult bool) {
	written := writtenSecret(r)
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/secrets/"+p.head) {
		p.counts.reads++
	}
	if written == nil || written.Name != p.head {
		return nil, nil, false
	}
	var manifest struct {
		Lease *struct{}
		Parts struct{ Resource *struct{} }
	}
	_ = json.Unmarshal(written.Data["manifest"], &manifest) // On an error, the test times out waiting for its phase.
	ledger := ledgerIn(written)
	// A generated resource takes a lease only to apply. A Job is followed in many
	// short leases, until its result is stored.
	isIntent := manifest.Lease != nil && (manifest.Parts.Resource != nil || ledger.Attempt != nil && ledger.Attempt.Work.Action == run.DoApply)
	isResult = manifest.Lease == nil && p.applying && ledger.Detached == nil
	if p.applying = p.applying || isIntent; isResult {
		p.counts.results++
	}
	switch {
	case isIntent && p.phase == beforeIntent, isResult && p.phase == beforeResult:
		before = p.breakpoint
	case isIntent && p.phase == afterIntent, isResult && p.phase == afterResult:
		after = p.breakpoint
	}
	return before, after, isResult
}

func writtenSecret(r *http.Request) *corev1.Secret {
	if r.Method != http.MethodPost && r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/secrets") {
		return nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	decoded, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &corev1.Secret{})
	secret, _ := decoded.(*corev1.Secret)
	return secret
}

// ledgerIn decodes the ledger in a head Secret, in the format of docs/store.md.
func ledgerIn(head *corev1.Secret) (ledger run.Ledger) {
	if part, err := gzip.NewReader(bytes.NewReader(head.Data["ledger.gz"])); err == nil {
		_ = json.NewDecoder(part).Decode(&ledger) // On an error, the test times out waiting for its phase.
	}
	return ledger
}
