// Package shard lets several deployments of Terraplane divide a cluster's managed
// resources by a label.
//
// Each deployment caches and reconciles only its own objects (cache.go). It reads another
// shard's object when one of its own refers to it (lookup.go), and searches all shards
// before a deletion or an import (index.go). It does neither until the Registry says that
// the install has shards.
package shard

import (
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

// Label names the shard that serves a Workspace or a generated resource.
const Label = v1alpha1.Group + "/shard"

// A Name identifies a shard.
type Name string

// Default is the deployment without --shard. It serves the objects without the Label, and
// does the work that an install needs only once.
const Default Name = ""

// Parse returns the Name that --shard gives. It refuses an empty one, so that a variable
// which is not set cannot start a second Default.
func Parse(text string) (Name, error) {
	if len(validation.IsDNS1123Label(text)) > 0 {
		return Default, errors.Errorf("--shard is %.80q: use 1 to 63 lower-case letters, digits and hyphens, with no hyphen at either end, such as team-a. "+
			"To serve the objects without the label %s, leave the flag out", text, Label)
	}
	return Name(text), nil
}

// Owns reports whether the shard serves an object. No shard owns one whose Label is empty.
func (n Name) Owns(obj metav1.Object) bool {
	value, labelled := obj.GetLabels()[Label]
	return labelled == (n != Default) && value == string(n)
}

// Selector returns the label selector of the objects that the shard owns.
func (n Name) Selector() string {
	if n == Default {
		return "!" + Label
	}
	return Label + "=" + string(n)
}

// Qualify returns the shard's own name for an object that each shard has, such as the
// Lease of its leader election.
func (n Name) Qualify(name string) string {
	if n == Default {
		return name
	}
	return name + "-shard-" + string(n)
}
