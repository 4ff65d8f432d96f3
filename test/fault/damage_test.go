//go:build linux

package fault

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const damageChunkName = "damage-chunk"

func flipped(data []byte) []byte {
	data = slices.Clone(data)
	data[len(data)/2] ^= 0xff
	return data
}

func (c *trial) storeSecret(name string) *corev1.Secret {
	c.t.Helper()
	secret := &corev1.Secret{}
	must(c.t, c.env.Client.Get(c.t.Context(), client.ObjectKey{Namespace: c.env.StoreNamespace, Name: name}, secret))
	return secret
}

// editHead changes one entry of the head, and returns what it was.
func (c *trial) editHead(entry string, edit func([]byte) []byte) (was []byte) {
	c.t.Helper()
	must(c.t, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		head := c.storeSecret(c.object.key().SecretName())
		was = head.Data[entry]
		head.Data[entry] = edit(was)
		return c.env.Client.Update(c.t.Context(), head)
	}))
	return was
}

func damageHead(c *trial) {
	entry, damage := "manifest", func(data []byte) []byte { return data[:len(data)/2] }
	if c.at(atRest) && c.choose("a part is damaged, not the manifest") {
		entry, damage = "resource.gz", flipped
		if c.subject.kind == workspaceKind {
			entry = "ledger.gz"
		}
	}
	sound := c.editHead(entry, damage)
	if c.at(atRest) {
		c.wantStandstill()
	} else {
		api := c.rig.first.api
		before := api.seen().results
		c.trap.release()
		c.until("the result to meet the damage twice", func() string { return unless(api.seen().results >= before+2, "it has not") })
	}
	c.editHead(entry, func([]byte) []byte { return sound })
}

func damageChunk(c *trial) {
	part := "resource"
	if c.subject.kind == workspaceKind {
		if part = "state"; c.choose("the snapshot is damaged, not the state") {
			part = "applied"
		}
	}
	var manifest struct {
		Parts map[string]struct{ Chunks []string }
	}
	must(c.t, json.Unmarshal(c.storeSecret(c.object.key().SecretName()).Data["manifest"], &manifest))
	if len(manifest.Parts[part].Chunks) == 0 {
		c.t.Fatalf("%s is too small to have chunks", part)
	}
	sound := c.storeSecret(manifest.Parts[part].Chunks[0])
	sound.ObjectMeta = metav1.ObjectMeta{Namespace: sound.Namespace, Name: sound.Name, Labels: sound.Labels}

	// A chunk is immutable, so each change is a new Secret.
	ctx := c.t.Context()
	must(c.t, c.env.Client.Delete(ctx, sound))
	if c.choose("the chunk is garbled, not missing") {
		garbled := sound.DeepCopy()
		garbled.Data["chunk"] = flipped(garbled.Data["chunk"])
		must(c.t, c.env.Client.Create(ctx, garbled))
	}
	c.wantStandstill()
	must(c.t, client.IgnoreNotFound(c.env.Client.Delete(ctx, sound)))
	must(c.t, c.env.Client.Create(ctx, sound))
}

// wantStandstill asks for the operation, and wants it refused for the damage.
func (c *trial) wantStandstill() {
	c.t.Helper()
	world, changes := c.object.world(), c.sql.changes()
	c.ask(c.operation)
	c.until("a condition that names the damage", func() string {
		o := c.env.Get(c.ref)
		c.object.attend(o)
		synced := o.Condition("Synced")
		return unless(synced.Status == metav1.ConditionFalse && strings.Contains(synced.Message, "damaged") &&
			strings.Contains(synced.Message, c.object.key().SecretName()), "Synced says %q", synced.Message)
	})
	if now := c.object.world(); !maps.Equal(now, world) || c.sql.changes() != changes {
		c.t.Fatalf("with a damaged store, the world went from %v to %v", world, now)
	}
}
