package workspace

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/run"
)

const (
	runSecretType corev1.SecretType = v1alpha1.Group + "/run"

	// A Secret holds 1 MiB. The end of a log that is too long says how it went.
	maxPlanText = 600 << 10
	maxLogHead  = 300 << 10
	maxLogTail  = 40 << 10

	logCut = "[The log is cut here: it is over the limit of 300 KiB.]\n"

	flushInterval = time.Second
	flushTimeout  = 10 * time.Second
)

// An owner is a Workspace, by name.
type owner struct {
	types.NamespacedName
	uid types.UID
}

func ownerOf(ws *v1alpha1.Workspace) owner {
	return owner{NamespacedName: client.ObjectKeyFromObject(ws), uid: ws.UID}
}

func (o owner) object() *v1alpha1.Workspace {
	return &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: o.uid}}
}

func (o owner) runSecret(runID string) *corev1.Secret {
	const longestPrefix = 200
	return &corev1.Secret{Type: runSecretType, ObjectMeta: metav1.ObjectMeta{
		Namespace: o.Namespace,
		Name:      strings.TrimRight(o.Name[:min(len(o.Name), longestPrefix)], ".-") + "-" + runID,
		Labels:    map[string]string{v1alpha1.LabelWorkspaceUID: string(o.uid)},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.WorkspaceKind, Name: o.Name, UID: o.uid, Controller: ptr.To(true),
		}},
	}}
}

// A runLog copies a run's log and plan to its Secret as they come. It is only a
// view, so a write that fails, as in a namespace being deleted, stops nothing.
type runLog struct {
	h       *handler
	secret  *corev1.Secret
	stop    chan struct{}
	stopped sync.WaitGroup

	mu         sync.Mutex
	head, tail []byte
	plan       []byte
	dirty      bool
}

func (h *handler) openLog(ctx context.Context, o owner, r run.Run) *runLog {
	l := &runLog{h: h, secret: o.runSecret(r.ID), stop: make(chan struct{})}
	if r.ID == "" || r.Type == run.Check {
		return l
	}
	if earlier := (&corev1.Secret{}); h.Live.Get(ctx, client.ObjectKeyFromObject(l.secret), earlier) == nil {
		l.resume(earlier)
	} else {
		l.dirty = true // Status names the Secret even if the run prints nothing.
	}
	l.stopped.Go(func() {
		ticker := time.NewTicker(flushInterval)
		defer ticker.Stop()
		for {
			select {
			case <-l.stop:
				return
			case <-ticker.C:
				l.flush(ctx)
			}
		}
	})
	return l
}

// resume goes on from what an earlier step of the run wrote.
func (l *runLog) resume(earlier *corev1.Secret) {
	l.secret.ResourceVersion, l.plan = earlier.ResourceVersion, earlier.Data[v1alpha1.RunSecretPlanKey]
	head, tail, cut := bytes.Cut(earlier.Data[v1alpha1.RunSecretLogKey], []byte(logCut))
	if l.head = slices.Clone(head); cut {
		l.tail = append([]byte{}, tail...)
	}
}

func (l *runLog) data() map[string][]byte {
	log := slices.Clone(l.head)
	if l.tail != nil {
		log = slices.Concat(log, []byte(logCut), l.tail)
	}
	return map[string][]byte{v1alpha1.RunSecretLogKey: log, v1alpha1.RunSecretPlanKey: l.plan}
}

func (l *runLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tail == nil && len(l.head)+len(text) <= maxLogHead {
		l.head, l.dirty = append(l.head, text...), true
		return len(text), nil
	}
	l.tail = append(l.tail, text...)
	if excess := len(l.tail) - maxLogTail; excess > 0 {
		l.tail = l.tail[excess:]
		l.tail = l.tail[bytes.IndexByte(l.tail, '\n')+1:]
	}
	return len(text), nil
}

func (l *runLog) setPlan(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(text) > maxPlanText {
		text = strings.ToValidUTF8(text[:maxPlanText], "") + "\n[The plan is cut here: it is over the limit of 600 KiB.]\n"
	}
	l.plan, l.dirty = []byte(text), true
}

// close ends the log. A drift check's is kept only if it became a run.
func (l *runLog) close(ctx context.Context, keep bool) {
	close(l.stop)
	l.stopped.Wait()
	l.dirty = l.dirty || l.tail != nil
	if keep {
		l.flush(ctx)
	}
}

func (l *runLog) flush(ctx context.Context) {
	l.mu.Lock()
	dirty := l.dirty
	secret := l.secret.DeepCopy()
	secret.Data = l.data()
	l.dirty = false
	l.mu.Unlock()
	if !dirty {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()

	exists := secret.ResourceVersion != ""
	secret.ResourceVersion = "" // Whoever holds the lease writes it.
	var err error
	if exists {
		err = l.h.Live.Update(ctx, secret)
	}
	if !exists || kerrors.IsNotFound(err) {
		if err = l.h.Live.Create(ctx, secret); kerrors.IsAlreadyExists(err) {
			err = l.h.Live.Update(ctx, secret)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secret.ResourceVersion = secret.ResourceVersion
	if err != nil && !kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		l.dirty = true
		l.h.Log.Error(err, "Cannot write a run's log", "secret", client.ObjectKeyFromObject(secret))
	}
}

// removeRunSecrets removes the Secrets of all runs but those to keep.
func (h *handler) removeRunSecrets(ctx context.Context, o owner, keep ...string) error {
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := h.Live.List(ctx, secrets, client.InNamespace(o.Namespace), client.MatchingLabels{v1alpha1.LabelWorkspaceUID: string(o.uid)}); err != nil {
		return errors.Wrap(err, "cannot list the Secrets of runs")
	}
	for _, secret := range secrets.Items {
		if slices.ContainsFunc(keep, func(id string) bool { return strings.HasSuffix(secret.Name, id) }) || !metav1.IsControlledBy(&secret, o.object()) {
			continue
		}
		old := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: secret.Name}}
		if err := h.Live.Delete(ctx, old); client.IgnoreNotFound(err) != nil {
			return errors.Wrap(err, "cannot remove the Secret of an old run")
		}
	}
	return nil
}
