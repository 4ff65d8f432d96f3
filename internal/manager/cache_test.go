package manager

import (
	"reflect"
	"runtime"
	"testing"
	"unsafe"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/terraplane/provider-terraplane/internal/expect"
)

const decodedPet = `{
	"apiVersion": "random.terraplane.crossplane.io/v1alpha1", "kind": "Pet",
	"metadata": {"name": "one", "managedFields": [{"manager": "kubectl"}]},
	"spec": {"none": null, "empty": [], "nothing": {}, "large": 9007199254740993, "ratio": 0.5, "on": true},
	"status": {"conditions": [{"reason": "ReconcileSuccess"}]}
}`

func decodePet(t *testing.T) *unstructured.Unstructured {
	t.Helper()
	pet := &unstructured.Unstructured{}
	expect.NoError(t, pet.UnmarshalJSON([]byte(decodedPet)))
	return pet
}

func cachedPet(t *testing.T) *unstructured.Unstructured {
	t.Helper()
	cached, err := compact(decodePet(t))
	expect.NoError(t, err)
	return cached.(*unstructured.Unstructured)
}

func TestACachedObjectLacksOnlyItsManagedFields(t *testing.T) {
	want := decodePet(t)
	want.SetManagedFields(nil)
	if got := cachedPet(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCachedObjectsShareTheirStrings(t *testing.T) {
	addresses := func(pet *unstructured.Unstructured) (found []*byte) {
		conditions, _, _ := unstructured.NestedFieldNoCopy(pet.Object, "status", "conditions")
		for name, value := range conditions.([]any)[0].(map[string]any) {
			found = append(found, unsafe.StringData(name), unsafe.StringData(value.(string))) //nolint:gosec // The addresses are only compared.
		}
		return found
	}
	first := addresses(cachedPet(t))
	runtime.GC() // An object that is updated much later must share them too.
	second := addresses(cachedPet(t))
	if first[0] != second[0] || first[1] != second[1] {
		t.Errorf("a condition's name and value are at %v in one object, and at %v in the other", first, second)
	}
}
