package pullrequest

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/forge"
	"github.com/terraplane/provider-terraplane/internal/message"
)

const maxConditionMessage = 1 << 10

// errChanged means that a Workspace is no longer as it was when its status was worked out. Its
// event leads to another attempt.
var errChanged = errors.New("the Workspace has changed")

// shown is this controller's part of a Workspace's status.
type shown struct {
	entries []v1alpha1.PullRequest

	// condition is zero if there is none.
	condition xpv2.Condition
}

func isOurs(c xpv2.Condition) bool { return c.Type == v1alpha1.TypePullRequests }

func shownIn(obj client.Object) (s shown) {
	if ws, ok := obj.(*v1alpha1.Workspace); ok {
		s.entries = ws.Status.AtProvider.PullRequests
		if i := slices.IndexFunc(ws.Status.Conditions, isOurs); i >= 0 {
			s.condition = ws.Status.Conditions[i]
		}
	}
	return s
}

func (s shown) empty() bool { return len(s.entries) == 0 && s.condition.Type == "" }

// changedBy returns what change makes of a Workspace's status, and whether that differs.
func changedBy(change func(shown) shown, ws *v1alpha1.Workspace) (_ shown, differs bool) {
	was := shownIn(ws)
	next := change(was)
	if c := &next.condition; c.Type != "" && *c != was.condition {
		c.ObservedGeneration, c.LastTransitionTime = ws.Generation, metav1.Now()
		if c.Status == was.condition.Status {
			c.LastTransitionTime = was.condition.LastTransitionTime
		}
	}
	return next, next.condition != was.condition || !equality.Semantic.DeepEqual(next.entries, was.entries)
}

// show changes this controller's part of a Workspace's status, and returns the Workspace as it
// then is. It makes no request if nothing changes. by is the Workspace's worker, or nil.
func (c *Controller) show(ctx context.Context, known *v1alpha1.Workspace, by *worker, change func(shown) shown) (*v1alpha1.Workspace, error) {
	if _, differs := changedBy(change, known); !differs {
		return known, nil
	}
	name, ws := client.ObjectKeyFromObject(known), known
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		ws = &v1alpha1.Workspace{}
		if err := c.rt.Live.Get(ctx, name, ws); err != nil {
			return err
		}
		if ws.UID != known.UID || ws.Generation != known.Generation || !c.rt.Shard.Owns(ws) || c.workerOf(name) != by {
			return errChanged
		}
		next, differs := changedBy(change, ws)
		if !differs {
			return nil
		}
		ws.Status.AtProvider.PullRequests = next.entries
		ws.Status.Conditions = slices.DeleteFunc(ws.Status.Conditions, isOurs)
		if next.condition.Type != "" {
			ws.Status.Conditions = append(ws.Status.Conditions, next.condition)
		}
		return c.rt.Live.Status().Update(ctx, ws)
	})
	switch {
	case kerrors.IsNotFound(err):
		return known, errChanged
	case err != nil:
		return known, errors.Wrapf(err, "cannot update the status of Workspace %s", name)
	}
	// The Workspace's controller ignores changes to status, and these ask it for plans.
	c.rt.Queues.Wake(async.Key{Kind: v1alpha1.GroupVersion.WithKind(v1alpha1.WorkspaceKind).GroupKind().String(), NamespacedName: name})
	return ws, nil
}

func watching(text string) xpv2.Condition {
	return xpv2.Condition{Type: v1alpha1.TypePullRequests, Status: corev1.ConditionTrue, Reason: v1alpha1.ReasonWatching, Message: message.Truncate(text, maxConditionMessage)}
}

func failing(reason xpv2.ConditionReason, text string) xpv2.Condition {
	return xpv2.Condition{Type: v1alpha1.TypePullRequests, Status: corev1.ConditionFalse, Reason: reason, Message: message.Truncate(text, maxConditionMessage)}
}

// failingWith returns the condition for an error of the forge.
func failingWith(err error) xpv2.Condition {
	switch {
	case rateLimit(err) != nil:
		return failing(v1alpha1.ReasonRateLimited, err.Error())
	case refused(err):
		return failing(v1alpha1.ReasonForgeRefused, err.Error())
	}
	return failing(v1alpha1.ReasonForgeUnavailable, err.Error())
}

func rateLimit(err error) *forge.RateLimitError {
	var limit *forge.RateLimitError
	errors.As(err, &limit)
	return limit
}

func refused(err error) bool {
	return errors.Is(err, forge.ErrDenied) || errors.Is(err, forge.ErrNotFound)
}
