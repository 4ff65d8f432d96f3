package plugin

import (
	"context"

	"github.com/hashicorp/go-version"
	"github.com/pkg/errors"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/tfplugin6"

	"github.com/terraplane/provider-terraplane/internal/driver"
	"github.com/terraplane/provider-terraplane/internal/kind"
)

// A dialect is what the chosen engine would tell a provider and ask of it.
// Keeping to it keeps states the same under either driver.
type dialect struct {
	version   string
	writeOnly bool
	identity  bool
}

// Both engines gained these features in the same versions.
var (
	writeOnlySince = version.Must(version.NewVersion("1.11"))
	identitySince  = version.Must(version.NewVersion("1.12"))
)

func dialectOf(engineVersion string) (dialect, error) {
	v, err := version.NewVersion(engineVersion)
	if err != nil {
		return dialect{}, errors.Wrap(err, "cannot read the engine's version")
	}
	return dialect{version: engineVersion, writeOnly: !v.Core().LessThan(writeOnlySince), identity: !v.Core().LessThan(identitySince)}, nil
}

func (d dialect) capabilities() *tfplugin6.ClientCapabilities {
	return &tfplugin6.ClientCapabilities{WriteOnlyAttributesAllowed: d.writeOnly}
}

// start returns a configured process.
func (d *Driver) start(ctx context.Context, provider kind.Provider, access driver.Access) (*process, error) {
	binary, err := d.host.Find(ctx, access.Engine)
	if err != nil {
		return nil, err
	}
	dialect, err := dialectOf(binary.Version)
	if err != nil {
		return nil, err
	}
	program, err := d.host.FindPlugin(ctx, access.Environment, provider.Source, provider.Version)
	if err != nil {
		return nil, err
	}
	sandbox, err := d.host.NewSandbox(access.Environment)
	if err != nil {
		return nil, err
	}
	p, err := launch(ctx, program, provider.Source, sandbox)
	if err != nil {
		return nil, err
	}
	p.dialect = dialect
	if p.schema, err = d.schemas.get(ctx, p, program); err == nil {
		err = p.configure(ctx, access)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	p.startMiB = p.residentMiB()
	return p, nil
}

func (p *process) configure(ctx context.Context, access driver.Access) error {
	settings, err := decodeConfig(p.schema.settings, access.Settings)
	if err != nil {
		return err
	}
	var e encoder
	config := e.encode(settings, p.schema.settings.ImpliedType())
	if e.err != nil {
		return e.err
	}
	if err := p.call(ctx, validateProvider, &tfplugin6.ValidateProviderConfig_Request{Config: config}, &tfplugin6.ValidateProviderConfig_Response{}); err != nil {
		return err
	}
	return p.call(ctx, configureProvider, &tfplugin6.ConfigureProvider_Request{
		TerraformVersion: p.dialect.version, Config: config, ClientCapabilities: p.dialect.capabilities(),
	}, &tfplugin6.ConfigureProvider_Response{})
}
