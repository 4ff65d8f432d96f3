package hcp

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-tfe"
	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// configureAttachments reads what the Workspace attaches to its remote workspace, and fills in
// the defaults.
func configureAttachments(ctx context.Context, secrets executor.SecretReader, spec v1alpha1.HCPWorkspace, h *snapshot.HCP) {
	// Their order means nothing to HCP Terraform, so a change of it must start no run.
	h.VariableSets = slices.SortedFunc(slices.Values(refs(spec.VariableSets)), func(a, b snapshot.HCPRef) int {
		return strings.Compare(a.ID+" "+a.Name, b.ID+" "+b.Name)
	})
	settings := &h.Settings
	settings.RunTriggers = refs(spec.RunTriggers)
	if sharing := spec.RemoteStateSharing; sharing != nil {
		settings.GlobalRemoteState, settings.StateConsumers = new(sharing.AllWorkspaces), refs(sharing.Workspaces)
	}
	for _, a := range spec.TeamAccess {
		access := snapshot.TeamAccess{Team: snapshot.HCPRef(a.Team), Access: a.Access}
		if c := *cmp.Or(a.Custom, &v1alpha1.HCPPermissions{}); a.Access == string(tfe.AccessCustom) {
			access.Custom = snapshot.Permissions{
				Runs: cmp.Or(c.Runs, "read"), Variables: cmp.Or(c.Variables, "none"), StateVersions: cmp.Or(c.StateVersions, "none"),
				SentinelMocks: cmp.Or(c.SentinelMocks, "none"), WorkspaceLocking: c.WorkspaceLocking, RunTasks: c.RunTasks,
			}
		}
		settings.TeamAccess = append(settings.TeamAccess, access)
	}
	for _, t := range spec.RunTasks {
		task := snapshot.RunTask{Task: snapshot.HCPRef(t.Task), EnforcementLevel: cmp.Or(t.EnforcementLevel, string(tfe.Advisory)), Stages: t.Stages}
		if len(task.Stages) == 0 {
			task.Stages = []string{string(tfe.PostPlan)}
		}
		settings.RunTasks = append(settings.RunTasks, task)
	}
	for _, n := range spec.Notifications {
		settings.Notifications = append(settings.Notifications, readNotification(ctx, secrets, n))
	}
}

func refs(specs []v1alpha1.HCPRef) (out []snapshot.HCPRef) {
	for _, ref := range specs {
		out = append(out, snapshot.HCPRef(ref))
	}
	return out
}

// readNotification returns no error, because no run needs a notification's Secrets.
func readNotification(ctx context.Context, secrets executor.SecretReader, spec v1alpha1.HCPNotification) snapshot.Notification {
	n := snapshot.Notification{
		Name: spec.Name, Type: spec.Type, Enabled: ptr.Deref(spec.Enabled, true), Triggers: spec.Triggers,
		EmailUsers: spec.EmailUsers, EmailAddresses: spec.EmailAddresses,
	}
	var urlErr, tokenErr error
	if ref := spec.URLSecretRef; ref != nil {
		if n.URL, urlErr = readLine(ctx, secrets, ref); urlErr == nil && !isWebURL(n.URL) {
			urlErr = errors.Errorf("key %q of Secret %s is not an http or https URL: put one in it", ref.Key, ref.Name)
		}
	}
	if ref := spec.TokenSecretRef; ref != nil {
		n.Token, tokenErr = readLine(ctx, secrets, ref)
	}
	if err := cmp.Or(errors.Wrap(urlErr, "urlSecretRef"), errors.Wrap(tokenErr, "tokenSecretRef")); err != nil {
		n.Problem = err.Error()
	}
	return n
}

// readLine returns a key of a Secret, without what an editor adds around it.
func readLine(ctx context.Context, secrets executor.SecretReader, ref *v1alpha1.KeyRef) (string, error) {
	data, _, err := secrets.Key(ctx, v1alpha1.KeySource{SecretKeyRef: ref})
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")), err
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}
