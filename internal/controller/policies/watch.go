package policies

import (
	"context"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/message"
)

const (
	// Pauses between reads that fail. The shortest also lets one read cover a burst of
	// changes.
	shortestPause = 50 * time.Millisecond
	longestPause  = 15 * time.Second

	// longestWatch bounds how long a watch that has silently broken can hide a change.
	longestWatch = 5 * time.Minute

	maxConditionLength = 8 << 10
)

// run reads the Policies whenever they may have changed, until ctx ends.
func (c *catalog) run(ctx context.Context) error {
	for pause := shortestPause; ctx.Err() == nil; {
		v, err := c.refresh(ctx)
		if err != nil {
			break
		}
		if v.err == nil && c.waitForChange(ctx, v) {
			pause = shortestPause
		}
		// A CRD that has just been created takes a moment to be served.
		arriving := errors.Is(v.err, errNoCRD) && c.crd.presence() == lifecycle.Present
		c.upToDate.Store(unavailable(v.err) && !arriving)
		if c.retry.wait(ctx, pause) {
			pause = shortestPause
		} else {
			pause = min(2*pause, longestPause)
		}
		c.upToDate.Store(false)
	}
	return nil //nolint:nilerr // refresh fails only when ctx has ended.
}

// waitForChange sets the Policies' conditions, and waits until they should be read again.
// It returns false if they cannot be watched.
func (c *catalog) waitForChange(ctx context.Context, v *view) bool {
	timeout := longestWatch
	if !c.setConditions(ctx, v) || v.unrecorded {
		timeout = longestPause
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	events, err := c.watch(ctx, v.resourceVersion)
	if err != nil {
		if ctx.Err() == nil {
			c.log.Error(err, "Cannot watch Policies, so they are polled")
		}
		return false
	}
	defer events.Stop()
	c.upToDate.Store(true)
	select {
	case <-ctx.Done():
	case <-c.retry:
	case event, open := <-events.ResultChan():
		return open && event.Type != watch.Error || ctx.Err() != nil
	}
	return true
}

// setConditions writes each Policy's Ready condition, and returns false if one must be
// written later.
func (c *catalog) setConditions(ctx context.Context, v *view) bool {
	if c.leavesStatus {
		return true
	}
	complete := true
	for i := range v.objects {
		p := &v.objects[i]
		ready := readyCondition(v.compiled[i].Problems()).WithObservedGeneration(p.Generation)
		if p.Status.ObservedGeneration == p.Generation && p.Status.GetCondition(xpv2.TypeReady).Equal(ready) {
			continue
		}
		p = p.DeepCopy()
		p.Status.ObservedGeneration = p.Generation
		p.Status.SetConditions(ready)
		// After a conflict or a deletion the watch has an event.
		if err := c.client.Status().Update(ctx, p); err != nil && !kerrors.IsConflict(err) && !kerrors.IsNotFound(err) && ctx.Err() == nil {
			c.log.Error(err, "Cannot write the status of a Policy", "policy", p.Name)
			complete = false
		}
	}
	return complete
}

func readyCondition(problems []string) xpv2.Condition {
	if len(problems) == 0 {
		return xpv2.Available()
	}
	return xpv2.Condition{
		Type: xpv2.TypeReady, Status: corev1.ConditionFalse, Reason: v1alpha1.ReasonInvalidPolicy, LastTransitionTime: metav1.Now(),
		Message: message.Truncate(strings.Join(problems, "\n"), maxConditionLength),
	}
}

// A signal asks a loop to go round again. It is remembered until the loop waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) signal() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait waits for a signal, for at most a while, and reports whether one came.
func (s signal) wait(ctx context.Context, while time.Duration) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
	case <-time.After(while):
	}
	return false
}
