// Package kind describes a generated kind to the runtime. The generator fills
// these types in from config/providers.yaml and the providers' schemas.
package kind

import (
	xpresource "github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	tfjson "github.com/hashicorp/terraform-json"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An Object is a managed resource of a generated kind.
type Object interface {
	upjet.Terraformed
	xpresource.ModernManaged
}

// A Provider is a Terraform provider that kinds are generated from.
type Provider struct {
	// Name prefixes its resource types, and is its key under a
	// ProviderConfig's spec.providers.
	Name string

	// Source is its registry address without the host: cyrilgdn/postgresql.
	Source string

	// Version is the exact version whose schema was used.
	Version string

	// StateOnly is true when its resources exist nowhere but in their state,
	// as a random password does. Lost state cannot be read back, and a create
	// that was cut off left nothing behind.
	StateOnly bool

	// Schema describes its settings.
	Schema *tfjson.SchemaBlock
}

// A Kind is one resource type of a Provider.
type Kind struct {
	GVK      schema.GroupVersionKind
	Provider Provider

	// Type is the Terraform resource type: postgresql_role.
	Type string

	// Schema is the provider's own, except that every attribute which the API
	// keeps in Secrets is marked sensitive.
	Schema *tfjson.Schema

	// ExternalName is a text/template over the resource's attributes, under
	// their Terraform names. When empty, the object's name is used.
	ExternalName string

	// Importable is true when the external name is an ID that the provider can
	// import.
	Importable bool

	// NoLateInit lists top-level attributes never to copy into the spec.
	NoLateInit []string

	New     func() Object
	NewList func() xpresource.ManagedList
}
