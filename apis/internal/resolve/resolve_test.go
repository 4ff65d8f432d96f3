package resolve_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/terraplane/provider-terraplane/apis/postgresql/v1alpha1"
)

var roles = []string{
	`{"metadata": {"namespace": "mine", "name": "ready", "labels": {"use": "yes"}}, "status": {"atProvider": {"name": "sql_ready"}}}`,
	`{"metadata": {"namespace": "mine", "name": "pending", "annotations": {"crossplane.io/external-name": "sql_pending"}}}`,
	`{"metadata": {"namespace": "theirs", "name": "foreign", "labels": {"use": "theirs"}}, "status": {"atProvider": {"name": "sql_foreign"}}}`,
}

func TestResolveReferences(t *testing.T) {
	for name, tc := range map[string]struct{ spec, want, wantErr string }{
		"a reference": {
			spec: "forProvider: {assumeRoleRef: {name: ready}}",
			want: "forProvider: {assumeRoleRef: {name: ready}, assumeRole: sql_ready}",
		},
		"a selector in initProvider": {
			spec: "initProvider: {rolesSelector: {matchLabels: {use: 'yes'}}}",
			want: "initProvider: {rolesSelector: {matchLabels: {use: 'yes'}}, rolesRefs: [{name: ready, namespace: mine}], roles: [sql_ready]}",
		},
		"a value wins": {
			spec: "forProvider: {assumeRoleRef: {name: ready}, assumeRole: given}",
		},
		"unless it resolves always": {
			spec: "forProvider: {assumeRoleRef: {name: ready, policy: {resolve: Always}}, assumeRole: given}",
			want: "forProvider: {assumeRoleRef: {name: ready, policy: {resolve: Always}}, assumeRole: sql_ready}",
		},
		"optional references are kept for later": {
			spec: "forProvider: {assumeRoleRef: {name: absent, policy: {resolution: Optional}}, rolesRefs: [{name: pending, policy: {resolution: Optional}}]}",
		},
		"an external name is not existence": {
			spec:    "forProvider: {assumeRoleRef: {name: pending}}",
			wantErr: "spec.forProvider.assumeRole is waiting for a Role",
		},
		"one of a list is not ready": {
			spec:    "forProvider: {rolesRefs: [{name: ready}, {name: pending}]}",
			wantErr: "spec.forProvider.roles is waiting for a Role",
		},
		"labels match only at home": {
			spec:    "forProvider: {assumeRoleSelector: {matchLabels: {use: theirs}}}",
			wantErr: "is waiting for a Role",
		},
		"a reference to another namespace": {
			spec:    "forProvider: {assumeRoleRef: {name: foreign, namespace: theirs, policy: {resolution: Optional}}}",
			wantErr: `refers to namespace "theirs"`,
		},
		"one of a list in another namespace": {
			spec:    "forProvider: {rolesRefs: [{name: ready}, {name: foreign, namespace: theirs}]}",
			wantErr: `refers to namespace "theirs"`,
		},
		"a selector of another namespace": {
			spec:    "forProvider: {rolesSelector: {namespace: theirs}}",
			wantErr: `refers to namespace "theirs"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.want == "" {
				tc.want = tc.spec
			}
			got, want := parse[v1alpha1.Role](t, tc.spec), parse[v1alpha1.Role](t, tc.want)
			err := got.ResolveReferences(t.Context(), reader{t})
			if (err != nil) != (tc.wantErr != "") || (err != nil && !strings.Contains(err.Error(), tc.wantErr)) {
				t.Errorf("got error %v, want %q", err, tc.wantErr)
			}
			if diff := cmp.Diff(want.Spec, got.Spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestResolveReferencesInBlocks(t *testing.T) {
	got := parse[v1alpha1.Schema](t, "forProvider: {policy: [{usage: true}, {roleRef: {name: ready}}]}")
	want := parse[v1alpha1.Schema](t, "forProvider: {policy: [{usage: true}, {roleRef: {name: ready}, role: sql_ready}]}")
	if err := got.ResolveReferences(t.Context(), reader{t}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want.Spec, got.Spec); diff != "" {
		t.Error(diff)
	}
}

func parse[T any](t *testing.T, spec string) *T {
	t.Helper()
	o := new(T)
	if err := yaml.UnmarshalStrict([]byte("metadata: {namespace: mine}\nspec: {"+spec+"}"), o); err != nil {
		t.Fatal(err)
	}
	return o
}

// reader serves roles, and like a real client decodes over what it is given.
type reader struct{ t *testing.T }

func (r reader) in(namespace string) map[string]v1alpha1.Role {
	if namespace != "mine" {
		r.t.Errorf("read namespace %q", namespace)
	}
	found := map[string]v1alpha1.Role{}
	for _, text := range roles {
		var role v1alpha1.Role
		if err := json.Unmarshal([]byte(text), &role); err != nil {
			r.t.Fatal(err)
		}
		if role.Namespace == namespace {
			found[text] = role
		}
	}
	return found
}

func (r reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for text, role := range r.in(key.Namespace) {
		if role.Name == key.Name {
			return json.Unmarshal([]byte(text), into)
		}
	}
	return kerrors.NewNotFound(v1alpha1.CRDGroupVersion.WithResource("roles").GroupResource(), key.Name)
}

func (r reader) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	o, list := (&client.ListOptions{}).ApplyOptions(opts), into.(*v1alpha1.RoleList)
	for _, role := range r.in(o.Namespace) {
		if o.LabelSelector.Matches(labels.Set(role.Labels)) {
			list.Items = append(list.Items, role)
		}
	}
	return nil
}
