package notifier

import (
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/notify"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

// otherOutboxes reads and watches the outboxes that other shards keep for a Notifier.
func (c collector) otherOutboxes(ctx context.Context, reader inputs.Reader, n *v1alpha1.Notifier) ([]notify.Outbox, error) {
	reader.Watch(lifecycle.ShardsKey)
	others, err := c.rt.Shards.Others(ctx)
	if err != nil {
		return nil, err
	}
	var outboxes []notify.Outbox
	for _, name := range others {
		data, err := reader.Object(ctx, v1alpha1.ObjectSource{SecretRef: &v1alpha1.ObjectRef{Name: outboxName(n, name), Optional: true}})
		if err != nil {
			return nil, err
		}
		// One that is missing or damaged counts as empty, as it does for its own shard.
		if outbox, err := decodeOutbox(data[outboxKey]); err == nil {
			outboxes = append(outboxes, outbox)
		}
	}
	return outboxes, nil
}

// stillExisting asks the API server about objects that have left the cache.
func (c collector) stillExisting(ctx context.Context, namespace string, missing map[types.UID]notify.OpenObject) (map[types.UID]bool, error) {
	existing := map[types.UID]bool{}
	for uid, open := range missing {
		now := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: open.Object.APIVersion, Kind: open.Object.Kind}}
		if err := c.rt.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: open.Object.Name}, now); client.IgnoreNotFound(err) != nil {
			return nil, errors.Wrapf(err, "cannot tell whether %s %s was deleted", open.Object.Kind, open.Object.Name)
		}
		existing[uid] = now.UID == uid
	}
	return existing, nil
}

// conditionType returns the condition that a shard writes. Only the deployment without --shard
// writes Ready, because one shard may reach the receiver while another cannot.
func conditionType(name shard.Name) xpv2.ConditionType {
	if name == shard.Default {
		return xpv2.TypeReady
	}
	return xpv2.TypeReady + "." + xpv2.ConditionType(name)
}

// withCondition returns a Notifier's status with a shard's condition. A named shard has one only
// while something is wrong, so that a shard which is removed leaves none behind.
func withCondition(status v1alpha1.NotifierStatus, name shard.Name, ready xpv2.Condition) v1alpha1.NotifierStatus {
	ready.Type = conditionType(name)
	if was := status.GetCondition(ready.Type); was.Status == ready.Status {
		ready.LastTransitionTime = was.LastTransitionTime
	}
	status.Conditions = slices.Clone(status.Conditions)
	switch {
	case name == shard.Default:
		status.ObservedGeneration = ready.ObservedGeneration
		status.SetConditions(ready)
	case ready.Status == corev1.ConditionTrue:
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c xpv2.Condition) bool { return c.Type == ready.Type })
	default:
		status.SetConditions(ready)
	}
	return status
}
