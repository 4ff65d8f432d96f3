package migrate

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
)

type operatorVariable struct {
	Name        string              `json:"name"`
	Description string              `json:"description"`
	HCL         bool                `json:"hcl"`
	Sensitive   bool                `json:"sensitive"`
	Value       string              `json:"value"`
	ValueFrom   *v1alpha1.KeySource `json:"valueFrom"`
}

// operatorSource returns a reference to a variable's value, or nil if the value
// can be written in the Workspace. A sensitive literal is moved to a Secret.
func (d *draft) operatorSource(notes noteWriter, field, purpose string, v operatorVariable) *v1alpha1.KeySource {
	switch {
	case v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil && (!v.HCL || purpose == "env"):
		notes.notef(field, "the operator trimmed white space from the Secret's value, and Terraplane does not. See that %s has no final newline.", v.ValueFrom.SecretKeyRef.Key)
	case v.ValueFrom == nil && v.Sensitive:
		return &v1alpha1.KeySource{SecretKeyRef: d.storeInSecret(purpose, v.Name, []byte(v.Value))}
	}
	return v.ValueFrom
}

func (d *draft) describeVariable(notes noteWriter, field string, v operatorVariable) {
	spec := d.spec.HCP
	switch other, taken := spec.VariableDescriptions[v.Name]; {
	case v.Description == "" || v.Description == other:
	case taken:
		notes.notef(field+".description", "is replaced by that of the other variable named %s.", v.Name)
	case utf8.RuneCountInString(v.Description) > v1alpha1.MaxHCPVariableDescription:
		notes.notef(field+".description", "is left out, since it has over %d characters.", v1alpha1.MaxHCPVariableDescription)
	case spec.VariableDescriptions == nil:
		spec.VariableDescriptions = map[string]string{v.Name: v.Description}
	default:
		spec.VariableDescriptions[v.Name] = v.Description
	}
}

func (d *draft) convertOperatorVariables(notes noteWriter, spec operatorWorkspaceSpec) {
	hcp := d.spec.HCP
	for i, v := range spec.Variables {
		field := fmt.Sprintf("spec.terraformVariables[%d]", i)
		d.describeVariable(notes, field, v)
		from := d.operatorSource(notes, field, "vars", v)
		if from != nil && v.Sensitive && from.SecretKeyRef == nil {
			hcp.SensitiveVars = append(hcp.SensitiveVars, v.Name)
		}
		switch {
		case from != nil && v.HCL:
			hcp.HCLVarsFrom = append(hcp.HCLVarsFrom, v1alpha1.HCLVarSource{Name: v.Name, SecretKeyRef: from.SecretKeyRef, ConfigMapKeyRef: from.ConfigMapKeyRef})
		case from != nil:
			d.spec.VarsFrom = append(d.spec.VarsFrom, v1alpha1.VarSource{Name: v.Name, SecretKeyRef: from.SecretKeyRef, ConfigMapKeyRef: from.ConfigMapKeyRef})
		case v.HCL:
			if hcp.HCLVars == nil {
				hcp.HCLVars = map[string]string{}
			}
			hcp.HCLVars[v.Name] = v.Value
		default:
			d.setVar(v.Name, jsonText(v.Value))
		}
	}
	for i, v := range spec.Environment {
		field := fmt.Sprintf("spec.environmentVariables[%d]", i)
		// Three kinds of variable stay on HCP Terraform: one that Terraplane reserves;
		// a TF_VAR_ one, which would become an input variable and override variable
		// sets; and a sensitive one from a ConfigMap, which would stop being
		// sensitive.
		if !envAllowed(v.Name) || strings.HasPrefix(v.Name, variablePrefix) || v.Sensitive && v.ValueFrom != nil && v.ValueFrom.SecretKeyRef == nil {
			notes.notef(field, "%s "+leftOnHCP, v.Name)
			continue
		}
		d.describeVariable(notes, field, v)
		env := v1alpha1.EnvVar{Name: v.Name, ValueFrom: d.operatorSource(notes, field, "env", v)}
		if env.ValueFrom == nil {
			env.Value = v.Value
		}
		d.spec.Env = append(d.spec.Env, env)
	}
}
