package model

import (
	stderrors "errors"
	"fmt"
	"go/token"
	"strings"

	"github.com/gobuffalo/flect"
	"github.com/pkg/errors"
)

// checkFieldNames refuses attributes whose names are distinct in Terraform but
// not in Go or JSON, such as ip_v4 and ip_v_4.
func checkFieldNames(fields Fields) error {
	taken := map[string]string{"DeepCopy": "a generated method", "DeepCopyInto": "a generated method"}
	for _, f := range fields {
		if f.Sensitive && !f.Configurable() {
			continue
		}
		for _, n := range f.APINames() {
			if !token.IsIdentifier(n.Camel) || !token.IsExported(n.Camel) || strings.HasPrefix(f.Name, "_") {
				return refuse(f, "does not start with a letter, as a field must")
			}
			for _, spelling := range []string{n.LowerCamelComputed, n.Camel} {
				if other, ok := taken[spelling]; ok {
					return refuse(f, fmt.Sprintf("needs the field name %s, which %s has", spelling, other))
				}
				taken[spelling] = f.Path
			}
		}
		if err := checkFieldNames(f.Children); err != nil {
			return err
		}
	}
	return nil
}

// checkKindNames refuses kinds that would share a Go identifier or a CRD name.
func checkKindNames(resources []*Resource) error {
	taken := map[string]string{}
	for _, n := range []string{"AddToScheme", "SchemeBuilder", "CRDGroup", "CRDVersion", "CRDGroupVersion"} {
		taken[n] = "the API package"
	}
	var errs []error
	for _, r := range resources {
		names := []string{strings.ToLower(r.Kind), r.Plural()}
		for _, suffix := range []string{"", "List", "Spec", "Status", "Parameters", "InitParameters", "Observation"} {
			names = append(names, r.Kind+suffix)
		}
		for _, n := range names {
			if other, ok := taken[n]; ok && other != r.Type {
				errs = append(errs, errors.Errorf("%s: kind %s needs the name %s, which %s has. Set another kind, or add the resource to exclude", r.Type, r.Kind, n, other))
				break
			}
			taken[n] = r.Type
		}
	}
	return stderrors.Join(errs...)
}

// Plural is the kind's name in URLs, as controller-gen would choose it.
func (r *Resource) Plural() string {
	return strings.ToLower(flect.Pluralize(r.Kind))
}
