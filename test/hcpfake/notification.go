package hcpfake

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const maxNotifications = 20

// UnreachableHost fails the verification of a notification whose URL has it. Every other URL
// passes. No message is ever sent to any.
const UnreachableHost = "unreachable.invalid"

var (
	notificationURL     = regexp.MustCompile(`^https?://\S+$`)
	notificationTrigger = regexp.MustCompile(`^(run:(created|planning|needs_attention|applying|completed|errored)|assessment:(drifted|check_failure|failed))$`)
)

// A Notification is a notification configuration, with its token.
type Notification struct {
	Name           string   `json:"name"`
	Type           string   `json:"destination-type"`
	Enabled        bool     `json:"enabled"`
	URL            string   `json:"url"`
	Token          string   `json:"token"`
	Triggers       []string `json:"triggers"`
	EmailAddresses []string `json:"email-addresses"`

	// Users are the email addresses of the members who are told.
	Users []string `json:"-"`
}

type notification struct {
	node
	Notification
}

func (n *notification) render(c *call) (attributes, relationships) {
	attrs := attributes{
		"name": n.Name, "destination-type": n.Type, "enabled": n.Enabled, "url": orNull(n.URL), "token": nil,
		"triggers": append([]string{}, n.Triggers...), "delivery-responses": []attributes{},
	}
	if n.Enabled && n.URL != "" { // The documentation shows this time in a form that is not RFC 3339.
		attrs["delivery-responses"] = []attributes{{"url": n.URL, "code": "200", "body": "OK", "successful": "true", "sent-at": "2025-01-02 03:04:05 UTC"}}
	}
	if c.s.opts.Enterprise {
		attrs["email-addresses"] = append([]string{}, n.EmailAddresses...)
	}
	var users []*user
	for _, m := range n.org.members {
		if slices.Contains(n.Users, m.email) {
			users = append(users, m.user)
		}
	}
	return attrs, relationships{"subscribable": toOne(n.ws), "users": toMany(users)}
}

// Notifications returns the workspace's notification configurations, oldest first.
func (w *Workspace) Notifications() (all []Notification) {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	if ws := w.live(); ws != nil {
		for _, n := range ws.notifications {
			all = append(all, n.Notification)
		}
	}
	return all
}

func createNotification(c *call, ws *workspace) reply {
	if len(ws.notifications) >= maxNotifications {
		return invalid("A workspace can have up to 20 notification configurations")
	}
	n := &notification{node: ws.child("notification-configurations", "nc")}
	if refusal, ok := n.write(c); !ok {
		return refusal
	}
	add(c.s, &ws.notifications, n)
	return c.created(n)
}

func updateNotification(c *call, n *notification) reply {
	if refusal, ok := n.write(c); !ok {
		return refusal
	}
	return c.show(n)
}

func (n *notification) write(c *call) (refusal reply, ok bool) {
	next := n.Notification
	next.Triggers, next.EmailAddresses = slices.Clone(next.Triggers), slices.Clone(next.EmailAddresses)
	if err := c.input().read(&next); err != nil {
		return invalid(err.Error()), false
	}
	if users, sent := c.input().related("users"); sent {
		next.Users = nil
		for _, u := range users {
			i := slices.IndexFunc(n.org.members, func(m *membership) bool { return m.user.id == u.ID })
			if i < 0 {
				return invalid("Users must be members of the organization"), false
			}
			next.Users = append(next.Users, n.org.members[i].email)
		}
	}
	switch email := next.Type == "email"; {
	case next.Name == "":
		return invalid("Name can't be blank"), false
	case !slices.Contains([]string{"generic", "slack", "microsoft-teams", "email"}, next.Type), n.Type != "" && n.Type != next.Type:
		return invalid("Destination type is not included in the list, or has changed"), false
	case email && next.URL != "", !email && !notificationURL.MatchString(next.URL):
		return invalid("Url " + next.URL + " is not valid for this destination type"), false
	case !email && len(next.Users) > 0, len(next.EmailAddresses) > 0 && (!email || !c.s.opts.Enterprise):
		return invalid("Recipients need the destination type email, and addresses need Terraform Enterprise"), false
	case slices.ContainsFunc(next.Triggers, func(t string) bool { return !notificationTrigger.MatchString(t) }):
		return invalid("Triggers is not included in the list"), false
	case next.Enabled && strings.Contains(next.URL, UnreachableHost):
		return refuse(http.StatusBadRequest, "bad request", "Verification failed with the error: cannot connect to "+UnreachableHost), false
	}
	n.Notification = next
	return reply{}, true
}
