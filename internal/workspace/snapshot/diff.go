package snapshot

import (
	"maps"
	"slices"
)

// Diff names the inputs, and apart from them the credentials, in which two
// snapshots differ. It shows no value.
func Diff(before, after *Snapshot) (names, credentials []string) {
	note := func(name string, a, b []any) {
		if Sum(a) != Sum(b) {
			names = append(names, name)
		}
	}
	note("the module", []any{before.Module.Content, before.Module.Dir}, []any{after.Module.Content, after.Module.Dir})
	names = append(names, differing("variable ", before.Variables, after.Variables)...)

	// One that was stored without SecretRefs is taken to have the same credentials.
	older := *before
	if older.SecretRefs == nil {
		older.SecretRefs = after.SecretRefs
	}
	was, oldCredentials := older.splitEnvironment()
	is, newCredentials := after.splitEnvironment()
	names = append(names, differing("env ", was.Env, is.Env)...)
	names = append(names, differing("file ", was.Files, is.Files)...)
	note("the engine", []any{was.Engine}, []any{is.Engine})
	if !slices.Equal(was.InheritEnv, is.InheritEnv) {
		names = append(names, "inheritEnv")
	}
	note("the backend", []any{before.Backend}, []any{after.Backend})
	note("the variable sets", []any{before.variableSets()}, []any{after.variableSets()})
	note("where or as whom it runs", before.withExecutor(nil), after.withExecutor(nil))
	return names, slices.Concat(differing("env ", oldCredentials.Env, newCredentials.Env), differing("file ", oldCredentials.Files, newCredentials.Files))
}

func differing[V ~string | ~[]byte](label string, a, b map[string]V) (names []string) {
	for _, name := range sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))) {
		was, had := a[name]
		is, has := b[name]
		if had != has || string(was) != string(is) {
			names = append(names, label+name)
		}
	}
	return names
}
