package hcp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/redact"
	"github.com/terraplane/provider-terraplane/internal/terraform/attrs"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/terraform/module"
	"github.com/terraplane/provider-terraplane/internal/workspace/executor"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

const defaultAddress = "https://app.terraform.io"

// Configure reads the hcp settings of the ProviderConfig and of the Workspace.
func (*Executor) Configure(ctx context.Context, in *executor.Inputs, s *snapshot.Snapshot) error {
	spec, config := *cmp.Or(in.Spec.HCP, &v1alpha1.HCPWorkspace{}), *cmp.Or(in.Config.Spec.HCP, &v1alpha1.HCPConfig{})
	ref := func(ref *v1alpha1.HCPRef) snapshot.HCPRef { return snapshot.HCPRef(*cmp.Or(ref, &v1alpha1.HCPRef{})) }
	h := &snapshot.HCP{
		Organization: config.Organization, VCS: (*snapshot.VCS)(in.Spec.Source.VCS), Expressions: spec.HCLVars,
		Access: snapshot.HCPAccess{CABundle: config.CABundle, RequestsPerMinute: int(config.RequestsPerMinute), ConcurrentChecks: int(config.ConcurrentDriftChecks)},
		Settings: snapshot.HCPSettings{
			Name: spec.Name, DefaultName: defaultName(in.Namespace, in.RecordName), Description: spec.Description,
			Adopt: ref(spec.Adopt), Project: ref(spec.Project), ExecutionMode: spec.ExecutionMode, AgentPool: ref(spec.AgentPool),
			Sensitive: spec.SensitiveVars, VariableDescriptions: spec.VariableDescriptions, SSHKey: ref(spec.SSHKey), AllowDestroyPlan: spec.AllowDestroyPlan,
			AutoApply:        snapshot.AutoApply{Pushes: spec.AutoApply, RunTriggers: spec.AutoApplyRunTrigger},
			SpeculativePlans: spec.SpeculativePlans, FileTriggers: spec.FileTriggers, TriggerPatterns: spec.TriggerPatterns, TriggerPrefixes: spec.TriggerPrefixes,
		},
	}
	configureAttachments(ctx, in.Secrets, spec, h)
	for _, tag := range spec.Tags {
		h.Settings.Tags = append(h.Settings.Tags, strings.ToLower(tag))
	}
	s.HCP = h
	s.Environment.Engine.Name = cmp.Or(s.Environment.Engine.Name, engine.Terraform)
	in.Spec.Source.Path = cmp.Or(spec.WorkingDirectory, in.Spec.Source.Path)

	address, err := ParseAddress(cmp.Or(config.Address, defaultAddress))
	if err == nil {
		h.Address = address.String()
		h.Access.Token, err = readToken(ctx, in.Config.Secrets, config.TokenSecretRef)
	}
	if err != nil {
		return errors.Wrap(err, in.Config.Name)
	}
	if len(in.Config.Spec.Files) > 0 {
		return errors.Errorf("%s has files, and HCP Terraform puts none on its disks: pass JSON or a single line in env, anything else as a Terraform variable, and remove files", in.Config.Name)
	}
	if len(in.Config.Spec.InheritEnv) > 0 {
		return errors.Errorf("%s has inheritEnv, and no variable of the controller's pod is sent to HCP Terraform: use env or its dynamic provider credentials, and remove inheritEnv", in.Config.Name)
	}
	for _, tag := range h.Settings.Tags {
		if strings.HasPrefix(tag, MarkPrefix) {
			return errors.Errorf("hcp.tags: a tag that starts with %q says who manages a workspace: remove %s", MarkPrefix, tag)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.VariableDescriptions)) {
		if utf8.RuneCountInString(spec.VariableDescriptions[name]) > v1alpha1.MaxHCPVariableDescription {
			return errors.Errorf("hcp.variableDescriptions: that of %s has over %d characters: shorten it", name, v1alpha1.MaxHCPVariableDescription)
		}
	}
	return errors.Wrap(readExpressions(ctx, in.Secrets, spec.HCLVarsFrom, h), "hcp.hclVarsFrom")
}

func readExpressions(ctx context.Context, reader executor.SecretReader, sources []v1alpha1.HCLVarSource, h *snapshot.HCP) error {
	h.Expressions, h.Settings.Sensitive = maps.Clone(h.Expressions), slices.Clone(h.Settings.Sensitive) // They are the spec's own.
	for _, from := range sources {
		data, found, err := reader.Key(ctx, v1alpha1.KeySource{SecretKeyRef: from.SecretKeyRef, ConfigMapKeyRef: from.ConfigMapKeyRef})
		switch {
		case err != nil:
			return err
		case !found:
			continue
		case !utf8.Valid(data):
			return errors.Errorf("the value of %s is not UTF-8 text: save it as UTF-8", from.Name)
		case from.SecretKeyRef != nil:
			h.Settings.Sensitive = append(h.Settings.Sensitive, from.Name)
		}
		setKey(&h.Expressions, from.Name, strings.TrimSpace(string(data)))
	}
	return nil
}

func readToken(ctx context.Context, secrets executor.SecretReader, ref v1alpha1.KeyRef) (string, error) {
	token, err := readLine(ctx, secrets, &ref)
	if err != nil {
		return "", errors.Wrap(err, "hcp.tokenSecretRef")
	}
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", errors.Errorf("hcp.tokenSecretRef: key %q of Secret %s is empty, or is not one token: put an API token in it", ref.Key, ref.Name)
	}
	return token, nil
}

// defaultName ends in a digest, since a-b/c and a/b-c would read the same.
func defaultName(namespace, name string) string {
	const longest, digits = 90, 8
	readable := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_') {
			return r
		}
		return '-'
	}, namespace+"-"+name)
	return readable[:min(len(readable), longest-digits-1)] + "-" + snapshot.Sum([]string{namespace, name})[:digits]
}

// Complete puts hcp.hclVars over the other variables, and refuses what HCP Terraform
// cannot honour.
func (*Executor) Complete(in *executor.Inputs, s *snapshot.Snapshot) error {
	for _, name := range slices.Sorted(maps.Keys(s.HCP.Expressions)) {
		delete(s.Variables, name)
		if expression := s.HCP.Expressions[name]; s.Sensitive(name) {
			data, _ := module.ParseLiteral(expression) // Of anything else only the text is known.
			value, _ := attrs.Decode[any](data)
			s.Secrets = append(append(s.Secrets, expression), redact.Leaves(value)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Environment.Env)) {
		if strings.Contains(oneLine(s.Environment.Env[name]), "\n") {
			return errors.Errorf("environment variable %s has several lines, and HCP Terraform takes only one: encode it in base64, or pass it as a Terraform variable", name)
		}
	}
	switch {
	case in.Spec.Backend != nil:
		return errors.New("backend cannot be used with HCP execution, where the remote workspace holds the state: remove it")
	case in.ModuleIsCurrent && !slices.Contains([]string{"", "local", "remote", "cloud"}, s.Module.Backend):
		return errors.Errorf("the module has a %s backend, which HCP Terraform would ignore: remove the block, and move its state with `terraplane state push`", s.Module.Backend)
	case s.Environment.Engine.Name != engine.Terraform:
		return errors.Errorf("HCP Terraform cannot run %s: set engine.name to Terraform, or leave it out", s.Environment.Engine.Name)
	}
	return nil
}
