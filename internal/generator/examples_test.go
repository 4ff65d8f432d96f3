package generator

import (
	"strings"
	"testing"
)

func TestCheckExample(t *testing.T) {
	crd, err := readFile("../..", crdsDir+"/tls.terraplane.crossplane.io_certrequests.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for want, forProvider := range map[string]object{
		`forProvider has no field "dns_names"`:                   {"dns_names": []string{"a"}},
		`forProvider.subject must be of type array, not object`:  {"subject": object{}},
		`forProvider.subject[0].country must be of type string,`: {"subject": []object{{"country": false}}},
	} {
		if err := checkExample(crd, forProvider); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
