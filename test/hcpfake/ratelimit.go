package hcpfake

import (
	"net/http"
	"strconv"
	"time"
)

var tooManyRequests = refuse(http.StatusTooManyRequests, "Too many requests", "You have exceeded the API's rate limit.")

// A window counts one user's requests since it opened.
type window struct {
	closes time.Time
	used   int
}

func (c *call) admit() bool {
	if c.token.person {
		return true
	}
	u, opts := c.token.user, c.s.opts
	if !u.requests.admit(opts.RateLimit, time.Second, c.header) {
		return false
	}
	isRunList := c.route == ListRuns || c.route == listOrganizationRuns
	return !isRunList || u.runLists.admit(opts.RunListLimit, time.Minute, c.header)
}

func (w *window) admit(limit int, length time.Duration, header http.Header) bool {
	if limit == Unlimited {
		return true
	}
	now := time.Now()
	if !now.Before(w.closes) {
		*w = window{closes: now.Add(length)}
	}
	w.used++
	setRateHeaders(header, limit, max(0, limit-w.used), w.closes.Sub(now))
	return w.used <= limit
}

func setRateHeaders(header http.Header, limit, remaining int, reset time.Duration) {
	header.Set("X-RateLimit-Limit", strconv.Itoa(limit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(remaining))
	header.Set("X-RateLimit-Reset", strconv.FormatFloat(reset.Seconds(), 'f', 3, 64))
}
