package harness

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A RequestLog lists the controller's requests to the API server, in the order in which they
// were sent. It leaves out watches, and what no object waits for: Events, and the counting of a
// ProviderConfig's users.
type RequestLog struct {
	storePath string

	mu       sync.Mutex
	requests []loggedRequest
}

type loggedRequest struct {
	line string

	// leased is true of a write that leaves a record's lease held, and released of one that
	// does not. ready is true of a write of a status that says Ready.
	leased, released, ready bool
}

var inBackground = regexp.MustCompile(`/events|providerconfigs/|^GET .*/providerconfigusages$`)

// The two orders are those of a Go type's fields and of a map's keys.
var readyCondition = regexp.MustCompile(`"type":"Ready","status":"True"|"status":"True","type":"Ready"`)

// LogRequests puts a proxy in front of the API server. Call it while the controller is stopped.
func (e *Env) LogRequests() *RequestLog {
	e.tb.Helper()
	l := &RequestLog{storePath: "/api/v1/namespaces/" + e.StoreNamespace + "/secrets"}
	ProxyAPI(e.tb, e.ProviderKubeconfig(), func(upstream http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !r.URL.Query().Has("watch") && !inBackground.MatchString(r.Method+" "+r.URL.Path) {
				l.add(r)
			}
			upstream.ServeHTTP(w, r)
		})
	})
	return l
}

func (l *RequestLog) add(r *http.Request) {
	body, _ := io.ReadAll(r.Body) // The API server refuses a body that was cut off.
	r.Body = io.NopCloser(bytes.NewReader(body))
	logged := loggedRequest{line: r.Method + " " + r.URL.Path, ready: path.Base(r.URL.Path) == "status" && readyCondition.Match(body)}
	if strings.HasPrefix(r.URL.Path, l.storePath) && bytes.Contains(body, []byte(`"generation":`)) { // A Secret is sent as protobuf.
		logged.leased = bytes.Contains(body, []byte(`"lease":`))
		logged.released = !logged.leased
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, logged)
}

func (l *RequestLog) take() []loggedRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.requests
	l.requests = nil
	return taken
}

// Take returns the requests since the last call of either method, each as its method and path.
func (l *RequestLog) Take() []string { return lines(l.take()) }

// TakeUntilReady is Take for the create of one object that has become Ready. It returns the
// requests up to the write of Ready: all of them, and those after the last operation's
// result was stored. An operation that reads its resource back may store it twice in a row.
// Both are nil if there were no such writes.
func (l *RequestLog) TakeUntilReady() (all, afterResult []string) {
	requests := l.take()
	requests = requests[:slices.IndexFunc(requests, func(r loggedRequest) bool { return r.ready })+1]
	var leased, isResult bool
	for i, r := range requests {
		if isResult = r.released && (leased || isResult); isResult {
			all, afterResult = lines(requests), lines(requests[i+1:])
		}
		leased = r.leased || leased && !r.released
	}
	return all, afterResult
}

func lines(requests []loggedRequest) (all []string) {
	for _, r := range requests {
		all = append(all, r.line)
	}
	return all
}
