package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraplane/provider-terraplane/internal/store"
	"github.com/terraplane/provider-terraplane/test/harness"
)

// The steps run one after another, because the log has the requests for all objects.
func TestGeneratedRequests(t *testing.T) {
	t.Parallel()
	e := newKindsEnv(t, harness.Stopped())
	requests := e.LogRequests()
	e.Provider.Start()
	e.secret("password", "password", "first")

	// A callback that writes from a cache which is behind needs two more requests, so a
	// busy machine may take several tries.
	var role harness.Object
	tries := 0
	e.Eventually("a Role to be Ready 4 requests after its result", func() bool {
		tries++
		requests.Take()
		role = e.WaitReady(e.role(fmt.Sprint("try-", tries), "login: true, passwordSecretRef: {name: password, key: password}",
			fmt.Sprintf("writeConnectionSecretToRef: {name: try-%d}", tries)))
		_, afterResult := requests.TakeUntilReady()
		path := "/apis/" + role.GetAPIVersion() + "/namespaces/" + e.Namespace + "/roles/" + role.GetName()
		t.Log(afterResult)
		return slices.Equal(afterResult, []string{"PUT " + path + "/status", "PATCH " + path, "POST /api/v1/namespaces/" + e.Namespace + "/secrets", "PUT " + path + "/status"})
	})
	name := role.GetName()

	e.Annotate(role, "crossplane.io/poll-interval", "1s")
	waitIdle := func() {
		t.Helper()
		e.Eventually("a poll that makes no request", func() bool {
			requests.Take()
			e.waitPolls(role, 2)
			return len(requests.Take()) == 0
		})
	}

	waitIdle()
	e.Postgres().Exec(t, "ALTER ROLE "+e.SQLName(name)+" NOLOGIN")
	e.waitRoleColumn(name, "rolcanlogin", "true")
	before := requests.Take()
	before = before[:slices.IndexFunc(before, func(r string) bool { return strings.HasPrefix(r, "PUT ") })]
	head := store.Key{Namespace: e.Namespace, Kind: "postgresql_role", Name: name}.SecretName()
	for _, read := range []string{"/roles/" + name, "/secrets/password", "/secrets/" + head} {
		if !slices.ContainsFunc(before, func(r string) bool { return strings.HasPrefix(r, "GET ") && strings.HasSuffix(r, read) }) {
			t.Errorf("drift was undone without a read of %s: %v", read, before)
		}
	}

	waitIdle()
	e.secret("password", "password", "second")
	e.Eventually("the new password to work", func() bool { return e.Postgres().Login(t.Context(), e.SQLName(name), "second") == nil })

	waitIdle()
	edited := e.Get(role)
	edited.Object["status"] = map[string]any{"conditions": []any{}}
	if err := e.Client.Status().Update(t.Context(), edited.Unstructured); err != nil {
		t.Fatal(err)
	}
	e.WaitReady(role)

	waitIdle()
	record := e.Ref("v1", "Secret", head)
	record.SetNamespace(e.StoreNamespace)
	e.Patch(record, "data: {manifest: AAAA}")
	e.WaitCondition(role, "Synced", metav1.ConditionFalse, "damaged")
}
