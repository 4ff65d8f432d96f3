package generated

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/resource/driver"
	"github.com/terraplane/provider-terraplane/internal/resource/kind"
	"github.com/terraplane/provider-terraplane/internal/resource/kind/model"
	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// Changed settings in a ProviderConfig may be new credentials or a new address for the
// same server, or they may lead to another server. There the resource would seem to be
// gone, or another of the same name would be mistaken for it. So the record keeps the
// former settings until the new ones are known to reach the same resource, or the user
// accepts them.

const (
	annotationAcceptSettings = v1alpha1.Group + "/accept-settings"
	reasonSettingsChanged    = "SettingsChanged"

	// The former server may be gone, and connections to it may hang.
	formerSettingsTimeout = 30 * time.Second
)

// No schema says which settings choose a server or an account, but their names are
// much alike.
var (
	addressSetting    = regexp.MustCompile(`host|(^|_|pg)port$|endpoint|ur[li]$|addr|server|region|project|account|subscription|tenant|org|owner|profile|role_arn|assume_role|database|cluster|context|domain|zone`)
	credentialSetting = regexp.MustCompile(`password|token|secret|key|cert`)

	// generatedID matches what a server makes up, as in vpc-0a1b2c3d4e5f67890 or a UUID.
	generatedID = regexp.MustCompile(`[0-9a-f]{12,}`)
)

// A settingsConfirmation is a request to the user to accept new settings. It is stored.
type settingsConfirmation struct {
	// ID is the value of the accept-settings annotation that accepts the settings. It is
	// random, so it reveals nothing of them.
	ID string `json:"id"`

	// Settings is the serverHash of the new settings.
	Settings string `json:"settings"`
}

// loadFormerAccess sets formerAccess if the resource was last known to be reached
// with other settings than today's.
func (o *operation) loadFormerAccess(ctx context.Context) error {
	namesAnother := !o.want.Delete && o.want.ExternalName != "" && !o.stored.hasName(o.want.ExternalName)
	couldMatter := o.want.Access != nil && o.stored.State != nil && o.want.manages() && !namesAnother && !o.kind.Provider.StateOnly
	if couldMatter && o.record.Has(accessPart) && !o.record.Holds(accessPart, encode(o.access)) {
		former := &access{}
		switch err := o.record.GetJSON(ctx, accessPart, former); {
		case errors.Is(err, store.ErrDamaged): // Today's settings replace it.
		case err != nil:
			return err
		case !sameServer(former, o.access):
			o.formerAccess = former
			return nil
		}
	}
	o.acceptSettings()
	return nil
}

func (o *operation) acceptSettings() { o.formerAccess, o.stored.SettingsConfirmation = nil, nil }

// checkSettings accepts new settings that are known to be harmless, and asks for
// confirmation of those that would do harm. If it cannot tell, reads and updates go on.
func (o *operation) checkSettings(ctx context.Context) error {
	if o.formerAccess == nil {
		return nil
	}
	if asked := o.stored.SettingsConfirmation; asked != nil && asked.ID == o.want.AcceptSettings && asked.Settings == serverHash(o.access) {
		o.acceptSettings()
		return nil
	}
	state, err := o.session.Read(ctx, o.stored.State)
	switch {
	case err != nil:
		return err
	case state == nil:
		// A server that was replaced gets its resources again, as after any drift.
		return o.requireGoneFromFormerServer(ctx, "nothing is found with the new ones", !o.want.Delete)
	}
	switch same, known := sameResource(o.kind, valuesOf(o.kind, o.stored.State), valuesOf(o.kind, state)); {
	case known && !same:
		return o.requireConfirmation(ctx, "the new ones lead to another of the same name")
	case known || !addressChanged(o.kind.Type, o.formerAccess, o.access):
		o.acceptSettings()
	case o.want.Delete:
		return o.requireGoneFromFormerServer(ctx, mayBeAnotherResource, false)
	}
	return nil
}

const mayBeAnotherResource = "what the new ones find may be another of the same name"

// checkSettingsFor is called before a change, with settings that checkSettings
// could not decide on.
func (o *operation) checkSettingsFor(ctx context.Context, action engine.Action) error {
	switch {
	case o.formerAccess == nil || action == engine.Update:
		return nil
	case action == engine.Create:
		o.events = append(o.events, event.Warning(reasonSettingsChanged, errors.Errorf(
			"%s, and nothing is found with the new ones. It is created again, and may also still exist where the former ones led", o.settingsChange())))
		o.acceptSettings()
		return nil
	}
	return o.requireGoneFromFormerServer(ctx, mayBeAnotherResource, false)
}

// requireGoneFromFormerServer accepts the new settings if the former ones find
// nothing, since nothing is then left behind.
func (o *operation) requireGoneFromFormerServer(ctx context.Context, evidence string, mayBeUnreachable bool) error {
	state, err := o.readWithFormerAccess(ctx)
	switch {
	case errors.Is(err, driver.ErrStarting) || err != nil && ctx.Err() != nil:
		return err
	case err != nil && mayBeUnreachable:
		return nil
	case err != nil:
		o.log.V(1).Info("Cannot read the resource with its former settings", "error", err.Error())
		return o.requireConfirmation(ctx, evidence+", and the former ones no longer work")
	case state != nil:
		return o.requireConfirmation(ctx, evidence+", and the former ones still find it")
	}
	o.acceptSettings()
	return nil
}

