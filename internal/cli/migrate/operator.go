package migrate

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/terraform/engine"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

const (
	leftOnHCP     = "stays as it is on HCP Terraform, and is no longer managed from the cluster."
	policyDestroy = "destroy"
)

var exactVersion = regexp.MustCompile(`^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$`)

// operatorAccess holds the fields that the operator's Workspace and Module share.
type operatorAccess struct {
	Organization string `json:"organization"`
	Token        struct {
		SecretKeyRef v1alpha1.KeyRef `json:"secretKeyRef"`
	} `json:"token"`
}

type operatorWorkspaceSpec struct {
	operatorAccess
	operatorAttachments
	Name             string             `json:"name"`
	Description      string             `json:"description"`
	ApplyMethod      string             `json:"applyMethod"`
	ExecutionMode    string             `json:"executionMode"`
	AgentPool        *v1alpha1.HCPRef   `json:"agentPool"`
	Project          *v1alpha1.HCPRef   `json:"project"`
	Tags             []string           `json:"tags"`
	TerraformVersion string             `json:"terraformVersion"`
	WorkingDirectory string             `json:"workingDirectory"`
	DeletionPolicy   string             `json:"deletionPolicy"`
	Variables        []operatorVariable `json:"terraformVariables"`
	Environment      []operatorVariable `json:"environmentVariables"`
	VersionControl   *operatorVCS       `json:"versionControl"`
	ApplyRunTrigger  string             `json:"applyRunTrigger"`
	AllowDestroyPlan *bool              `json:"allowDestroyPlan"`
}

type operatorVCS struct {
	OAuthTokenID       string   `json:"oAuthTokenID"`
	Repository         string   `json:"repository"`
	Branch             string   `json:"branch"`
	SpeculativePlans   *bool    `json:"speculativePlans"`
	EnableFileTriggers bool     `json:"enableFileTriggers"`
	TriggerPatterns    []string `json:"triggerPatterns"`
	TriggerPrefixes    []string `json:"triggerPrefixes"`
}

// An operatorObject is an object of the HCP operator, with its spec decoded.
type operatorObject[T any] struct {
	Object
	spec    T
	unknown []string

	// id is the remote workspace's ID, from status.workspaceID.
	id string
}

func decodeOperatorObjects[T any](c *converter, kind string) (all []*operatorObject[T]) {
	for _, old := range c.objects {
		if old.GroupVersionKind().Group != operatorGroup || old.Kind != kind {
			continue
		}
		var status struct {
			WorkspaceID string `json:"workspaceID"`
		}
		_ = json.Unmarshal(old.Status, &status) // An object from a file may have no status.
		o := &operatorObject[T]{Object: old, id: status.WorkspaceID}
		var err error
		if o.unknown, err = decodeSpec(old, &o.spec); err == nil {
			all = append(all, o)
		} else if c.selected(old) {
			c.result.skip(old, err)
		}
	}
	return all
}

// convertOperator converts the HCP operator's objects. A Module and the Workspace
// that it runs in become one Terraplane Workspace.
func (c *converter) convertOperator() {
	workspaces := decodeOperatorObjects[operatorWorkspaceSpec](c, kindWorkspace)
	var paired []*operatorObject[operatorWorkspaceSpec]
	for _, m := range decodeOperatorObjects[operatorModuleSpec](c, kindModule) {
		var w *operatorObject[operatorWorkspaceSpec]
		if i := slices.IndexFunc(workspaces, func(w *operatorObject[operatorWorkspaceSpec]) bool { return runsIn(m, w) }); i >= 0 {
			w = workspaces[i]
			paired = append(paired, w)
		}
		if c.selected(m.Object) || w != nil && c.selected(w.Object) {
			c.tryConvert(m.Object, func() (*draft, error) { return c.operatorModule(m, w) })
		}
	}
	for _, w := range workspaces {
		if c.selected(w.Object) && !slices.Contains(paired, w) {
			c.tryConvert(w.Object, func() (*draft, error) { return c.operatorWorkspace(w) })
		}
	}
}

