package notifier

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/notify"
	"github.com/terraplane/provider-terraplane/internal/shard"
)

func TestOutboxOutlastsFailuresAndOtherWriters(t *testing.T) {
	var refusal error
	api := interceptor.NewClient(fake.NewFakeClient(), interceptor.Funcs{
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, _ ...client.UpdateOption) error {
			if refusal != nil {
				return refusal
			}
			return c.Update(ctx, obj)
		},
	})
	ctx, n := t.Context(), &v1alpha1.Notifier{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "hook", UID: "uid"}}
	add := func(s *storedOutbox, id string) {
		t.Helper()
		_, err := s.update(ctx, func(o notify.Outbox) notify.Outbox {
			o.Pending = append(slices.Clone(o.Pending), notify.Message{ID: id})
			return o
		})
		expect.NoError(t, err)
	}
	wantStored := func(what string, want ...string) {
		t.Helper()
		fresh := newStoredOutbox(api, n, shard.Default)
		expect.NoError(t, fresh.flush(ctx))
		var ids []string
		for _, m := range fresh.Pending {
			ids = append(ids, m.ID)
		}
		expect.Equal(t, what, ids, want)
	}

	ours, theirs := newStoredOutbox(api, n, shard.Default), newStoredOutbox(api, n, shard.Default)
	expect.NoError(t, ours.flush(ctx))
	add(&theirs, "a")
	add(&ours, "b")
	add(&theirs, "c")
	wantStored("after two writers", "a", "b", "c")

	ours.finished, refusal = "a", errors.New("unavailable")
	if err := ours.flush(ctx); err == nil || readiness(n, &state{outbox: ours}).Reason != v1alpha1.ReasonOutboxFailure {
		t.Errorf("a refused write gives %v, and is not in the condition", err)
	}
	refusal = nil
	add(&ours, "d")
	wantStored("after a delivery that could not be stored at first", "b", "c", "d")

	secret := &corev1.Secret{ObjectMeta: ours.meta}
	expect.NoError(t, api.Delete(ctx, secret))
	add(&ours, "e")
	wantStored("after the Secret was deleted", "b", "c", "d", "e")

	expect.NoError(t, api.Update(ctx, &corev1.Secret{ObjectMeta: ours.meta, Data: map[string][]byte{outboxKey: []byte("damaged")}}))
	add(&ours, "f")
	wantStored("after the Secret was damaged", "f")
}

// Random text compresses in proportion, so a tenth of the outbox is tried, which is quicker.
func TestTheLargestOutboxFitsInASecret(t *testing.T) {
	const scale = 10
	random := rand.New(rand.NewPCG(1, 0))
	text := func(length int, alphabet string) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(letters)
	}
	const hex, name = "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz0123456789-"
	var printable []byte
	for c := byte(' '); c <= '~'; c++ {
		printable = append(printable, c)
	}
	outbox := notify.Outbox{Open: map[types.UID]notify.OpenObject{}}
	for i := range notify.MaxOpen / scale {
		object := notify.ObjectRef{APIVersion: v1alpha1.GroupVersion.String(), Kind: fmt.Sprint("Kind", i%100), Name: text(253, name), UID: types.UID(text(36, hex))}
		planID := "plan-" + text(12, hex)
		outbox.Open[object.UID] = notify.OpenObject{Object: object, Incidents: map[v1alpha1.NotifierEvent]notify.Incident{
			v1alpha1.EventAwaitingApproval: {PlanID: planID},
			v1alpha1.EventRunFailed:        {Inputs: text(12, hex), Since: int64(random.Int32())},
			v1alpha1.EventDriftDetected:    {Cause: text(12, hex)},
		}}
		if i <= 200/scale {
			outbox.Pending = append(outbox.Pending, notify.Message{ID: text(30, name), Object: object, PlanID: planID, Text: text(1500, string(printable))})
		}
	}
	data, err := encodeOutbox(outbox)
	expect.NoError(t, err)
	plain, err := json.Marshal(outbox)
	expect.NoError(t, err)
	if scale*len(data) > corev1.MaxSecretSize || scale*len(plain) > maxOutboxSize {
		t.Errorf("the outbox takes %d bytes, and %d compressed", scale*len(plain), scale*len(data))
	}
	read, err := decodeOutbox(data)
	expect.NoError(t, err)
	expect.Equal(t, "it is read back", read.Equal(outbox), true)
}
