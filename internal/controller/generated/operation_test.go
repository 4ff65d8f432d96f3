package generated

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/internal/store"
)

func TestLateWorkBeginsNoRecord(t *testing.T) {
	for name, c := range map[string]struct {
		now     metav1.ObjectMeta
		err     error
		refused bool
	}{
		"unchanged": {now: metav1.ObjectMeta{UID: "ours"}},
		"gone":      {err: kerrors.NewNotFound(corev1.Resource("things"), "a"), refused: true},
		"replaced":  {now: metav1.ObjectMeta{UID: "another"}, refused: true},
		"deleted":   {now: metav1.ObjectMeta{UID: "ours", DeletionTimestamp: ptr.To(metav1.Now())}, refused: true},
	} {
		o := &operation{want: &desired{}, owner: store.Owner{UID: "ours"}, record: &store.Record{}, current: func(context.Context) (client.Object, error) {
			return &metav1.PartialObjectMetadata{ObjectMeta: c.now}, c.err
		}}
		if err := o.checkFirstWrite(t.Context()); store.Contended(err) != c.refused || err != nil && !c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
