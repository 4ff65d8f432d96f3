package notifier

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/notify"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

const (
	outboxKey = "outbox.json.gz"

	// The Secret is in a tenant's namespace, so it may hold anything.
	maxOutboxSize = 4 << 20
)

// A storedOutbox keeps a Notifier's outbox in a Secret that the Notifier owns. That is
// deleted with the Notifier without a finalizer, and takes no room in the store, which
// runs need.
type storedOutbox struct {
	// Outbox is what the Secret holds, once loaded is true.
	notify.Outbox
	loaded bool

	// finished is the ID of a message that must not be sent again, though the Secret may
	// still hold it.
	finished string

	// err is why the last update failed, or nil.
	err error

	client client.Client
	meta   metav1.ObjectMeta
}

func outboxName(n *v1alpha1.Notifier, of shard.Name) string {
	return of.Qualify("terraplane-notifier-" + string(n.UID))
}

func newStoredOutbox(c client.Client, n *v1alpha1.Notifier, of shard.Name) storedOutbox {
	return storedOutbox{client: c, meta: metav1.ObjectMeta{
		Namespace: n.Namespace, Name: outboxName(n, of),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.NotifierKind, Name: n.Name, UID: n.UID, Controller: new(true),
		}},
	}}
}

// update stores what change returns, if that differs from the outbox. It reports whether
// the outbox, or its error, may be other than before.
func (s *storedOutbox) update(ctx context.Context, change func(notify.Outbox) notify.Outbox) (changed bool, err error) {
	settled := s.loaded && s.err == nil
	written, err := s.try(ctx, change)
	if kerrors.IsConflict(err) || kerrors.IsAlreadyExists(err) {
		written, err = s.try(ctx, change) // Another process has written, as during an upgrade.
	}
	s.err = errors.Wrapf(err, "cannot keep messages in Secret %s", s.meta.Name)
	return written || !settled || err != nil, s.err
}

// flush loads the outbox if need be, and removes the finished message from it.
func (s *storedOutbox) flush(ctx context.Context) error {
	if s.loaded && s.finished == "" {
		return nil
	}
	_, err := s.update(ctx, func(o notify.Outbox) notify.Outbox { return o })
	return err
}

func (s *storedOutbox) try(ctx context.Context, change func(notify.Outbox) notify.Outbox) (written bool, err error) {
	if !s.loaded {
		if err := s.load(ctx); err != nil {
			return false, err
		}
	}
	next := change(s.Without(s.finished))
	if !next.Equal(s.Outbox) {
		if err := s.write(ctx, next); err != nil {
			// The write may have taken place all the same, and then the next one conflicts.
			s.loaded = !kerrors.IsConflict(err) && !kerrors.IsAlreadyExists(err)
			return false, err
		}
		s.Outbox, written = next, true
	}
	s.finished = ""
	return written, nil
}

func (s *storedOutbox) load(ctx context.Context) error {
	secret := &corev1.Secret{}
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: s.meta.Namespace, Name: s.meta.Name}, secret); client.IgnoreNotFound(err) != nil {
		return errors.WithStack(err)
	}
	s.Outbox, s.loaded, s.meta.ResourceVersion = notify.Outbox{}, true, secret.ResourceVersion
	if secret.ResourceVersion == "" {
		return nil
	}
	outbox, err := decodeOutbox(secret.Data[outboxKey])
	if err != nil {
		// To announce the present events again is better than to fall silent.
		log.FromContext(ctx).Error(err, "A Notifier's outbox is damaged; starting with an empty one", "secret", s.meta.Name)
	}
	s.Outbox = outbox
	return nil
}

func (s *storedOutbox) write(ctx context.Context, outbox notify.Outbox) error {
	data, err := encodeOutbox(outbox)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: *s.meta.DeepCopy(), Data: map[string][]byte{outboxKey: data}}
	if secret.ResourceVersion != "" {
		err = s.client.Update(ctx, secret)
	}
	if s.meta.ResourceVersion == "" || kerrors.IsNotFound(err) {
		secret.ResourceVersion = ""
		err = s.client.Create(ctx, secret)
	}
	if err != nil {
		return errors.WithStack(err)
	}
	s.meta.ResourceVersion = secret.ResourceVersion
	return nil
}

func encodeOutbox(outbox notify.Outbox) ([]byte, error) {
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	if err := json.NewEncoder(compressor).Encode(outbox); err != nil {
		return nil, errors.WithStack(err)
	}
	err := compressor.Close()
	return data.Bytes(), errors.WithStack(err)
}

func decodeOutbox(data []byte) (notify.Outbox, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return notify.Outbox{}, errors.WithStack(err)
	}
	var outbox notify.Outbox
	if err := json.NewDecoder(io.LimitReader(decompressor, maxOutboxSize)).Decode(&outbox); err != nil {
		return notify.Outbox{}, errors.WithStack(err)
	}
	return outbox, nil
}