// operatorDraft starts a Workspace that adopts a remote workspace, by ID if the ID
// is known and otherwise by name.
func (c *converter) operatorDraft(old Object, access operatorAccess, remote v1alpha1.HCPRef) (*draft, error) {
	token := access.Token.SecretKeyRef
	if access.Organization == "" || token.Name == "" || token.Key == "" || remote == (v1alpha1.HCPRef{}) {
		return nil, errors.New("it needs spec.organization, spec.token.secretKeyRef, and the name or ID of a workspace")
	}
	d := newDraft(old.String(), old.Namespace, old.Name)
	d.move.From = []Object{old}
	d.copyMetadata(old, &d.ws.ObjectMeta)
	d.stateKey = access.Organization + "/" + cmp.Or(remote.Name, remote.ID)
	d.spec.HCP = &v1alpha1.HCPWorkspace{Name: remote.Name, Adopt: &v1alpha1.HCPRef{Name: remote.Name}}
	if remote.ID != "" {
		d.spec.HCP.Adopt = &v1alpha1.HCPRef{ID: remote.ID}
	}
	d.spec.Drift = &v1alpha1.Drift{Policy: string(run.Off)} // The operator did not check for drift.
	d.ws.Spec.ManagementPolicies = keepOnDeletion
	d.ws.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: d.relatedName("outputs")}

	name := objectName("hcp-" + access.Organization + "-" + snapshot.Sum(token)[:8])
	d.ws.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: v1alpha1.ProviderConfigKind, Name: name}
	config := &v1alpha1.ProviderConfig{TypeMeta: ownKind(v1alpha1.ProviderConfigKind), ObjectMeta: metadata(operatorGroup, old.Namespace, name)}
	config.Spec.Execution = v1alpha1.ExecutionHCP
	config.Spec.HCP = &v1alpha1.HCPConfig{Address: c.HCPAddress, CABundle: c.HCPCABundle, Organization: access.Organization, TokenSecretRef: token}
	d.onAccept = func() {
		if !c.hcpConfigs[Describe(config)] {
			c.hcpConfigs[Describe(config)] = true
			c.result.Objects = append(c.result.Objects, config)
			if c.HCPAddress == "" {
				d.notef("TFE_ADDRESS", "is the operator's setting, so HCP Terraform is assumed. For Terraform Enterprise, pass --hcp-address, or the token goes to the wrong host.")
			}
		}
	}
	return d, nil
}

func (c *converter) operatorWorkspace(w *operatorObject[operatorWorkspaceSpec]) (*draft, error) {
	d, err := c.operatorDraft(w.Object, w.spec.operatorAccess, v1alpha1.HCPRef{Name: w.spec.Name, ID: w.id})
	if err != nil {
		return nil, err
	}
	d.spec.Source.VCS = &v1alpha1.VCSSource{}
	if vcs := w.spec.VersionControl; vcs != nil && vcs.Repository != "" && vcs.OAuthTokenID != "" {
		d.spec.Source.VCS = &v1alpha1.VCSSource{Repository: vcs.Repository, Branch: vcs.Branch, OAuthTokenID: vcs.OAuthTokenID}
	} else {
		d.notef("spec.versionControl", "names no repository with its oAuthTokenID, and no Module in the input runs here. Pass the Module too, or set source to the configuration that is uploaded there.")
	}
	return d, d.convertOperatorSettings(w)
}

func (d *draft) convertOperatorSettings(w *operatorObject[operatorWorkspaceSpec]) error {
	notes, spec, hcp := noteWriter{d.result, w.String()}, w.spec, d.spec.HCP
	if spec.ExecutionMode == "local" {
		return errors.Errorf("%s has executionMode local, so nothing runs on HCP Terraform: change the mode, or use `terraplane import`", w)
	}
	notes.noteEach(w.unknown, leftOnHCP)
	hcp.Description, hcp.Project, hcp.WorkingDirectory = spec.Description, spec.Project, spec.WorkingDirectory
	hcp.Tags, hcp.AllowDestroyPlan = sortedSet(spec.Tags), spec.AllowDestroyPlan
	switch agent := spec.ExecutionMode == "agent"; {
	case agent && spec.AgentPool == nil:
		notes.notef("spec.executionMode", leftOnHCP)
	case agent:
		hcp.ExecutionMode, hcp.AgentPool = spec.ExecutionMode, spec.AgentPool
	case spec.AgentPool != nil:
		notes.notef("spec.agentPool", "has no effect without executionMode agent.")
		fallthrough
	default:
		hcp.ExecutionMode = spec.ExecutionMode
	}
	if exactVersion.MatchString(spec.TerraformVersion) {
		d.spec.Engine = &v1alpha1.Engine{Name: string(engine.Terraform), Version: spec.TerraformVersion}
	} else if spec.TerraformVersion != "" {
		notes.notef("spec.terraformVersion", "is not one exact version, so it "+leftOnHCP)
	}
	if spec.VersionControl != nil && d.spec.Source.VCS != nil {
		d.convertOperatorTriggers(notes, spec.VersionControl)
	}
	d.convertOperatorAutoApply(notes, spec)
	d.convertOperatorAttachments(notes, spec.operatorAttachments)
	switch spec.DeletionPolicy {
	case policyDestroy:
		d.ws.Spec.ManagementPolicies = nil
	case "soft", "force":
		notes.notef("spec.deletionPolicy", "%s destroys nothing, and nor does deleting the new Workspace, which also leaves the remote workspace.", spec.DeletionPolicy)
	}
	notes.noteOutputs(w.Name+"-outputs", d)
	d.convertOperatorVariables(notes, spec)
	return nil
}

func (n noteWriter) noteOutputs(old string, d *draft) {
	n.notef("outputs", "the ConfigMap and Secret %s are no longer updated. Point their readers at Secret %s, which has every output.", old, d.ws.Spec.WriteConnectionSecretToReference.Name)
}
