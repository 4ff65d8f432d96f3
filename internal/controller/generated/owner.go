package generated

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/resource/driver"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// Two objects that managed one resource would undo each other's changes, and
// deleting either would destroy it. The one that managed it first keeps it.

// resourceNamesIndex finds the objects of a kind by their resources' names.
const resourceNamesIndex = "resourceNames"

// Attributes that name a resource among all accounts and regions of its cloud,
// and attributes that say where a resource is.
var (
	globalNames = []string{"arn", "self_link"}
	locations   = []string{"region", "project", "zone", "location"}
)

func resourceNames(obj *object) []string {
	names := []string{meta.GetExternalName(obj), text(obj.at("status", "atProvider"), "id")}
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// An owner is what is needed of an object to decide which of two manages a resource.
type owner struct {
	name    types.NamespacedName
	uid     types.UID
	created time.Time

	// config identifies its ProviderConfig or ClusterProviderConfig.
	config async.Key
}

func ownerOf(obj *object) owner {
	o := owner{name: client.ObjectKeyFromObject(obj), uid: obj.GetUID(), created: obj.GetCreationTimestamp().Time}
	if ref := obj.GetProviderConfigReference(); ref != nil {
		o.config = async.Key{Kind: ref.Kind, NamespacedName: types.NamespacedName{Name: ref.Name}}
		if ref.Kind != v1alpha1.ClusterProviderConfigKind {
			o.config.Namespace = obj.GetNamespace()
		}
	}
	return o
}

// An otherOwner is an object that may change a resource of the same name.
type otherOwner struct {
	owner

	// aboutToClaim is true of an older object that has yet to be reconciled. Of
	// two that are applied together, it is the one that should win.
	aboutToClaim bool

	sameConfig bool
	// otherShard is true of an object that another process reconciles.
	otherShard bool
}

// otherOwners searches only this shard, unless inAllShards is true.
func (h *handler) otherOwners(ctx context.Context, self owner, resourceNames []string, inAllShards bool) ([]otherOwner, error) {
	var others []otherOwner
	for _, name := range resourceNames {
		list := newList(h.kind.GVK)
		err := h.controller.ListIndexed(ctx, list, client.MatchingFields{resourceNamesIndex: name})
		if errors.Is(err, lifecycle.ErrNotCached) {
			return nil, store.ErrBusy // The controller is restarting, and will ask again.
		}
		if err == nil && inAllShards {
			err = h.controller.AddFromOtherShards(ctx, list, h.kind.GVK, resourceNamesIndex, name)
		}
		if err != nil {
			return nil, errors.Wrap(err, "cannot look for other objects that manage the resource")
		}
		for _, item := range list.Items {
			obj := &object{item}
			if policies := lifecycle.Policies(obj); obj.GetUID() == self.uid || !policies.ShouldUpdate() && !policies.ShouldDelete() {
				continue
			}
			other := ownerOf(obj)
			older := cmp.Or(other.created.Compare(self.created), strings.Compare(other.name.String(), self.name.String())) < 0
			fresh := obj.GetCondition(async.TypeLastAsyncOperation).Status == corev1.ConditionUnknown && obj.GetCondition(xpv2.TypeSynced).Status != corev1.ConditionFalse
			others = append(others, otherOwner{
				owner: other, sameConfig: other.config == self.config, otherShard: !h.controller.Shard.Owns(obj),
				aboutToClaim: older && fresh && time.Since(other.created) < time.Minute,
			})
		}
	}
	return others, nil
}

// claim refuses to go on with a resource that another object manages.
func (o *operation) claim(ctx context.Context) error {
	if o.stored.State == nil || o.kind.Provider.StateOnly {
		return nil
	}
	if !o.want.manages() {
		o.stored.ManagedSince, o.stored.ManagedBy = time.Time{}, ""
		return nil
	}
	first := o.stored.ManagedSince.IsZero()
	if first {
		// Without the lock, two new objects could each find the resource unclaimed.
		o.claims.Lock()
		defer o.claims.Unlock()
	}
	other, err := o.earlierOwner(ctx)
	switch {
	case err != nil:
		return err
	case other != "":
		o.stored.ManagedBy, o.stored.ManagedSince = other, time.Time{}
		if err := o.save(ctx); err != nil {
			return err
		}
		return async.WithReason(reasonAlreadyManaged, errors.Errorf(
			"%s already manages %s %q: correct the annotation %s, set managementPolicies to [Observe], or delete this object, which leaves the resource",
			other, o.kind.Type, o.stored.ExternalName, meta.AnnotationKeyExternalName))
	case first:
		o.stored.ManagedBy, o.stored.ManagedSince = "", time.Now().UTC()
		if err := o.save(ctx); err != nil {
			return err
		}
		return o.confirmClaim(ctx)
	}
	return nil
}

// confirmClaim withdraws a new claim if an object of another shard, which the lock does not
// stop, has made one meanwhile. Each stores its claim before it looks, so at least one of them
// sees the other's. If both do, both try again.
func (o *operation) confirmClaim(ctx context.Context) error {
	claimed := o.stored.ManagedSince
	o.stored.ManagedSince = time.Time{} // So that any claim precedes it.
	var other string
	others, err := o.rivals(ctx)
	if err == nil {
		other, err = o.earlierAmong(ctx, slices.DeleteFunc(others, func(other otherOwner) bool { return !other.otherShard }))
	}
	if err == nil && other == "" {
		o.stored.ManagedSince = claimed
		return nil
	}
	saveErr := o.save(ctx)
	return cmp.Or(saveErr, err, store.ErrBusy)
}

// rivals lists the other objects that name a resource like this one's.
func (o *operation) rivals(ctx context.Context) ([]otherOwner, error) {
	mine := valuesOf(o.kind, o.stored.State)
	if o.stored.Created && !slices.ContainsFunc(globalNames, func(name string) bool { return mine[name] != nil }) {
		// This object created the resource, and an equal ID does not prove that another
		// object has the same one: two local files with the same content have the same ID.
		return nil, nil
	}
	// A claim that has stood for two polls has been compared with all earlier ones. To search
	// the other shards at every poll would keep an index of all their objects in memory.
	settled := !o.stored.ManagedSince.IsZero() && time.Since(o.stored.ManagedSince) > 2*o.poll
	names := slices.Compact([]string{o.stored.ExternalName, cmp.Or(text(mine, "id"), o.stored.ExternalName)})
	return o.otherOwners(ctx, names, !settled || o.want.Delete)
}

// earlierOwner names an object that has managed the resource for longer, if any.
func (o *operation) earlierOwner(ctx context.Context) (string, error) {
	others, err := o.rivals(ctx)
	if err != nil {
		return "", err
	}
	return o.earlierAmong(ctx, others)
}

// earlierAmong names one of others that has managed the resource for longer, if any.
func (o *operation) earlierAmong(ctx context.Context, others []otherOwner) (string, error) {
	if len(others) == 0 {
		return "", nil
	}
	mine := valuesOf(o.kind, o.stored.State)
	for _, other := range others {
		theirs, theirAccess, err := o.recordOf(ctx, other.owner)
		switch {
		case err != nil:
			return "", err
		case theirs.ManagedSince.IsZero() && other.aboutToClaim && o.stored.ManagedSince.IsZero():
			return "", store.ErrBusy
		case theirs.State != nil && theirs.precedes(&o.stored) && theirs.ExternalName == o.stored.ExternalName &&
			samePlace(mine, valuesOf(o.kind, theirs.State), other.sameConfig || sameServer(o.access, theirAccess)):
			return o.kind.GVK.Kind + " " + other.name.String(), nil
		}
	}
	return "", nil
}

// recordOf returns what is stored for another object of the kind. A damaged record
// counts as empty, so that it blocks only its own object.
func (o *operation) recordOf(ctx context.Context, other owner) (resourceRecord, *access, error) {
	a := &access{}
	record, stored, err := loadRecord(ctx, o.store, RecordKey(o.kind, other.name))
	if err == nil {
		err = record.GetJSON(ctx, accessPart, a)
	}
	if errors.Is(err, store.ErrDamaged) {
		return resourceRecord{}, a, nil
	}
	return stored, a, err
}

func (r *resourceRecord) precedes(other *resourceRecord) bool {
	if r.ManagedSince.IsZero() {
		// An earlier release stored no time, and whoever created the resource was first.
		return r.Created && r.ManagedBy == "" && !other.Created && other.ManagedSince.IsZero()
	}
	return other.ManagedSince.IsZero() || r.ManagedSince.Before(other.ManagedSince)
}

// samePlace reports whether two resources with the same name are the same one.
// Where their attributes cannot tell, their configurations must agree.
func samePlace(mine, theirs attrs.Values, sameServer bool) bool {
	for _, name := range globalNames {
		if text(mine, name) != "" && text(theirs, name) != "" {
			return mine[name] == theirs[name]
		}
	}
	return sameServer && !slices.ContainsFunc(locations, func(name string) bool { return text(mine, name) != text(theirs, name) })
}

// sameServer reports whether two configurations differ in passwords at most. A
// password says who may reach a server, but a key or a token may also say which
// account is meant.
func sameServer(a, b *access) bool { return serverHash(a) == serverHash(b) }

func serverHash(a *access) string {
	isPassword := func(name string) bool { return strings.Contains(strings.ToLower(name), "password") }
	settings, env := maps.Clone(a.Settings), maps.Clone(a.Env)
	// A newer Terraform provider may have more settings, which are null.
	maps.DeleteFunc(settings, func(name string, value any) bool { return isPassword(name) || value == nil })
	maps.DeleteFunc(env, func(name, _ string) bool { return isPassword(name) })
	return snapshot.Sum(driver.Access{Settings: settings, Environment: engine.Environment{Env: env, InheritEnv: a.InheritEnv, Files: a.Files}})
}
