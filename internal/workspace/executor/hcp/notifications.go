package hcp

import (
	"context"
	"net/http"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// A writtenNotification holds digests of the secrets that a notification was left with. The token
// cannot be read back, and a server may show the URL in another form than it was given.
type writtenNotification struct {
	URL      string `json:"url,omitempty"`
	ShownURL string `json:"shownURL,omitempty"`
	Token    string `json:"token,omitempty"`
}

func writtenAs(want snapshot.Notification, have *tfe.NotificationConfiguration) writtenNotification {
	w := writtenNotification{URL: snapshot.Sum(want.URL), ShownURL: snapshot.Sum(have.URL)}
	if want.Token != "" {
		w.Token = snapshot.Sum(want.Token)
	}
	return w
}

func (s *session) notifications(ws *tfe.Workspace) attachmentList[snapshot.Notification, tfe.NotificationConfiguration] {
	api := s.api.NotificationConfigurations
	return attachmentList[snapshot.Notification, tfe.NotificationConfiguration]{
		field: "notifications", wanted: s.spec.Settings.Notifications,
		keyOfWanted: func(_ context.Context, _ *attached, want snapshot.Notification) (string, error) {
			return notificationKey(want.Type, want.Name), nil
		},
		keyOf: func(n *tfe.NotificationConfiguration) string {
			return notificationKey(string(n.DestinationType), n.Name)
		},
		page: func(ctx context.Context, page tfe.ListOptions) ([]*tfe.NotificationConfiguration, *tfe.Pagination, error) {
			list, err := api.List(ctx, ws.ID, &tfe.NotificationConfigurationListOptions{ListOptions: page})
			if err != nil {
				return nil, nil, err
			}
			return list.Items, list.Pagination, nil
		},
		put:    s.putNotification,
		remove: s.removeNotification,
	}
}

// notificationKey has the type too, since the API cannot change that.
func notificationKey(destination, name string) string { return destination + " notification " + name }

func (s *session) removeNotification(ctx context.Context, n *tfe.NotificationConfiguration) error {
	err := s.api.NotificationConfigurations.Delete(ctx, n.ID)
	if err == nil {
		delete(s.Remote.Notified, notificationKey(string(n.DestinationType), n.Name))
	}
	return err
}

// putNotification writes only when it must, since each write sends the destination a test message.
func (s *session) putNotification(ctx context.Context, key string, want snapshot.Notification, have *tfe.NotificationConfiguration) error {
	if want.Problem != "" {
		return errors.Errorf("%s: %s", key, want.Problem)
	}
	s.req.Redactor.Add(want.URL, want.Token) // A refusal may quote them.
	users, err := s.usersByEmail(ctx, want.EmailUsers)
	if err != nil {
		return err
	}
	last, known := s.Remote.Notified[key]
	if have != nil && hasSettings(have, want, users) && (known && last == writtenAs(want, have) || last.Token+want.Token == "" && have.URL == want.URL) {
		return nil
	}
	if have != nil && len(users) == 0 && len(have.EmailUsers) > 0 { // go-tfe cannot send an empty list of users.
		if err := s.removeNotification(ctx, have); err != nil {
			return failed(err, "replace %s", key)
		}
		have = nil
	}
	o := tfe.NotificationConfigurationUpdateOptions{
		Enabled: &want.Enabled, URL: ifOther(want.URL, ""), Triggers: converted[tfe.NotificationTriggerType](want.Triggers), EmailUsers: users,
	}
	if want.Token != "" || last.Token != "" { // A token that someone else has set is left alone.
		o.Token = &want.Token
	}
	if len(want.EmailAddresses) > 0 || have != nil && len(have.EmailAddresses) > 0 {
		o.EmailAddresses = converted[string](want.EmailAddresses)
	}
	if have == nil {
		have, err = s.api.NotificationConfigurations.Create(ctx, s.Remote.ID, tfe.NotificationConfigurationCreateOptions{
			Name: &want.Name, DestinationType: new(tfe.NotificationDestinationType(want.Type)),
			Enabled: o.Enabled, URL: o.URL, Token: o.Token, Triggers: o.Triggers, EmailUsers: o.EmailUsers, EmailAddresses: o.EmailAddresses,
		})
	} else {
		have, err = s.api.NotificationConfigurations.Update(ctx, have.ID, o)
	}
	switch {
	case statusOf(err) == http.StatusBadRequest: // Its detail is left out, since it may hold parts of the URL, and the destination's reply.
		return errors.Errorf("the destination of %s did not accept the test message (400): correct its URL, or set enabled to false", key)
	case err != nil:
		return failed(err, "save %s", key)
	}
	setKey(&s.Remote.Notified, key, writtenAs(want, have))
	return nil
}

// hasSettings compares all of a notification but its secrets.
func hasSettings(have *tfe.NotificationConfiguration, want snapshot.Notification, users []*tfe.User) bool {
	ids := func(users []*tfe.User) (ids []string) {
		for _, u := range users {
			ids = append(ids, u.ID)
		}
		return ids
	}
	return have.Enabled == want.Enabled && sameSet(have.Triggers, want.Triggers) &&
		sameSet(have.EmailAddresses, want.EmailAddresses) && sameSet(ids(have.EmailUsers), ids(users))
}
