package generator

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// checkExample refuses fields and types that the API server would refuse.
func checkExample(crdYAML []byte, forProvider object) error {
	var crd extv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crdYAML, &crd); err != nil || len(crd.Spec.Versions) == 0 {
		return errors.New("controller-gen made no CRD to check it against. Add the resource to exclude")
	}
	data, err := json.Marshal(forProvider)
	if err != nil {
		return errors.Wrap(err, "forProvider is not JSON. Quote its keys")
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return errors.WithStack(err)
	}
	return checkValue("forProvider", value, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["forProvider"])
}

func checkValue(path string, value any, s extv1.JSONSchemaProps) error {
	if s.Type == "" {
		return nil
	}
	if got := jsonType(value); got != s.Type {
		return errors.Errorf("%s must be of type %s, not %s", path, s.Type, got)
	}
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			if err := checkValue(fmt.Sprintf("%s[%d]", path, i), item, *s.Items.Schema); err != nil {
				return err
			}
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			child, ok := s.Properties[key]
			if s.AdditionalProperties != nil {
				child, ok = *s.AdditionalProperties.Schema, true
			}
			if !ok {
				return errors.Errorf("%s has no field %q. It has: %s", path, key, strings.Join(slices.Sorted(maps.Keys(s.Properties)), ", "))
			}
			if err := checkValue(path+"."+key, v[key], child); err != nil {
				return err
			}
		}
	}
	return nil
}

func jsonType(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case float64:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case object:
		return "object"
	default:
		return "null"
	}
}
