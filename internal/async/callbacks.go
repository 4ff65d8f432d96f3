package async

import (
	"context"
	"math"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/message"
)

// TypeLastAsyncOperation is the condition that holds an operation's result.
const TypeLastAsyncOperation xpv2.ConditionType = upjet.TypeLastAsyncOperation

// ReasonFailure is the reason of an error that was not given one with WithReason.
const ReasonFailure xpv2.ConditionReason = "OperationFailure"

const maxMessageLength = 8 << 10

// ErrNoResult is returned by an operation that has nothing to say about its
// object: the object is requeued, and its condition stays as it is.
var ErrNoResult = errors.New("the operation has no result")

type reasonedError struct {
	error
	reason xpv2.ConditionReason
}

func (e reasonedError) Unwrap() error { return e.error }

// WithReason gives an error the reason that its condition will show, unless it
// has one. It returns nil for nil.
func WithReason(reason xpv2.ConditionReason, err error) error {
	if err == nil || ReasonOf(err) != ReasonFailure {
		return err
	}
	return reasonedError{error: err, reason: reason}
}

// ReplaceReason is WithReason for an error that may have another reason.
func ReplaceReason(reason xpv2.ConditionReason, err error) error {
	return reasonedError{error: err, reason: reason}
}

// ReasonOf returns an error's reason.
func ReasonOf(err error) xpv2.ConditionReason {
	var reasoned reasonedError
	if errors.As(err, &reasoned) {
		return reasoned.reason
	}
	return ReasonFailure
}

// Condition returns the LastAsyncOperation condition for a result.
func Condition(result error) xpv2.Condition {
	c := xpv2.Condition{Type: TypeLastAsyncOperation, Status: corev1.ConditionTrue, Reason: upjet.ReasonSuccess, LastTransitionTime: metav1.Now()}
	if result != nil {
		c.Status, c.Reason, c.Message = corev1.ConditionFalse, ReasonOf(result), message.Truncate(result.Error(), maxMessageLength)
	}
	return c
}

// APICallbacks makes the callbacks of one kind.
type APICallbacks struct {
	// Client must not read from a cache.
	Client  client.Client
	New     func() resource.Managed
	Requeue func(types.NamespacedName)
	Log     logr.Logger

	// Cached returns a copy of an object from a cache, or nil. It saves the first read,
	// and a write from a copy that is out of date is refused. Optional.
	Cached func(context.Context, types.NamespacedName) resource.Managed

	// Reported is given the object with the result in it, as the API server has just
	// returned it, before the object is requeued. Optional.
	Reported func(resource.Managed)

	// Observe is told how long each result took to reach status. Optional.
	Observe func(time.Duration)
}

// For returns a callback that writes a result to the named object's status and
// requeues the object. The UID keeps the result from being written to a later object
// of the same name.
func (c *APICallbacks) For(name types.NamespacedName, uid types.UID) Callback {
	return func(ctx context.Context, result error) {
		defer c.Requeue(name)
		if errors.Is(result, ErrNoResult) {
			return
		}
		start := time.Now()
		if !c.writeFromCache(ctx, name, uid, Condition(result)) {
			c.writeWithRetries(ctx, name, uid, Condition(result))
		}
		if c.Observe != nil {
			c.Observe(time.Since(start))
		}
	}
}

// writeFromCache reports whether it has written the condition. A cached copy that has the
// condition already proves nothing, since it may be out of date.
func (c *APICallbacks) writeFromCache(ctx context.Context, name types.NamespacedName, uid types.UID, condition xpv2.Condition) bool {
	if c.Cached == nil {
		return false
	}
	obj := c.Cached(ctx, name)
	return obj != nil && obj.GetUID() == uid && !obj.GetCondition(condition.Type).Equal(condition) && c.write(ctx, obj, condition) == nil
}

func (c *APICallbacks) writeWithRetries(ctx context.Context, name types.NamespacedName, uid types.UID, condition xpv2.Condition) {
	pause := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 2 * time.Second, Steps: math.MaxInt32}
	_ = pause.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		obj := c.New()
		err := c.Client.Get(ctx, name, obj)
		if err == nil && obj.GetUID() == uid {
			err = c.write(ctx, obj, condition)
		}
		if err = client.IgnoreNotFound(err); err != nil && !kerrors.IsConflict(err) {
			c.Log.Error(err, "Cannot write an operation's result", "object", name)
		}
		return err == nil || kerrors.IsInvalid(err), nil
	})
}

func (c *APICallbacks) write(ctx context.Context, obj resource.Managed, condition xpv2.Condition) error {
	if !obj.GetCondition(condition.Type).Equal(condition) {
		obj.SetConditions(condition)
		obj.SetManagedFields(nil) // The API server keeps its own.
		if err := c.Client.Status().Update(ctx, obj); err != nil {
			return errors.WithStack(err)
		}
	}
	if c.Reported != nil {
		c.Reported(obj)
	}
	return nil
}
