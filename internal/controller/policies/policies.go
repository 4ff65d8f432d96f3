// Package policies gives the controllers of managed resources the Policies and the
// Approvals that concern an object, and requeues the object when they change. Both kinds
// are optional. catalog.go reads Policies, approvals.go reads Approvals, and admission.go
// finds out whether an approver's name can be trusted.
package policies

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

const (
	// At the start, managed resources wait this long at most for the Approvals that exist to
	// be verified. Until then an approved plan would look as if nobody had approved it.
	firstVerificationTimeout  = 30 * time.Second
	firstVerificationInterval = 20 * time.Millisecond
)

var (
	policyKind     = v1alpha1.GroupVersion.WithKind(v1alpha1.PolicyKind)
	policyResource = v1alpha1.GroupVersion.WithResource("policies")
	workspaceKind  = v1alpha1.GroupVersion.WithKind(v1alpha1.WorkspaceKind).GroupKind()
)

// A source implements lifecycle.PolicySource.
type source struct {
	*catalog
	*approvals

	firstVerification sync.Once
}

// Serve sets rt.Policies. namespace is the controller's own.
func Serve(mgr manager.Manager, rt *lifecycle.Runtime, namespace string) error {
	log := rt.Log.WithName("policies")
	policies := newCatalog(rt.Live, namespace, clusterCRD{rt}, rt, log)
	policies.leavesStatus = rt.Shard != shard.Default
	policies.watch = func(ctx context.Context, resourceVersion string) (watch.Interface, error) {
		return rt.Metadata.Resource(policyResource).Watch(ctx, metav1.ListOptions{ResourceVersion: resourceVersion})
	}
	rt.Controllers.OnCRDChange(policyResource.GroupResource(), policies.retry.signal)
	rt.Policies = &source{catalog: policies, approvals: serveApprovals(mgr, rt, namespace)}
	return errors.Wrap(mgr.Add(manager.RunnableFunc(policies.run)), "cannot add the watch of Policies to the manager")
}

// WaitUntilLoaded implements lifecycle.PolicySource.
func (s *source) WaitUntilLoaded(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-s.firstRead:
	}
	s.firstVerification.Do(func() {
		// After the timeout, an Approval counts from when it has been verified.
		_ = wait.PollUntilContextTimeout(ctx, firstVerificationInterval, firstVerificationTimeout, true, func(ctx context.Context) (bool, error) {
			return s.allJudged(ctx), nil
		})
	})
}

// clusterCRD is the CRD of Policies.
type clusterCRD struct{ rt *lifecycle.Runtime }

func (c clusterCRD) presence() lifecycle.Presence {
	return c.rt.Controllers.CRD(policyResource.GroupResource())
}

func (c clusterCRD) terminating(ctx context.Context) (bool, error) {
	return c.rt.Controllers.CRDTerminating(ctx, policyKind, policyResource.Resource)
}

// keyOf is lifecycle.KeyOf, also for a Workspace whose kind was cleared by decoding.
func keyOf(object client.Object) async.Key {
	if _, ok := object.(*v1alpha1.Workspace); ok {
		return async.Key{Kind: workspaceKind.String(), NamespacedName: client.ObjectKeyFromObject(object)}
	}
	return lifecycle.KeyOf(object)
}
