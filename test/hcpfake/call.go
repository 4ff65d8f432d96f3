package hcpfake

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A call is one request being answered.
type call struct {
	s       *Server
	r       *http.Request
	header  http.Header // Of the reply.
	route   Route
	body    []byte
	inputs  []input
	token   *token
	subject resource
}

func (s *Server) mux(prefix string, routes map[Route]handler) http.Handler {
	mux := http.NewServeMux()
	isAPI := prefix == apiPrefix
	for route, h := range routes {
		mux.Handle(strings.Replace(string(route), " ", " "+prefix, 1), s.serve(route, isAPI, h))
	}
	if isAPI {
		const discovery = "GET /.well-known/terraform.json"
		mux.Handle(discovery, s.serve(discovery, false, discover))
	}
	mux.Handle("/", s.serve("", isAPI, func(*call) reply { return notFound }))
	return mux
}

func (s *Server) serve(route Route, isAPI bool, h handler) http.HandlerFunc {
	if isAPI {
		h = guard(h)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		c := &call{s: s, r: r, header: w.Header(), route: route, body: body}
		var doc struct {
			Data json.RawMessage `json:"data"`
		}
		if isAPI && json.Unmarshal(body, &doc) == nil {
			c.inputs = decodeInputs(doc.Data)
		}
		answer, stall := c.handle(h)
		if stall != nil {
			select {
			case <-stall:
			case <-r.Context().Done():
			case <-s.ctx.Done():
			}
		}
		if answer.status == 0 {
			panic(http.ErrAbortHandler) // Closes the connection without a reply.
		}
		if answer.location != "" {
			w.Header().Set("Location", answer.location)
		}
		if answer.contentType != "" {
			w.Header().Set("Content-Type", answer.contentType)
		}
		w.WriteHeader(answer.status)
		_, _ = w.Write(answer.body)
	}
}

// handle runs h, or the fault that is due in its place, and logs the request.
func (c *call) handle(h handler) (answer reply, stall <-chan struct{}) {
	s := c.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.r.Method != http.MethodGet {
		defer s.changed.Broadcast()
	}
	secret, _ := strings.CutPrefix(c.r.Header.Get("Authorization"), "Bearer ")
	c.token = s.tokens[secret]
	c.subject = c.findSubject()
	if b := s.objects[c.r.PathValue("secret")]; b != nil && b.person || c.token != nil && c.token.person {
		return h(c), nil
	}
	entry := Request{
		Time: time.Now(), Route: c.route, Method: c.r.Method, Path: c.r.URL.Path, Query: c.r.URL.Query(),
		Body: c.body, Token: secret, Workspace: c.workspaceName(),
	}
	fault, due := s.takeFault(entry)
	if !due || fault.AfterEffect {
		answer = h(c)
		entry.Refusal = answer.refusal
	}
	if due {
		answer, stall = fault.reply(c.header), fault.Stall
		maps.Copy(c.header, fault.Header)
	}
	entry.Status, entry.Faulted = answer.status, due
	s.requests = append(s.requests, entry)
	return answer, stall
}

// guard puts the API's headers, authentication and rate limits before h.
func guard(h handler) handler {
	return func(c *call) reply {
		c.header.Set("TFP-API-Version", "2.6")
		c.header.Set("TFP-AppName", "HCP Terraform")
		if c.s.opts.Enterprise {
			c.header.Set("TFP-AppName", "Terraform Enterprise")
			c.header.Set("X-TFE-Version", "v202507-1")
		}
		switch {
		case c.token == nil && c.route == Ping:
			return h(c)
		case c.token == nil:
			return refuse(http.StatusUnauthorized, "unauthorized", "")
		case !c.admit():
			return tooManyRequests
		case len(c.inputs) > 0 && !strings.HasPrefix(c.r.Header.Get("Content-Type"), "application/vnd.api+json"):
			return refuse(http.StatusUnsupportedMediaType, "invalid content type", "content-type must be application/vnd.api+json")
		}
		return h(c)
	}
}

// findSubject returns the resource that the request is about, or nil.
func (c *call) findSubject() resource {
	org, name := c.r.PathValue("org"), c.r.PathValue("name")
	switch c.route {
	case CreateRun, AddTeamAccess:
		return c.s.resources[c.input().relatedID("workspace")]
	case listTeamAccess:
		return c.s.resources[c.query("filter[workspace][id]")]
	case "GET /state-versions":
		org, name = c.query("filter[organization][name]"), c.query("filter[workspace][name]")
	}
	if o := c.s.organization(org); o != nil {
		if name == "" {
			return o
		}
		if ws := o.workspace(name); ws != nil {
			return ws
		}
	}
	subject := c.s.resources[c.r.PathValue("id")]
	if parent := c.r.PathValue("workspace"); subject != nil && parent != "" {
		if ws := subject.identity().ws; ws == nil || ws.id != parent {
			return nil
		}
	}
	return subject
}

func (c *call) workspaceName() string {
	if c.subject != nil && c.subject.identity().ws != nil {
		return c.subject.identity().ws.settings.Name
	}
	if b := c.s.objects[c.r.PathValue("secret")]; b != nil {
		return b.ws.settings.Name
	}
	if ws, ok := c.s.resources[c.input().ID].(*workspace); ok { // As when a variable set is attached.
		return ws.settings.Name
	}
	var asked settings
	if c.route == CreateWorkspace {
		_ = c.input().read(&asked) // The handler refuses what cannot be read.
	}
	return cmp.Or(asked.Name, c.r.PathValue("name"))
}

// input returns the one resource in the request's body.
func (c *call) input() input {
	if len(c.inputs) != 1 {
		return input{}
	}
	return c.inputs[0]
}

func (c *call) query(name string) string { return c.r.URL.Query().Get(name) }

func (c *call) queryList(name string) []string {
	return strings.FieldsFunc(strings.Join(c.r.URL.Query()[name], ","), func(r rune) bool { return r == ',' })
}

func (c *call) queryNumber(name string, fallback int) int {
	if n, err := strconv.Atoi(c.query(name)); err == nil && n > 0 {
		return n
	}
	return fallback
}

// fromCLI reports whether an engine's cloud or remote backend is calling.
func (c *call) fromCLI() bool {
	return c.r.Header.Get("Terraform-Version") != "" || c.r.Header.Get("X-Terraform-Integration") != ""
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
