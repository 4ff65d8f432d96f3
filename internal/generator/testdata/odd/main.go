// This program runs in a copy of the repository that has the odd provider. It
// prints what the runtime would make of the Thing in its first argument, and of
// the state in its second.
package main

import (
	"context"
	"encoding/json"
	"os"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/crossplane/upjet/v2/pkg/resource"

	"github.com/terraplane/provider-terraplane/apis/odd/v1alpha1"
)

type secrets struct{}

func (secrets) GetSecretData(context.Context, *xpv2.SecretReference) (map[string][]byte, error) {
	return nil, nil
}

func (secrets) GetSecretValue(_ context.Context, s xpv2.SecretKeySelector) ([]byte, error) {
	return []byte("secret " + s.Key), nil
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	thing, empty := &v1alpha1.Thing{}, &v1alpha1.Thing{}
	check(json.Unmarshal([]byte(os.Args[1]), thing))
	parameters, err := thing.GetParameters()
	check(err)
	check(resource.GetSensitiveParameters(context.Background(), secrets{}, thing, parameters, thing.GetConnectionDetailsMapping()))

	var state map[string]any
	check(json.Unmarshal([]byte(os.Args[2]), &state))
	check(thing.SetObservation(map[string]any{"groups": map[string]any{"former": []string{"a"}}}))
	check(thing.SetObservation(state))
	_, err = empty.LateInitialize([]byte(os.Args[2]))
	check(err)

	check(json.NewEncoder(os.Stdout).Encode(map[string]any{
		"parameters": parameters, "atProvider": thing.Status.AtProvider, "lateInitialized": empty.Spec.ForProvider,
	}))
}
