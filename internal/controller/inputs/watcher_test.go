package inputs

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
)

func TestAChangeWakesTheObjectThatReadIt(t *testing.T) {
	f := newFixture(t)
	r := f.For(owner)
	// The results do not matter: a read that fails must be watched too.
	_, _ = r.Config(t.Context(), nil)
	for _, name := range []string{"db", "absent", "other/db"} {
		_, _, _ = r.Key(t.Context(), *secretKey(name, "password"))
	}
	r.WatchSecret("connection")
	r.WatchOwnSecret("record")
	f.WatchSecret(owner, "other", "backup")

	for name, tc := range map[string]struct {
		kind, namespace, name string
		wakes                 bool
	}{
		"a Secret that was read":                {kindSecret, "team", "db", true},
		"a Secret that is still missing":        {kindSecret, "team", "absent", true},
		"a missing ClusterProviderConfig":       {v1alpha1.ClusterProviderConfigKind, "", "default", true},
		"Reader.WatchSecret":                    {kindSecret, "team", "connection", true},
		"Reader.WatchOwnSecret":                 {kindSecret, "system", "record", true},
		"Resolver.WatchSecret":                  {kindSecret, "other", "backup", true},
		"a ConfigMap with the name of a Secret": {kindConfigMap, "team", "db", false},
		"a Secret that may not be read":         {kindSecret, "other", "db", false},
	} {
		t.Run(name, func(t *testing.T) {
			var want []async.Key
			if tc.wakes {
				want = []async.Key{owner}
			}
			wantEqual(t, "woken", want, f.wakes(tc.kind, tc.namespace, tc.name))
		})
	}
}

func TestANewReaderDropsOnlyItsOwnersWatches(t *testing.T) {
	f := newFixture(t)
	neighbour := objectKey(v1alpha1.WorkspaceKind, "team", "neighbour")
	f.For(neighbour).WatchSecret("db")
	f.For(owner).WatchSecret("db")
	f.For(owner).WatchSecret("next")
	wantEqual(t, "woken by the old input", []async.Key{neighbour}, f.wakes(kindSecret, "team", "db"))
	wantEqual(t, "woken by the new input", []async.Key{owner}, f.wakes(kindSecret, "team", "next"))

	f.Watcher.Forget(owner)
	f.Watcher.Forget(neighbour)
	wantEqual(t, "entries left in the indexes", 0, len(f.Watcher.readers)+len(f.Watcher.read))
}

func TestInputsAreUnchangedOnlyWhileWatchedAndNotWoken(t *testing.T) {
	f := newFixture(t)
	f.For(owner).WatchSecret("db")
	f.Watcher.watchBegan(kindConfigMap)
	wantEqual(t, "before Secrets are watched", false, f.Watcher.Unchanged(owner))
	f.Watcher.watchBegan(kindSecret)
	wantEqual(t, "if it was read before the watch began", false, f.Watcher.Unchanged(owner))

	f.For(owner).WatchSecret("db")
	f.wakes(kindSecret, "team", "unrelated")
	wantEqual(t, "after another Secret has changed", true, f.Watcher.Unchanged(owner))
	f.wakes(kindSecret, "team", "db")
	wantEqual(t, "after its own has changed", false, f.Watcher.Unchanged(owner))

	reader := f.For(owner)
	reader.WatchSecret("db")
	reader.ReadAgainNextTime()
	wantEqual(t, "if it must be read again", false, f.Watcher.Unchanged(owner))

	f.For(owner).WatchSecret("db")
	wantEqual(t, "once it has been read again", true, f.Watcher.Unchanged(owner))
	f.Watcher.watchEnded(kindSecret)
	wantEqual(t, "after the watch has ended", false, f.Watcher.Unchanged(owner))
}

func TestRunWakesReadersForEventsAndForGapsInTheWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		woken := make(chan async.Key, 10)
		w := NewWatcher(func(key async.Key) { woken <- key })
		w.add(owner, objectKey(kindSecret, "team", "db"))
		wantWakes := func(when string, want int) {
			t.Helper()
			synctest.Wait()
			wantEqual(t, "wakes "+when, want, len(woken))
			for len(woken) > 0 {
				<-woken
			}
		}

		secretWatches := make(chan *watch.RaceFreeFakeWatcher, 10)
		c := metadatafake.NewSimpleMetadataClient(metadatafake.NewTestScheme())
		c.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: "1"}}, nil
		})
		c.PrependWatchReactor("*", func(action clienttesting.Action) (bool, watch.Interface, error) {
			events := watch.NewRaceFreeFake()
			if action.GetResource().Resource == "secrets" {
				secretWatches <- events
			}
			return true, events, nil
		})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go w.Run(ctx, c, logr.Discard())
		wantWakes("when the watch starts", 1)

		events := <-secretWatches
		changed := func(name string) runtime.Object {
			return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, ResourceVersion: "2"}}
		}
		events.Modify(changed("unrelated"))
		wantWakes("for another Secret", 0)
		events.Modify(changed("db"))
		wantWakes("for a change", 1)
		events.Delete(changed("db"))
		wantWakes("for a deletion", 1)

		events.Error(&metav1.Status{Status: metav1.StatusFailure, Code: 410, Reason: metav1.StatusReasonExpired})
		time.Sleep(3 * time.Second) // On the simulated clock.
		wantWakes("after an expired watch", 1)
	})
}
