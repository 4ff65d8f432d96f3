package hcpfake

import (
	"cmp"
	"crypto/rand"
)

// Access is what a token may do. Each level includes those after it.
type Access int

// The levels of access.
const (
	Owner Access = iota // Overrides policies, and force-deletes workspaces.
	Admin               // Creates, changes and safely deletes workspaces; reads a plan's JSON.
	Write               // Applies, discards and cancels runs; writes variables and state; locks.
	Plan                // Uploads, starts runs, and reads state and sensitive outputs.
	Read
)

// TokenOptions describe a token. The zero value is that of a new user who owns
// every organization.
type TokenOptions struct {
	// User names the token's user. One user's tokens share a rate limit.
	User string

	// Organization is the only one that the token sees. Empty means all.
	Organization string

	Access Access

	// OrganizationToken manages workspaces and variables, but cannot upload
	// configurations, write state, or start or act on runs.
	OrganizationToken bool

	person bool
}

type token struct {
	TokenOptions
	user *user
}

type user struct {
	node
	name               string
	requests, runLists window
}

func (u *user) render(*call) (attributes, relationships) {
	return attributes{"username": u.name, "is-service-account": false}, nil
}

// AddToken returns a new token.
func (s *Server) AddToken(opts TokenOptions) string {
	defer s.lock()()
	id := newID("user")
	t := &token{opts, &user{node: node{kind: "users", id: id}, name: cmp.Or(opts.User, id)}}
	for _, other := range s.tokens {
		if other.user.name == opts.User {
			t.user = other.user
		}
	}
	secret := rand.Text()[:14] + ".atlasv1." + rand.Text()
	s.tokens[secret] = t
	return secret
}

// RevokeToken makes a token answer 401 from now on.
func (s *Server) RevokeToken(secret string) {
	defer s.lock()()
	delete(s.tokens, secret)
}

// Restrict changes what an existing token sees and may do. Whatever it loses
// answers 404 from now on.
func (s *Server) Restrict(secret, organization string, access Access) {
	defer s.lock()()
	s.tokens[secret].Organization, s.tokens[secret].Access = organization, access
}

func (t *token) sees(o *organization) bool { return t.Organization == "" || t.Organization == o.id }

func (t *token) may(need Access) bool { return t.Access <= need }

// mayRun is may for what an organization token cannot do.
func (t *token) mayRun(need Access) bool { return t.may(need) && !t.OrganizationToken }
