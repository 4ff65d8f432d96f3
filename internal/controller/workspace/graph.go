package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/workspace/run"
)

// A graph puts Workspaces in order, by dependsOn and outputRef. A reference to another
// namespace counts only while its target shares its outputs with the referrer's.
type graph struct {
	others   Reader
	records  records
	resolver resolver
	// cached has this shard's Workspaces, and findInAllShards searches those of the others too.
	cached          client.Reader
	findInAllShards func(ctx context.Context, kind schema.GroupKind, index, value string) ([]client.ObjectKey, error)

	// referrers lists the generated resources that read a Workspace's outputs.
	referrers func(context.Context, async.Key) ([]*unstructured.Unstructured, error)
}

// A dependency says that one Workspace depends on another.
type dependency = lifecycle.Edge[client.ObjectKey]

// directDependencies lists the Workspaces that ws names in dependsOn or in an outputRef.
func directDependencies(ws *v1alpha1.Workspace) []client.ObjectKey {
	var keys []client.ObjectKey
	for _, ref := range ws.Spec.ForProvider.DependsOn {
		keys = append(keys, client.ObjectKey{Namespace: ws.Namespace, Name: ref.Name})
	}
	for _, source := range ws.Spec.ForProvider.VarsFrom {
		if source.OutputRef != nil {
			keys = append(keys, outputOwner(ws.Namespace, *source.OutputRef))
		}
	}
	slices.SortFunc(keys, func(a, b client.ObjectKey) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(keys)
}

// dependenciesIndex finds Workspaces by their directDependencies.
const dependenciesIndex = "dependencies"

var indexes = map[string]client.IndexerFunc{dependenciesIndex: func(obj client.Object) (values []string) {
	if ws, ok := obj.(*v1alpha1.Workspace); ok {
		for _, key := range directDependencies(ws) {
			values = append(values, key.String())
		}
	}
	return values
}}

// dependencies is all that one Workspace depends on, however indirectly.
type dependencies struct {
	of    client.ObjectKey
	edges []dependency

	// workspaces has those that exist, and the one that depends on them.
	workspaces map[client.ObjectKey]*v1alpha1.Workspace
}

func (g graph) dependencies(ctx context.Context, s *scope) (dependencies, error) {
	self := client.ObjectKeyFromObject(s.ws)
	d := dependencies{of: self, workspaces: map[client.ObjectKey]*v1alpha1.Workspace{self: s.ws}}
	var err error
	d.edges, err = lifecycle.Dependencies(self, func(from client.ObjectKey) (allowed []client.ObjectKey, _ error) {
		if d.workspaces[from] == nil {
			return nil, nil
		}
		for _, to := range directDependencies(d.workspaces[from]) {
			other, err := g.others.workspace(ctx, s.reader, from.Namespace, to)
			if err != nil {
				return nil, err
			}
			if other != nil || to.Namespace == from.Namespace {
				allowed = append(allowed, to)
			}
			d.workspaces[to] = cmp.Or(d.workspaces[to], other)
		}
		return allowed, nil
	})
	return d, err
}

// mayName reports whether a message may name a dependency. One that is reached through
// another namespace may be none of this namespace's business.
func (d dependencies) mayName(key client.ObjectKey) bool {
	ws := d.workspaces[key]
	return key.Namespace == d.of.Namespace || ws != nil && ws.SharesOutputsWith(d.of.Namespace)
}

// pathTo returns the shortest chain of dependencies that leads to one of them, with both
// its ends.
func (d dependencies) pathTo(key client.ObjectKey) []client.ObjectKey {
	path := []client.ObjectKey{key}
	for _, edge := range slices.Backward(d.edges) {
		if edge.To == path[0] && (len(path) == 1 || path[0] != d.of) {
			path = slices.Insert(path, 0, edge.From)
		}
	}
	return path
}

// describe names a dependency, or else the last one that may be named on the way to it.
func (d dependencies) describe(key client.ObjectKey) string {
	if d.mayName(key) {
		return "Workspace " + lifecycle.NameFrom(d.of.Namespace, key)
	}
	named := slices.DeleteFunc(d.pathTo(key), func(key client.ObjectKey) bool { return !d.mayName(key) })
	return "a dependency of Workspace " + lifecycle.NameFrom(d.of.Namespace, named[len(named)-1])
}

// refuseCycle reports a dependency cycle as an error in the inputs. A cycle does not
// block a destroy.
func (g graph) refuseCycle(ctx context.Context, s *scope) error {
	if s.desired.Deleting {
		return nil
	}
	d, err := g.dependencies(ctx, s)
	if lifecycle.Includes(d.edges, d.of) {
		var names []string
		for _, key := range d.pathTo(d.of) {
			name := "..."
			if d.mayName(key) {
				name = lifecycle.NameFrom(d.of.Namespace, key)
			}
			names = append(names, name)
		}
		err = errors.Errorf("the dependencies form a cycle, %s: remove one of them", strings.Join(names, " -> "))
	}
	s.inputs.err = cmp.Or(err, s.inputs.err)
	return nil
}

// waitForOthers delays an apply until the Workspace's dependencies are applied, and a
// destroy until its dependents have gone.
func (g graph) waitForOthers(ctx context.Context, s *scope) (err error) {
	switch d, ledger := s.desired, s.record.ledger; {
	case d.Deleting:
		s.waitingFor, err = g.waitForDependents(ctx, s)
	case d.Inputs != "" && (d.Inputs != ledger.Applied || ledger.Run.Active() || d.Pending(ledger) != nil):
		s.waitingFor, err = g.waitForDependencies(ctx, s)
	}
	s.desired.Waiting = s.waitingFor != ""
	return err
}

// waitForDependencies says which Workspace must be applied first, or is empty.
func (g graph) waitForDependencies(ctx context.Context, s *scope) (string, error) {
	d, err := g.dependencies(ctx, s)
	if err != nil {
		return "", err
	}
	for _, edge := range d.edges {
		other := d.workspaces[edge.To]
		if other == nil {
			return fmt.Sprintf("Waiting for %s, which does not exist.", d.describe(edge.To)), nil
		}
		applied, err := g.isApplied(ctx, s, other)
		if err != nil && !d.mayName(edge.To) { // The store's errors name the record.
			err = errors.Errorf("cannot read the record of %s", d.describe(edge.To))
		}
		if err != nil || !applied {
			return fmt.Sprintf("Waiting for %s to be applied.", d.describe(edge.To)), err
		}
	}
	return "", nil
}

// isApplied compares another Workspace's live inputs with its record. Its status may be
// stale: after a change to a ConfigMap that both use, it may not have been reconciled
// yet.
func (g graph) isApplied(ctx context.Context, s *scope, other *v1alpha1.Workspace) (bool, error) {
	record, err := g.records.load(ctx, recordKey(other))
	if err != nil || record.Owner().UID != other.UID {
		return false, err
	}
	d := desiredFromObject(other)
	if meta.IsPaused(other) || d.Deleting || !d.MayApply(record.ledger) {
		return available(record.ledger, d), nil // It will not be applied, so do not wait for that.
	}
	in, applied := g.resolver.resolve(ctx, s.reader.In(other.Namespace), other, record.source), record.ledger.Applied
	return in.err == nil && !in.stale && (in.snapshot.Digest() == applied || in.snapshot.FullDigest() == applied), nil
}

// waitForDependents says which objects must be deleted first, or is empty. Those of a
// namespace that may not read the outputs do not count.
func (g graph) waitForDependents(ctx context.Context, s *scope) (string, error) {
	names, err := g.dependents(ctx, s)
	if err != nil {
		return "", err
	}
	if len(names) > 0 {
		return fmt.Sprintf("Waiting for the Workspaces that depend on this one to be deleted: %s.", run.List(names, len(names))), nil
	}
	referrers, err := g.referrers(ctx, s.scheduler.Key)
	referrers = slices.DeleteFunc(referrers, func(r *unstructured.Unstructured) bool { return !s.ws.SharesOutputsWith(r.GetNamespace()) })
	return lifecycle.WaitForReferrers(s.reader, referrers), err
}

// dependents returns the sorted names of the Workspaces that block the deletion of s.ws.
func (g graph) dependents(ctx context.Context, s *scope) ([]string, error) {
	candidates, err := g.naming(ctx, client.ObjectKeyFromObject(s.ws))
	if err != nil {
		return nil, err
	}
	d, err := g.dependencies(ctx, s)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, key := range candidates {
		if !s.ws.SharesOutputsWith(key.Namespace) || !lifecycle.BlocksDeletion(key, d.edges) {
			continue
		}
		// Read the dependent through the watching reader, so that no change after the search
		// is missed.
		other, err := g.others.workspace(ctx, s.reader, key.Namespace, key)
		if err != nil {
			return nil, err
		}
		if other != nil && slices.Contains(directDependencies(other), d.of) {
			names = append(names, lifecycle.NameFrom(s.ws.Namespace, key))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// naming lists the Workspaces that name one as a direct dependency, some of them twice.
func (g graph) naming(ctx context.Context, dependency client.ObjectKey) ([]client.ObjectKey, error) {
	own := &v1alpha1.WorkspaceList{}
	if err := g.cached.List(ctx, own, client.MatchingFields{dependenciesIndex: dependency.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list Workspaces")
	}
	keys, err := g.findInAllShards(ctx, workspaceKind.GroupKind(), dependenciesIndex, dependency.String())
	for i := range own.Items {
		keys = append(keys, client.ObjectKeyFromObject(&own.Items[i]))
	}
	return keys, err
}
