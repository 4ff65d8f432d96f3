package generated

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/resource/driver"
	"github.com/terraplane/provider-terraplane/internal/resource/kind/model"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// No plan of a generated resource is saved: each operation plans anew. So a plan's ID is
// a keyed hash of what the plan would do, and an Approval fits only a plan that does
// the same.

// A changeSummary is what makes two plans the same change. It holds secrets.
type changeSummary struct {
	// These say who asks for the change, and where it is made.
	UID             types.UID
	Config          async.Key
	Access          driver.Access
	ProviderVersion string

	Action engine.Action

	// Resource has the names of the resource that exists.
	Resource []string
	Tainted  bool

	// Arguments and Initial cover what no plan shows, such as a write-only value.
	Arguments, Initial attrs.Values

	Before, After attrs.Values
}

// summarize leaves out the present value of whatever the plan does not set, because such
// a value may differ at every poll, as a database's latestRestorableTime does.
func (o *operation) summarize(plan *driver.Plan, diff *driver.Diff) changeSummary {
	s := changeSummary{UID: o.owner.UID, Config: o.config, Access: o.access.Access, ProviderVersion: o.want.ProviderVersion, Action: plan.Action}
	if plan.Current != nil {
		s.Resource, s.Tainted = []string{o.nameOf(plan.Current), text(diff.Before, "id")}, plan.Current.Tainted
		for _, name := range globalNames {
			s.Resource = append(s.Resource, text(diff.Before, name))
		}
	}
	if plan.Action == engine.Delete {
		return s
	}
	// The arguments include the late-initialised ones, so that the ID stays the same when
	// those are written to the spec.
	s.Arguments, s.Initial = o.want.configWith(o.lateInit), o.want.Initial
	s.Before, s.After = attrs.Values{}, attrs.Values{}
	for _, name := range o.changedArguments(plan) {
		s.Before[name] = withoutResults(o.kind.Fields.Get(name), diff.Before[name])
	}
	if plan.Action != engine.Update {
		s.After = diff.After
		return s
	}
	for _, change := range plan.Changes {
		s.After[change.Name] = withoutResults(o.kind.Fields.Get(change.Name), diff.After[change.Name])
	}
	return s
}

// remainder returns the create that is left of a replacement after its delete.
func (s changeSummary) remainder() changeSummary {
	s.Action, s.Resource, s.Tainted, s.Before = engine.Create, nil, false, attrs.Values{}
	return s
}

// withoutResults returns a field's value without the attributes inside it that only the
// Terraform provider sets.
func withoutResults(f *model.Field, value any) any {
	if f == nil || len(f.Children) == 0 {
		return value
	}
	single := &model.Field{Nesting: model.Single, Children: f.Children}
	switch v := value.(type) {
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = withoutResults(single, element)
		}
		return list
	case attrs.Values:
		kept := attrs.Values{}
		for name, element := range v {
			switch child := f.Children.Get(name); {
			case f.Nesting == model.Map:
				kept[name] = withoutResults(single, element)
			case child == nil || child.Configurable() || !child.Computed:
				kept[name] = withoutResults(child, element)
			}
		}
		return kept
	}
	return value
}

// A storedChange is a record's changePart. It is there from when a Policy first holds a
// change until that change has been applied, or is no longer needed.
type storedChange struct {
	// Key is random and secret, and serves only this change. So the same change gets
	// another ID the next time, even after the store was restored from a backup.
	Key string `json:"key"`

	// Digest is the keyed hash of the changeSummary, and Remainder that of the create
	// which finishes a replacement that has begun.
	Digest    string `json:"digest"`
	Remainder string `json:"remainder,omitempty"`

	Action engine.Action `json:"action"`

	// Arguments is the hash of forProvider when the change was first held.
	Arguments string `json:"arguments"`

	// AfterFailedDestroy is true of an update that is made because a destroy has failed.
	AfterFailedDestroy bool `json:"afterFailedDestroy,omitempty"`

	// Announced is the reason of the last event about the change, which is not repeated.
	Announced xpv2.ConditionReason `json:"announced,omitempty"`
}

func (o *operation) newChange(s changeSummary) *storedChange {
	c := &storedChange{Key: rand.Text(), Action: s.Action, Arguments: snapshot.Sum(o.want.Config), AfterFailedDestroy: o.destroyFailed}
	c.Digest = c.digestOf(s)
	return c
}

func (c *storedChange) planID() string { return "plan-" + c.Digest[:min(12, len(c.Digest))] }

// covers reports whether a plan is this change, or what is left of it. c may be nil.
func (c *storedChange) covers(s changeSummary) bool {
	return c != nil && (c.digestOf(s) == c.Digest || c.digestOf(s) == c.Remainder)
}

func (c *storedChange) digestOf(s changeSummary) string {
	mac := hmac.New(sha256.New, []byte(c.Key))
	mac.Write([]byte(snapshot.Sum(s)))
	return hex.EncodeToString(mac.Sum(nil))
}

// encodedChange is nil if there is no change, which removes the part.
func (o *operation) encodedChange() []byte {
	if o.change == nil {
		return nil
	}
	return encode(o.change)
}

// saveChange stores o.change, and no other part. A held create thus leaves no
// resourcePart, which would say that the object has had a resource.
func (o *operation) saveChange(ctx context.Context) error {
	data := o.encodedChange()
	if o.isStored(ctx, changePart, data) {
		return nil
	}
	if err := o.checkFirstWrite(ctx); err != nil {
		return err
	}
	return o.record.Commit(ctx, store.Parts{changePart: data})
}
