package plugin

import (
	"context"
	"sync"

	"github.com/pkg/errors"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/opentofu/configs/configschema"
	convert5 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/opentofu/plugin/convert"
	convert6 "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/opentofu/plugin6/convert"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/tfplugin5"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/tfplugin6"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
)

type providerSchema struct {
	settings  *configschema.Block
	resources map[string]*resourceSchema

	hasMeta      bool
	plansDestroy bool

	// optional is true if a process works without being asked for its schema.
	optional bool
}

type resourceSchema struct {
	block     *configschema.Block
	version   uint64
	valueType func() cty.Type

	// identityType is cty.NilType if the resource has no identity.
	identityType    cty.Type
	identityVersion uint64
}

type schemaKey struct {
	program  string
	identity bool
}

// A schemaCache keeps each program's schema.
type schemaCache struct {
	mu    sync.Mutex
	known map[schemaKey]*providerSchema
}

func newSchemaCache() *schemaCache { return &schemaCache{known: map[schemaKey]*providerSchema{}} }

func (c *schemaCache) get(ctx context.Context, p *process, program string) (*providerSchema, error) {
	key := schemaKey{program, p.dialect.identity}
	c.mu.Lock()
	schema := c.known[key]
	c.mu.Unlock()
	if schema != nil && schema.optional {
		return schema, nil
	}
	if schema != nil {
		return schema, p.invoke(ctx, getSchema, &emptypb.Empty{}, &emptypb.Empty{})
	}
	schema, err := p.fetchSchema(ctx)
	if err == nil && p.dialect.identity {
		err = p.fetchIdentities(ctx, schema)
	}
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known[key] = schema
	return schema, nil
}

func (p *process) fetchSchema(ctx context.Context) (schema *providerSchema, err error) {
	var response tfplugin6.GetProviderSchema_Response
	if err := p.call(ctx, getSchema, &emptypb.Empty{}, &response); err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // The converters panic at a type that they cannot read.
			schema, err = nil, providerBug("", "its schema cannot be read")
		}
	}()
	capabilities := response.GetServerCapabilities()
	schema = &providerSchema{
		resources: map[string]*resourceSchema{}, hasMeta: response.GetProviderMeta().GetBlock() != nil,
		plansDestroy: capabilities.GetPlanDestroy(), optional: capabilities.GetGetProviderSchemaOptional(),
	}
	if schema.settings, err = p.blockOf(response.GetProvider()); err != nil {
		return nil, err
	}
	requireNothing(schema.settings)
	for name, s := range response.GetResourceSchemas() {
		block, err := p.blockOf(s)
		if err != nil {
			return nil, err
		}
		schema.resources[name] = &resourceSchema{block: block, version: uint64(max(s.GetVersion(), 0)), valueType: sync.OnceValue(block.ImpliedType)}
	}
	return schema, nil
}

// requireNothing leaves it to the provider to refuse a missing setting. The old SDK
// calls one required unless its variable is set, and the schema serves every
// configuration.
func requireNothing(block *configschema.Block) {
	for _, a := range block.Attributes {
		a.Optional, a.Required = a.Optional || a.Required, false
	}
	for _, nested := range block.BlockTypes {
		requireNothing(&nested.Block)
	}
}

// blockOf converts a schema. The protocols number an attribute's fields
// differently, so one of protocol 5 is read again as what it is: decoding has
// kept the fields that it did not know.
func (p *process) blockOf(s *tfplugin6.Schema) (*configschema.Block, error) {
	if s.GetBlock() == nil {
		return &configschema.Block{}, nil
	}
	if p.protocol != 5 {
		return convert6.ProtoToConfigSchema(s.GetBlock()), nil
	}
	var block tfplugin5.Schema_Block
	data, err := proto.Marshal(s.GetBlock())
	if err == nil {
		err = proto.Unmarshal(data, &block)
	}
	return convert5.ProtoToConfigSchema(&block), errors.Wrap(err, "cannot read the provider's schema")
}

func (p *process) fetchIdentities(ctx context.Context, schema *providerSchema) error {
	var response tfplugin6.GetResourceIdentitySchemas_Response
	if err := p.call(ctx, getIdentitySchemas, &emptypb.Empty{}, &response); err != nil && !errors.Is(err, errUnimplemented) {
		return err
	}
	for name, identity := range response.GetIdentitySchemas() {
		types := map[string]cty.Type{}
		for _, a := range identity.GetIdentityAttributes() {
			t, err := ctyjson.UnmarshalType(a.GetType())
			if err != nil {
				return providerBug(name, "the schema of its identity cannot be read")
			}
			types[a.GetName()] = t
		}
		if r := schema.resources[name]; r != nil {
			r.identityType, r.identityVersion = cty.Object(types), uint64(max(identity.GetVersion(), 0))
		}
	}
	return nil
}
