package generated

import (
	"cmp"
	"context"
	"reflect"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/inputs"
	"github.com/terraplane/provider-terraplane/internal/kind"
)

// secretClient reads Secrets for upjet. It keeps its errors to itself, because
// upjet takes a missing Secret for an empty one.
type secretClient struct {
	reader inputs.Reader
	err    error
}

func (c *secretClient) GetSecretData(ctx context.Context, ref *xpv2.SecretReference) (map[string][]byte, error) {
	data, err := c.reader.Object(ctx, v1alpha1.ObjectSource{SecretRef: &v1alpha1.ObjectRef{Name: ref.Name}})
	c.err = cmp.Or(c.err, err)
	for key, value := range data {
		c.checkText(key, value)
	}
	return data, nil
}

func (c *secretClient) GetSecretValue(ctx context.Context, sel xpv2.SecretKeySelector) ([]byte, error) {
	if sel.Name == "" {
		return nil, nil // A required reference that the other half of the spec sets.
	}
	ref := &v1alpha1.KeyRef{ObjectRef: v1alpha1.ObjectRef{Name: sel.Name}, Key: sel.Key}
	value, _, err := c.reader.Key(ctx, v1alpha1.KeySource{SecretKeyRef: ref})
	c.err = cmp.Or(c.err, err)
	c.checkText(sel.Key, value)
	return value, nil
}

func (c *secretClient) checkText(key string, value []byte) {
	_, err := inputs.Text(key, value)
	c.err = cmp.Or(c.err, err)
}

// withOnly returns an object that has just one field of obj's spec. upjet would
// otherwise mix the secrets of initProvider into those of forProvider.
func withOnly(obj kind.Object, field string) kind.Object {
	source := reflect.ValueOf(obj).Elem()
	partial := reflect.New(source.Type())
	partial.Elem().FieldByName("Spec").FieldByName(field).Set(source.FieldByName("Spec").FieldByName(field))
	out, _ := partial.Interface().(kind.Object)
	return out
}
