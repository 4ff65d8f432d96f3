package generated

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	upjet "github.com/crossplane/upjet/v2/pkg/resource"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/attrs"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/inputs"
	"github.com/terraplane/provider-terraplane/internal/kind"
	"github.com/terraplane/provider-terraplane/internal/snapshot"
)

// desired is all that an operation needs to know of its object.
type desired struct {
	Config  attrs.Values
	Initial attrs.Values

	// InitialErr is why Initial lacks a secret. Only a create minds.
	InitialErr string

	// Access is nil when a deleted object's configuration is gone.
	Access *access

	ExternalName string
	Created      bool // By Terraplane, according to the object.

	Delete                          bool
	MayCreate, MayUpdate, MayDelete bool
	LateInit                        bool
	AllowReplace                    bool
	RetryCreate                     string
	Request                         string
}

// access is stored, so that a resource can be destroyed after its
// ProviderConfig and Secrets.
type access struct {
	driver.Access
	Secrets []string `json:"secrets,omitempty"`
}

func (d *desired) digest() string { return snapshot.Sum(d) }

// onceShown returns what will be wanted when a finding has been written to the
// object, if nobody else changes it.
func (d *desired) onceShown(found *finding) *desired {
	next := *d
	if found.renames(d.ExternalName) {
		next.ExternalName = found.externalName
	}
	next.Created = d.Created || found.created
	if d.LateInit && found.lateInit != nil {
		next.LateInit, next.Config = false, attrs.Clone(d.Config)
		maps.Copy(next.Config, found.lateInit)
	}
	return &next
}

func (h *handler) resolve(ctx context.Context, reader inputs.Reader, obj kind.Object) (*desired, error) {
	policies, annotations := lifecycle.Policies(obj), obj.GetAnnotations()
	want := &desired{
		ExternalName: meta.GetExternalName(obj),
		Created:      !meta.GetExternalCreateSucceeded(obj).IsZero(),
		Delete:       meta.WasDeleted(obj),
		MayCreate:    policies.ShouldCreate(),
		MayUpdate:    policies.ShouldUpdate(),
		MayDelete:    policies.ShouldDelete(),
		LateInit:     wantsLateInit(obj),
		AllowReplace: strings.EqualFold(strings.TrimSpace(annotations[v1alpha1.AnnotationAllowReplace]), "true"),
		RetryCreate:  strings.TrimSpace(annotations[v1alpha1.AnnotationRetryCreate]),
	}
	want.Request, _ = meta.GetReconcileRequest(obj)

	if ref := obj.GetWriteConnectionSecretToReference(); ref != nil {
		reader.WatchSecret(ref.Name) // To put it back if it is changed or deleted.
	}
	var err error
	if want.Access, err = h.resolveAccess(ctx, reader, obj.GetProviderConfigReference()); want.Delete {
		return want, nil // The stored access will do.
	}
	if err != nil || !want.MayCreate && !want.MayUpdate && !want.LateInit {
		return want, err
	}
	if want.Config, err = h.parameters(ctx, reader, obj, "ForProvider", obj.GetParameters); err != nil {
		return nil, errors.Wrap(err, "spec.forProvider")
	}
	if want.Initial, err = h.parameters(ctx, reader, obj, "InitProvider", obj.GetInitParameters); err != nil {
		want.InitialErr = errors.Wrap(err, "spec.initProvider").Error()
	}
	return want, nil
}

func (h *handler) resolveAccess(ctx context.Context, reader inputs.Reader, ref *xpv2.ProviderConfigReference) (*access, error) {
	config, err := reader.Config(ctx, ref)
	if err != nil {
		return nil, err
	}
	a := &access{}
	if a.Environment, err = config.Environment(ctx); err != nil {
		return nil, err
	}
	if err := confine(a.Access, config.Cluster); err != nil {
		return nil, errors.Wrap(err, config.Name)
	}
	provider := h.kind.Provider
	if a.Settings, err = config.Settings(ctx, config.Spec.Providers[provider.Name]); err == nil {
		err = attrs.Conform(provider.Schema, a.Settings)
	}
	if err != nil {
		return nil, errors.Wrapf(err, "%s: providers.%s", config.Name, provider.Name)
	}
	a.Secrets = append(slices.Clone(reader.Secrets()), attrs.Secrets(provider.Schema, a.Settings)...)
	slices.Sort(a.Secrets)
	return a, nil
}

var (
	configurationFile = regexp.MustCompile(`(?i)\.(tf|tofu|tfvars|tfstate|tfplan|tfrc)(\.json)?$|(^|/)\.?(terraform|tofu)`)
	// SDKs read files that can name a program to run, such as credential_process.
	fileVariable    = regexp.MustCompile(`(?i)FILE|PATH|DIR|CONFIG|CREDENTIALS|EXEC|LOCATION|^PGSSL(KEY|CERT|ROOTCERT|CRL)$`)
	programVariable = regexp.MustCompile(`^(LD_|DYLD_|TF_|TOFU_|XDG_|GO[A-Z]*$|GIT_|PLUGIN_|BASH_|GCONV_|(PATH|HOME|TMPDIR|ENV|SHELL)$)`)
)

// confine keeps a configuration from adding Terraform code to a generated kind,
// and a tenant's from choosing which programs the provider runs.
func confine(a driver.Access, trusted bool) error {
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		if !trusted && strings.HasPrefix(name, "~/") {
			return errors.Errorf("file %s could change what the provider runs, so only a ClusterProviderConfig may write to the home directory", name)
		}
		if configurationFile.MatchString(path.Clean(name)) && !strings.HasPrefix(name, "~/") {
			return errors.Errorf("file %s would be read as Terraform's own: give it another name, or give generated kinds a configuration without it", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		if !trusted && (programVariable.MatchString(name) || fileVariable.MatchString(name)) {
			return errors.Errorf("env %s changes what the provider runs, so only a ClusterProviderConfig may set it", name)
		}
	}
	return a.Validate()
}

// parameters returns forProvider or initProvider with its secrets filled in.
// With an error it still returns the rest.
func (h *handler) parameters(ctx context.Context, reader inputs.Reader, obj kind.Object, field string, get func() (map[string]any, error)) (attrs.Values, error) {
	values, err := get()
	if err != nil {
		return nil, errors.Wrap(err, "cannot read it")
	}
	secrets := &secretClient{reader: reader}
	if err := upjet.GetSensitiveParameters(ctx, secrets, withOnly(obj, field), values, obj.GetConnectionDetailsMapping()); err != nil {
		return nil, errors.Wrap(err, "cannot read its Secret references")
	}
	return values, cmp.Or(secrets.err, attrs.Conform(h.kind.Schema.Block, values))
}
