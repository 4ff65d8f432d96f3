package pullrequest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/inputs"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
	"github.com/terraplane/provider-terraplane/internal/forge"
	"github.com/terraplane/provider-terraplane/internal/receiver"
)

const (
	defaultInterval  = time.Minute
	shortestInterval = time.Second
)

// A groupKey is what Workspaces must have in common to share a poll and a comment. So a plan
// is only ever sent with the credentials of its own Workspace.
type groupKey struct {
	repository  forge.Repository
	credentials [sha256.Size]byte
}

// A subscription is what one generation of a Workspace asks for.
type subscription struct {
	name       types.NamespacedName
	uid        types.UID
	generation int64

	repository forge.Repository
	secretName string
	webhook    async.Key

	// branch is empty for the default branch.
	branch   string
	interval time.Duration

	// group is zero, and problem says why, if the Workspace can have no worker.
	group   groupKey
	client  forge.Client
	problem xpv2.Condition

	// scope names the comments that are written for this Workspace. See newGroups.
	scope string
}

func (s subscription) isOf(ws client.Object) bool {
	return s.uid == ws.GetUID() && s.generation == ws.GetGeneration()
}

// groups are the subscriptions of all Workspaces at one moment. They are never changed.
type groups struct {
	subscriptions map[types.NamespacedName]subscription

	// members are sorted by namespace and name.
	members map[groupKey][]subscription

	// scopes has those of all subscriptions, even of those that have a problem.
	scopes map[string]bool

	// moved has the Workspaces that had a subscription here, and went to another shard.
	moved map[types.NamespacedName]bool
}

// newGroups groups subscriptions, and gives each its scope.
//
// A comment is found again by its account and its scope. The scope names the cluster and the
// namespace, so that others who use the same account never write to that comment. It does
// not depend on the credentials, so that the comment outlasts a token. Only in a namespace
// that has several credentials for the repository does it name the Secret too.
//
// Each shard writes its own comment, so origin names the shard as well as the cluster.
func newGroups(origin string, all []subscription) groups {
	type tenant struct {
		repository forge.Repository
		namespace  string
	}
	keys := map[tenant]map[groupKey]bool{}
	for _, s := range all {
		t := tenant{s.repository, s.name.Namespace}
		if keys[t] == nil {
			keys[t] = map[groupKey]bool{}
		}
		if s.client != nil {
			keys[t][s.group] = true
		}
	}
	g := groups{subscriptions: map[types.NamespacedName]subscription{}, members: map[groupKey][]subscription{}, scopes: map[string]bool{}}
	for _, s := range slices.SortedFunc(slices.Values(all), func(a, b subscription) int { return cmp.Compare(a.name.String(), b.name.String()) }) {
		s.scope = strings.Join([]string{origin, s.repository.API, s.repository.Path, s.name.Namespace}, "\n")
		if len(keys[tenant{s.repository, s.name.Namespace}]) > 1 {
			s.scope += "\n" + s.secretName
		}
		g.subscriptions[s.name], g.scopes[s.scope] = s, true
		if s.client != nil {
			g.members[s.group] = append(g.members[s.group], s)
		}
	}
	return g
}

// A reconciler groups all Workspaces, and writes the status of those that get no worker.
type reconciler struct {
	controller *Controller

	// lifetime ends when the controller stops.
	lifetime context.Context

	clusterID types.UID
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	c := r.controller
	var list v1alpha1.WorkspaceList
	if err := c.cached.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, errors.Wrap(err, "cannot list Workspaces")
	}
	if err := r.readClusterID(ctx); err != nil {
		return reconcile.Result{}, err
	}
	before := c.currentGroups()
	secrets := secretReader{
		inputs: c.rt.Inputs.For(async.Key{Kind: controllerName, NamespacedName: allWorkspaces.NamespacedName}), clients: map[groupKey]forge.Client{},
	}
	var all []subscription
	var retry error
	for i := range list.Items {
		ws := &list.Items[i]
		if !subscribes(ws) {
			continue
		}
		s, err := secrets.subscribe(ctx, ws)
		if was := before.subscriptions[s.name]; err != nil && was.isOf(ws) {
			s = was // A request that failed says nothing new of the Secret.
		}
		all, retry = append(all, s), cmp.Or(retry, err)
	}
	next := newGroups(c.rt.Shard.Qualify(string(r.clusterID)), all)
	moved, err := r.findMoved(ctx, before, list.Items)
	if err != nil {
		return reconcile.Result{}, err
	}
	next.moved = moved
	c.regroup(r.lifetime, next)

	for i := range list.Items {
		ws := &list.Items[i]
		if s := next.subscriptions[client.ObjectKeyFromObject(ws)]; s.client == nil && concerned(ws) {
			_, err := c.show(ctx, ws, nil, func(now shown) shown { return withoutWorker(ws, now, s.problem) })
			if !errors.Is(err, errChanged) {
				retry = cmp.Or(retry, err)
			}
		}
	}
	return reconcile.Result{}, retry
}

