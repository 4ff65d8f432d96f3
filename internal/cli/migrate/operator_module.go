package migrate

import (
	"cmp"
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/pkg/errors"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

var credentialsInAddress = regexp.MustCompile(`(https?://)[^/@]*@|[?&]sshkey=[^&]*$|([?&])sshkey=[^&]*&`)

type operatorModuleSpec struct {
	operatorAccess
	Name   string `json:"name"`
	Module struct {
		Source  string `json:"source"`
		Version string `json:"version"`
	} `json:"module"`
	Workspace v1alpha1.HCPRef `json:"workspace"`
	Variables []struct {
		Name string `json:"name"`
	} `json:"variables"`
	Outputs []struct {
		Name      string `json:"name"`
		Sensitive bool   `json:"sensitive"`
	} `json:"outputs"`
	DeletionPolicy    string `json:"deletionPolicy"`
	DestroyOnDeletion bool   `json:"destroyOnDeletion"`
	RestartedAt       string `json:"restartedAt"`
}

func runsIn(m *operatorObject[operatorModuleSpec], w *operatorObject[operatorWorkspaceSpec]) bool {
	if m.Namespace != w.Namespace || m.spec.Organization != w.spec.Organization {
		return false
	}
	if id := cmp.Or(m.spec.Workspace.ID, m.id); id != "" && w.id != "" {
		return id == w.id
	}
	return m.spec.Workspace.Name == w.spec.Name
}

// operatorModule converts a Module, with the Workspace that it runs in if the
// input has that.
func (c *converter) operatorModule(m *operatorObject[operatorModuleSpec], w *operatorObject[operatorWorkspaceSpec]) (*draft, error) {
	remote := v1alpha1.HCPRef{Name: m.spec.Workspace.Name, ID: cmp.Or(m.spec.Workspace.ID, m.id)}
	if w != nil {
		remote = v1alpha1.HCPRef{Name: w.spec.Name, ID: cmp.Or(remote.ID, w.id)}
	}
	d, err := c.operatorDraft(m.Object, m.spec.operatorAccess, remote)
	if err != nil {
		return nil, err
	}
	d.noteEach(m.unknown, noSuchSetting)
	if bare := credentialsInAddress.ReplaceAllString(m.spec.Module.Source, "$1$2"); bare != m.spec.Module.Source {
		m.spec.Module.Source = bare
		d.notef("spec.module.source", "the credentials in it are left out. Give the remote workspace an SSH key, or git a credential through env.")
	}
	if d.spec.Source.Inline, err = rootModule(m.spec); err != nil {
		return nil, err
	}
	if m.spec.RestartedAt != "" {
		d.notef("spec.restartedAt", "start a run with `terraplane apply` instead.")
	}
	d.noteOutputs(m.Name+"-module-outputs", d)

	if w == nil {
		d.notef("spec.workspace", "its variables and settings stay as they are on HCP Terraform. If a Workspace of the operator manages them, pass that too.")
	} else {
		d.move.From = append(d.move.From, w.Object)
		notes := noteWriter{d.result, w.String()}
		notes.notef("", "is merged into %s, with the Module that runs in it.", Describe(d.ws))
		if w.spec.VersionControl != nil {
			notes.notef("spec.versionControl", "is left out with all its settings: the source is the Module, which is what the state was made from.")
		}
		if err := d.convertOperatorSettings(w); err != nil {
			return nil, err
		}
	}
	if m.spec.DestroyOnDeletion || m.spec.DeletionPolicy == policyDestroy {
		if d.ws.Spec.ManagementPolicies != nil {
			d.notef("spec.deletionPolicy", "deleting the new Workspace destroys the resources, as before, and then deletes the remote workspace too.")
		}
		d.ws.Spec.ManagementPolicies = nil
	}
	return d, nil
}

// rootModule calls the module as the operator's generated root does, so that
// every address in the state stays under module.<name>.
func rootModule(spec operatorModuleSpec) (string, error) {
	name := cmp.Or(spec.Name, "this")
	if !hclsyntax.ValidIdentifier(name) || spec.Module.Source == "" {
		return "", errors.New("spec.name must be an identifier, and spec.module.source must be set")
	}
	file := hclwrite.NewEmptyFile()
	root := file.Body()
	call := hclwrite.NewBlock("module", []string{name})
	call.Body().SetAttributeValue("source", cty.StringVal(spec.Module.Source))
	if spec.Module.Version != "" {
		call.Body().SetAttributeValue("version", cty.StringVal(spec.Module.Version))
	}
	for i, v := range spec.Variables {
		if !hclsyntax.ValidIdentifier(v.Name) {
			return "", errors.Errorf("spec.variables[%d].name is not an identifier", i)
		}
		root.AppendNewBlock("variable", []string{v.Name})
		call.Body().SetAttributeTraversal(v.Name, hcl.Traversal{hcl.TraverseRoot{Name: "var"}, hcl.TraverseAttr{Name: v.Name}})
	}
	root.AppendBlock(call)
	for i, o := range spec.Outputs {
		if !hclsyntax.ValidIdentifier(o.Name) {
			return "", errors.Errorf("spec.outputs[%d].name is not an identifier", i)
		}
		output := root.AppendNewBlock("output", []string{o.Name}).Body()
		output.SetAttributeTraversal("value", hcl.Traversal{hcl.TraverseRoot{Name: "module"}, hcl.TraverseAttr{Name: name}, hcl.TraverseAttr{Name: o.Name}})
		output.SetAttributeValue("sensitive", cty.BoolVal(o.Sensitive))
	}
	return string(file.Bytes()), nil
}
