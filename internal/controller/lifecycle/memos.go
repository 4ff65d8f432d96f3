package lifecycle

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Memos keeps what this process knows of each object of a kind, and never lets
// it pass to a later object of the same name. The zero value is ready to use.
type Memos[M any] struct {
	mu     sync.Mutex
	byName map[types.NamespacedName]*owned[M]
}

type owned[M any] struct {
	uid  types.UID
	memo M
}

// Get returns a copy of an object's memo, which is zero at first.
func (m *Memos[M]) Get(obj client.Object) M {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byName == nil {
		m.byName = map[types.NamespacedName]*owned[M]{}
	}
	name := client.ObjectKeyFromObject(obj)
	if o := m.byName[name]; o == nil || o.uid != obj.GetUID() {
		m.byName[name] = &owned[M]{uid: obj.GetUID()}
	}
	return m.byName[name].memo
}

// Update changes an object's memo. If the object is gone, the change is lost.
func (m *Memos[M]) Update(name types.NamespacedName, uid types.UID, change func(*M)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if o := m.byName[name]; o != nil && o.uid == uid {
		change(&o.memo)
	} else {
		change(new(M))
	}
}

// Forget drops the memo of whichever object has a name.
func (m *Memos[M]) Forget(name types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byName, name)
}
