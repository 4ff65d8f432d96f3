package kind

import (
	"context"
	"reflect"

	xpresource "github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Referrer is an object that has references to others.
type Referrer interface {
	// ResolveReferences fills fields in from the objects that they refer to.
	// Given a *Referents, it only adds those objects to it.
	ResolveReferences(ctx context.Context, c client.Reader) error
}

// A Referent is an object of a generated kind, in a namespace that is understood.
type Referent struct {
	Type reflect.Type
	Name string
}

// ReferentOf returns the Referent of the given name, of the same kind as like.
func ReferentOf(like xpresource.Managed, name string) Referent {
	return Referent{Type: reflect.TypeOf(like), Name: name}
}

// Referents collects what an object refers to. It cannot read.
type Referents struct {
	client.Reader
	All []Referent
}

// References lists the objects that obj refers to by name, or has selected.
func References(ctx context.Context, obj xpresource.Managed) []Referent {
	referents := &Referents{}
	if referrer, ok := obj.(Referrer); ok {
		_ = referrer.ResolveReferences(ctx, referents) // Collecting cannot fail.
	}
	return referents.All
}