// findMoved tells the Workspaces that have gone to another shard from those that were deleted.
// Both have left the cache, but only the plans of a deleted one are abandoned.
func (r *reconciler) findMoved(ctx context.Context, before groups, cached []v1alpha1.Workspace) (map[types.NamespacedName]bool, error) {
	moved, missing := map[types.NamespacedName]bool{}, maps.Clone(before.subscriptions)
	maps.Copy(moved, before.moved)
	for i := range cached {
		name := client.ObjectKeyFromObject(&cached[i])
		delete(moved, name)
		delete(missing, name)
	}
	for name, s := range missing {
		ws := &v1alpha1.Workspace{}
		if err := r.controller.rt.Live.Get(ctx, name, ws); client.IgnoreNotFound(err) != nil {
			return nil, errors.Wrapf(err, "cannot read Workspace %s", name)
		}
		if ws.UID == s.uid && subscribes(ws) {
			moved[name] = true
		}
	}
	return moved, nil
}

func subscribes(ws *v1alpha1.Workspace) bool {
	spec := ws.Spec.ForProvider
	return spec.PullRequests != nil && spec.Source.Git != nil && ws.DeletionTimestamp == nil
}

// withoutWorker returns the status of a Workspace whose forge is not read.
func withoutWorker(ws *v1alpha1.Workspace, now shown, problem xpv2.Condition) shown {
	if !subscribes(ws) {
		return shown{}
	}
	return shown{entries: skipForks(now.entries, ws.Spec.ForProvider.PullRequests.AllowForks), condition: problem}
}

// readClusterID takes the UID of the Workspaces' CRD for the cluster's. The controller may not
// read namespaces, whose UIDs are more often used.
func (r *reconciler) readClusterID(ctx context.Context) error {
	if r.clusterID != "" {
		return nil
	}
	crds := r.controller.rt.Metadata.Resource(extv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	crd, err := crds.Get(ctx, "workspaces."+v1alpha1.Group, metav1.GetOptions{})
	if err != nil {
		return errors.Wrap(err, "cannot read the CRD of Workspaces")
	}
	r.clusterID = crd.UID
	return nil
}

// A secretReader reads each Secret once, and makes one client for each group.
type secretReader struct {
	inputs  inputs.Reader
	clients map[groupKey]forge.Client
}

// subscribe returns a Workspace's subscription, which may have a problem. It also returns an
// error if that problem is worth a retry.
func (r secretReader) subscribe(ctx context.Context, ws *v1alpha1.Workspace) (subscription, error) {
	s, err := subscriptionOf(ws)
	if err != nil {
		s.problem = failing(v1alpha1.ReasonInvalidRepository, err.Error())
		return s, nil //nolint:nilerr // Only a new spec mends it.
	}
	secret, err := r.inputs.In(ws.Namespace).Object(ctx, v1alpha1.ObjectSource{SecretRef: &v1alpha1.ObjectRef{Name: s.secretName}})
	if err != nil {
		s.problem = failing(v1alpha1.ReasonInvalidSecret, "pullRequests.secretRef: "+err.Error())
		if progress.FromError(err).Reason == v1alpha1.ReasonWaitingForInput {
			return s, nil // The Secret is watched.
		}
		return s, err
	}
	key := groupKey{repository: s.repository, credentials: credentialsDigest(secret)}
	if r.clients[key] == nil {
		made, err := forge.New(s.repository, secret)
		if err != nil {
			s.problem = failing(v1alpha1.ReasonInvalidSecret, "pullRequests.secretRef: Secret "+s.secretName+": "+err.Error())
			return s, nil //nolint:nilerr // The Secret is watched.
		}
		r.clients[key] = made
	}
	s.group, s.client = key, r.clients[key]
	return s, nil
}

// credentialsDigest ignores keys that are for something else, such as a source's username, and
// the line end that a file adds to a token.
func credentialsDigest(secret map[string][]byte) [sha256.Size]byte {
	used := map[string]string{}
	for key := range secret {
		if slices.Contains([]string{forge.KeyToken, forge.KeyAppID, forge.KeyInstallationID, forge.KeyPrivateKey, forge.KeyCA}, key) {
			used[key] = strings.TrimSpace(string(secret[key]))
		}
	}
	data, _ := json.Marshal(used) //nolint:errchkjson // Strings always encode.
	return sha256.Sum256(data)
}

// subscriptionOf returns the part of a subscription that the spec settles.
func subscriptionOf(ws *v1alpha1.Workspace) (s subscription, err error) {
	spec, git := ws.Spec.ForProvider.PullRequests, ws.Spec.ForProvider.Source.Git
	s = subscription{
		name: client.ObjectKeyFromObject(ws), uid: ws.UID, generation: ws.Generation,
		secretName: spec.SecretRef.Name, webhook: receiver.PullRequestsKey(git.URL), interval: defaultInterval,
	}
	if interval, err := time.ParseDuration(string(spec.Interval)); err == nil { // The API server refuses all else but none.
		s.interval = max(interval, shortestInterval)
	}
	if s.repository, err = forge.Locate(spec.Forge, git.URL, spec.URL); err != nil {
		return s, err
	}
	s.branch, err = branchOf(git.Ref)
	return s, err
}

// branchOf returns the branch that source.git.ref follows, or "" for the default branch.
func branchOf(ref string) (string, error) {
	ref = strings.TrimSpace(ref)
	if branch, ok := strings.CutPrefix(strings.TrimPrefix(ref, "refs/"), "heads/"); ok {
		return branch, nil
	}
	switch {
	case ref == "HEAD":
		return "", nil
	case plumbing.IsHash(ref), strings.HasPrefix(ref, "refs/"):
		return "", errors.Errorf("source.git.ref %q is not a branch, so nothing is merged into it: follow a branch, or remove pullRequests", ref)
	}
	return ref, nil
}