func (o *operation) readWithFormerAccess(ctx context.Context) (*driver.State, error) {
	ctx, cancel := context.WithTimeout(ctx, formerSettingsTimeout)
	defer cancel()
	o.redactor.Add(o.formerAccess.Secrets...)
	key := o.key.ID() + "-former" // The operation's own session has the resource's key.
	defer o.driver.Forget(key)
	session, err := o.driver.Open(ctx, o.target(o.formerAccess, key))
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Read(ctx, o.stored.State)
}

// requireConfirmation returns the error that stops the operation until the user has
// set the settings back or accepted them.
func (o *operation) requireConfirmation(ctx context.Context, evidence string) error {
	asked := o.stored.SettingsConfirmation
	if settings := serverHash(o.access); asked == nil || asked.Settings != settings {
		asked = &settingsConfirmation{ID: strings.ToLower(rand.Text()[:10]), Settings: settings}
		o.stored.SettingsConfirmation = asked
		if err := o.save(ctx); err != nil {
			return err
		}
	}
	message := fmt.Sprintf("%s: %s. Nothing is created or deleted, and the state is kept. Set the settings back, or set the annotation %s to %q to go on with the new ones",
		o.settingsChange(), evidence, annotationAcceptSettings, asked.ID)
	if o.want.Delete {
		message += ". To leave the resource instead, remove Delete from managementPolicies"
	}
	err := errors.New(message)
	o.events = append(o.events, event.Warning(reasonSettingsChanged, err))
	return async.WithReason(reasonSettingsChanged, err)
}

func (o *operation) settingsChange() string {
	return fmt.Sprintf("the ProviderConfig's settings (%s) have changed since %s %q was last reached",
		strings.Join(changedSettings(o.formerAccess, o.access), ", "), o.kind.Type, o.stored.ExternalName)
}

// sameResource compares the stored attributes with those just read under the same ID.
// known is false if they cannot tell this resource from one of the same name on another
// server.
func sameResource(k kind.Kind, stored, read attrs.Values) (same, known bool) {
	for _, name := range globalNames {
		if text(stored, name) != "" && text(read, name) != "" {
			return stored[name] == read[name], true
		}
	}
	id := text(stored, "id")
	made := generatedID.FindString(id)
	chosenByUser := slices.ContainsFunc(k.Fields, func(f *model.Field) bool {
		return f.Name != "id" && f.Configurable() && strings.Contains(text(stored, f.Name), made)
	})
	same = made != "" && !chosenByUser && id == text(read, "id")
	return same, same
}

// variablePrefixes are those of Terraform providers whose variables do not all
// start with their own name.
var variablePrefixes = map[string][]string{
	"postgresql": {"PG"}, "azurerm": {"ARM_"}, "azuread": {"ARM_"}, "azapi": {"ARM_"},
	"google": {"CLOUDSDK_", "GCLOUD_"}, "kubernetes": {"KUBE"}, "helm": {"KUBE"},
}

// addressChanged reports whether a setting or variable differs that chooses the
// server of a resource type. A ProviderConfig's variables serve all Terraform
// providers, so those of the others do not count.
func addressChanged(resourceType string, a, b *access) bool {
	provider, _, _ := strings.Cut(resourceType, "_")
	prefixes := slices.Concat(variablePrefixes[provider], []string{strings.ToUpper(provider)})
	ofAnotherProvider := func(name string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	variables := slices.DeleteFunc(changedKeys(a.Env, b.Env), ofAnotherProvider)
	return slices.ContainsFunc(slices.Concat(changedKeys(a.Settings, b.Settings), variables), isAddress) ||
		// Inherited values are not stored, so any of them may be an address.
		slices.ContainsFunc(changedPatterns(a, b), func(pattern string) bool { return strings.HasPrefix(pattern, "*") || !ofAnotherProvider(pattern) })
}

// changedPatterns returns the patterns of inheritEnv that only one of a and b has.
func changedPatterns(a, b *access) []string {
	return sets.List(sets.New(a.InheritEnv...).SymmetricDifference(sets.New(b.InheritEnv...)))
}

func isAddress(setting string) bool {
	setting = strings.ToLower(setting)
	return addressSetting.MatchString(setting) && !credentialSetting.MatchString(setting)
}

// changedSettings names the settings, variables and files that differ.
func changedSettings(a, b *access) []string {
	return slices.Concat(changedKeys(a.Settings, b.Settings), changedKeys(a.Env, b.Env), changedPatterns(a, b), changedKeys(a.Files, b.Files))
}

func changedKeys[M ~map[string]V, V any](a, b M) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return snapshot.Sum(a[name]) == snapshot.Sum(b[name]) })
}
