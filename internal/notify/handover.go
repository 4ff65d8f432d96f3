package notify

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

// Each shard keeps an Outbox of its own for a Notifier, and only reads those of the others.
// When an object moves, its incidents are handed over in three steps, so that none is announced
// or ended twice:
//
//  1. The new shard copies them, and lists the object in TakenOver.
//  2. The old shard sees that, and drops them without a message.
//  3. The new shard sees that, and takes the object out of TakenOver.

// Shards is what one shard knows of the others.
type Shards struct {
	Outboxes []Outbox
	// Moved has those of the Missing objects that still exist.
	Moved map[types.UID]bool
}

func (s Shards) tookOver(uid types.UID) bool {
	return slices.ContainsFunc(s.Outboxes, func(o Outbox) bool { return o.TakenOver[uid] })
}

// incidentsOf prefers those of a shard that has taken the object over, which are the later.
func (s Shards) incidentsOf(uid types.UID) (latest OpenObject, found bool) {
	for _, o := range s.Outboxes {
		if open, ok := o.Open[uid]; ok && (!found || o.TakenOver[uid]) {
			latest, found = open, true
		}
	}
	return latest, found
}

// Missing returns the objects that have an incident, and have been deleted or have moved.
func (o Outbox) Missing(scan Scan) map[types.UID]OpenObject {
	missing := maps.Clone(o.Open)
	for _, object := range scan.Objects {
		delete(missing, object.Ref.UID)
	}
	maps.DeleteFunc(missing, func(_ types.UID, open OpenObject) bool { return !scan.Listed[open.Object.GroupKind()] })
	return missing
}

// AfterAmong is After for a scan that has only one shard's objects.
func (o Outbox) AfterAmong(others Shards, scan Scan, spec v1alpha1.NotifierSpec) Outbox {
	own, leaving, takenOver := map[types.UID]OpenObject{}, map[types.UID]OpenObject{}, map[types.UID]bool{}
	maps.Copy(own, o.Open)
	for uid := range o.TakenOver {
		if _, stillListed := others.incidentsOf(uid); stillListed {
			takenOver[uid] = true
		}
	}
	for _, object := range scan.Objects {
		uid := object.Ref.UID
		theirs, listed := others.incidentsOf(uid)
		if !listed {
			continue
		}
		if _, open := own[uid]; !open && !takenOver[uid] {
			own[uid] = theirs
		}
		takenOver[uid] = true
	}
	for uid, open := range o.Missing(scan) {
		switch {
		case others.tookOver(uid):
			delete(own, uid)
			delete(takenOver, uid) // The object may come back.
		case others.Moved[uid]:
			delete(own, uid)
			leaving[uid] = open
		}
	}

	o.Open = own
	next := o.After(scan, spec)
	maps.Copy(next.Open, leaving)
	next.TakenOver = takenOver
	return next
}
