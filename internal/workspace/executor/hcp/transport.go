package hcp

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"
	"golang.org/x/time/rate"

	"github.com/terraplane/provider-terraplane/internal/terraform/tree"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
)

// longestDelay is how long the limiter may keep a request back.
const longestDelay = time.Second

var (
	errTooLarge  = errors.New("the reply is over the limit of 100 MiB")
	errPlainHTTP = errors.New("the server named a URL that is not https")
)

// A transport carries every request, each hop of a redirect included. It turns
// a refusal into an error, so go-tfe never sees a 429: it would sleep on it, and
// end the process over a malformed header.
type transport struct {
	home    *url.URL
	limiter *rate.Limiter
	next    http.RoundTripper
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	switch {
	case req.URL.Scheme != "https" && req.URL.Scheme != t.home.Scheme:
		return nil, errPlainHTTP
	case req.URL.Scheme != t.home.Scheme || !strings.EqualFold(hostPort(req.URL), hostPort(t.home)):
		// Go itself keeps the token for a subdomain, and for another port.
		req = req.Clone(req.Context())
		req.Header.Del("Authorization")
		req.Header.Del("Referer")
	case req.URL.Path == tfe.DefaultBasePath+tfe.PingEndpoint:
		// A new client's ping cannot be cancelled, and would only size a second limiter.
		return &http.Response{StatusCode: http.StatusNoContent, Header: http.Header{}, Body: http.NoBody, Request: req}, nil
	default:
		select {
		case <-time.After(min(t.limiter.Reserve().Delay(), longestDelay)):
		case <-req.Context().Done():
		}
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if hook, ok := req.Context().Value(statusHookKey{}).(func(int)); ok {
		hook(resp.StatusCode)
	}
	if resp.StatusCode >= http.StatusBadRequest {
		defer resp.Body.Close()
		return nil, refusalIn(resp)
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{tree.Limit(resp.Body, executor.MaxStateSize, errTooLarge), resp.Body}
	return resp, nil
}

type statusHookKey struct{}

// withStatusHook has hook called with the status of every reply to a request, each hop of a
// redirect included.
func withStatusHook(ctx context.Context, hook func(status int)) context.Context {
	return context.WithValue(ctx, statusHookKey{}, hook)
}

func hostPort(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return u.Hostname() + ":" + cmp.Or(u.Port(), port)
}
