package hcpfake

import (
	"net/http"
	"net/url"
	"slices"
	"time"
)

// A Request is an entry in the server's log.
type Request struct {
	Time         time.Time
	Route        Route // Empty if the server has no such route.
	Method, Path string
	Query        url.Values
	Body         []byte
	Token        string

	// Workspace is the name of the workspace that the request was about.
	Workspace string

	// Status is zero if the connection was closed instead.
	Status int

	// Refusal is why the server itself, and not a Fault, answered with an error.
	Refusal string

	Faulted bool
}

// Requests are a part of the log, oldest first.
type Requests []Request

// Requests returns the log so far.
func (s *Server) Requests() Requests {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Requests returns the log so far of requests about the workspace.
func (w *Workspace) Requests() Requests {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	names := []string{w.name}
	for _, ws := range w.incarnations {
		names = append(names, ws.settings.Name)
	}
	return where(w.s.requests, func(r Request) bool { return slices.Contains(names, r.Workspace) })
}

// To returns the requests to any of routes.
func (rs Requests) To(routes ...Route) Requests {
	return where(rs, func(r Request) bool { return slices.Contains(routes, r.Route) })
}

// Writes returns the requests that are not a GET.
func (rs Requests) Writes() Requests {
	return where(rs, func(r Request) bool { return r.Method != http.MethodGet })
}

// Refused returns the requests that the server refused. A 404 is among them.
func (rs Requests) Refused() Requests {
	return where(rs, func(r Request) bool { return r.Refusal != "" })
}

// Counts returns how many requests went to each route.
func (rs Requests) Counts() map[Route]int {
	counts := map[Route]int{}
	for _, r := range rs {
		counts[r.Route]++
	}
	return counts
}
