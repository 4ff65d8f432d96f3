package lifecycle

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	// A new CRD takes a moment to be served, and nothing announces when it is.
	shortestDiscoveryPause = 100 * time.Millisecond
	longestDiscoveryPause  = 2 * time.Second

	// Controllers need each other's caches to order deletions, so those that start
	// together wait for all the caches. They wait no longer than cacheWait, so that one
	// kind which cannot be listed does not block the rest.
	cacheWait = 5 * time.Second
)

// A Definition describes the controller of one kind to a Supervisor.
type Definition struct {
	GVK    schema.GroupVersionKind
	Plural string

	// Cached is an empty object of the type that the cache holds.
	Cached client.Object

	// Indexes are added to the kind's cache, by name.
	Indexes map[string]client.IndexerFunc

	// Optional keeps the kind out of the readiness probe, for one that the
	// controller's role may not cover yet.
	Optional bool

	// Permanent keeps the controller and its cache when the CRD goes, for a kind
	// that other controllers read at any time.
	Permanent bool

	// Run reconciles the kind until ctx ends. It is called on the leader, with
	// the kind's cache filled.
	Run func(ctx context.Context, informer cache.Informer) error

	// These are nil unless the kind is a managed resource.
	newManagedList func() resource.ManagedList
	newAllShards   func(context.Context, *Definition) *allShards
}

func (d *Definition) crdName() string { return d.Plural + "." + d.GVK.Group }

// A Supervisor runs each kind's controller for as long as the API server serves
// the kind. Unlike a manager, it can stop a controller, and it outlives one that
// fails.
type Supervisor struct {
	cache   cache.Cache
	elected <-chan struct{}
	crds    *crdWatch
	log     logr.Logger
	woken   chan struct{}

	mu         sync.Mutex
	wanted     map[schema.GroupKind]*Definition
	started    map[schema.GroupKind]*instance
	discovered bool // The API server has said which kinds it serves.
	ready      bool
}

// An instance is one start of a controller.
type instance struct {
	*Definition
	permanent bool
	stop      context.CancelFunc
	synced    bool
	running   bool
	// allShards is nil unless the kind is a managed resource.
	allShards *allShards
}

// NewSupervisor returns a Supervisor that runs with a manager, and adds the
// manager's readiness probe.
func NewSupervisor(mgr manager.Manager, names metadata.Interface, kinds discovery.DiscoveryInterface) (*Supervisor, error) {
	s := &Supervisor{
		cache: mgr.GetCache(), elected: mgr.Elected(), log: mgr.GetLogger(), woken: make(chan struct{}, 1),
		wanted: map[schema.GroupKind]*Definition{}, started: map[schema.GroupKind]*instance{},
	}
	var err error
	if s.crds, err = newCRDWatch(names, kinds, s.wake, s.crdDeleted); err != nil {
		return nil, err
	}
	if err := mgr.AddReadyzCheck("caches", s.checkReady); err != nil {
		return nil, errors.Wrap(err, "cannot add the readiness probe")
	}
	return s, errors.Wrap(mgr.Add(s), "cannot add the controllers to the manager")
}

// Add has a controller run whenever its kind is served. It takes the place of
// an earlier Definition of the kind, and returns at once.
func (s *Supervisor) Add(d Definition) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked(d.GVK.GroupKind())
	s.wanted[d.GVK.GroupKind()] = &d
	s.wake()
}

// Remove stops a kind's controller and drops its cache.
func (s *Supervisor) Remove(kind schema.GroupKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked(kind)
	delete(s.wanted, kind)
}

// Running reports whether a kind's latest Definition is reconciling.
func (s *Supervisor) Running(kind schema.GroupKind) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.started[kind]
	return i != nil && i.running
}

// cached returns the Definitions of the kinds whose caches can be read without
// waiting.
func (s *Supervisor) cached() []*Definition {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []*Definition
	for _, i := range s.started {
		if i.synced {
			all = append(all, i.Definition)
		}
	}
	return all
}

// IsCached reports whether a kind's cache can be read without waiting.
func (s *Supervisor) IsCached(kind schema.GroupKind) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.started[kind]
	return i != nil && i.synced
}

func (s *Supervisor) stopLocked(kind schema.GroupKind) {
	if i := s.started[kind]; i != nil {
		i.synced, i.running = false, false
		i.stop()
	}
}

func (s *Supervisor) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (s *Supervisor) crdDeleted(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind, i := range s.started {
		if i.crdName() == name && !i.permanent {
			s.log.Info("A kind is no longer active.", "kind", kind.String())
			s.stopLocked(kind)
		}
	}
}

// NeedLeaderElection is false so that a replica on standby fills its caches,
// and becomes ready.
func (s *Supervisor) NeedLeaderElection() bool { return false }

// Start runs controllers until ctx ends.
func (s *Supervisor) Start(ctx context.Context) error {
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { s.crds.run(ctx) })
	for pause := shortestDiscoveryPause; ; {
		var retry <-chan time.Time
		if !s.startServed(ctx, &all) {
			retry = time.After(pause)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.woken:
			// CRDs are created in bursts, and one discovery request covers a whole burst.
			time.Sleep(shortestDiscoveryPause)
			pause = shortestDiscoveryPause
		case <-retry:
			pause = min(2*pause, longestDiscoveryPause)
		}
	}
}

// startServed starts the controllers whose kinds are served. It returns false if it must
// be called again soon, as when a CRD exists but is not served yet.
func (s *Supervisor) startServed(ctx context.Context, all *sync.WaitGroup) bool {
	var served []*instance
	var inactive []string
	kinds, complete := s.crds.newServedKinds(), true
	for _, d := range s.waiting() {
		usable, terminating, err := kinds.status(d.GVK)
		switch {
		case err != nil:
			s.log.Error(err, "Cannot ask the API server which kinds it serves")
			return false
		// A CRD that is being deleted waits for its objects' finalizers, and the
		// config kinds may have gone before it.
		case (usable || terminating) && s.crds.mayExist(d.crdName()):
			served = append(served, &instance{Definition: d, permanent: d.Permanent && usable})
		default:
			inactive = append(inactive, d.GVK.GroupKind().String())
			complete = complete && !s.crds.mayExist(d.crdName())
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range served {
		if kind := i.GVK.GroupKind(); s.wanted[kind] == i.Definition {
			var runCtx context.Context
			runCtx, i.stop = context.WithCancel(ctx)
			if i.newAllShards != nil {
				i.allShards = i.newAllShards(runCtx, i.Definition)
			}
			s.started[kind] = i
			all.Go(func() { s.supervise(runCtx, i) })
		}
	}
	if !s.discovered && len(inactive) > 0 {
		slices.Sort(inactive)
		s.log.Info("Some kinds are not active. Their controllers start when their CRDs appear.", "kinds", inactive)
	}
	s.discovered = true
	return complete
}

func (s *Supervisor) waiting() []*Definition {
	s.mu.Lock()
	defer s.mu.Unlock()
	var waiting []*Definition
	for kind, d := range s.wanted {
		if s.started[kind] == nil {
			waiting = append(waiting, d)
		}
	}
	return waiting
}

// supervise runs an instance until it stops or fails, and then cleans up so that the
// kind's controller can start again.
func (s *Supervisor) supervise(ctx context.Context, i *instance) {
	kind := i.GVK.GroupKind()
	if err := s.run(ctx, i); err != nil && ctx.Err() == nil {
		s.log.Error(err, "Cannot run a controller; trying again", "kind", kind.String())
		select {
		case <-ctx.Done():
		case <-time.After(longestDiscoveryPause):
		}
	}
	s.mu.Lock()
	s.stopLocked(kind)
	s.mu.Unlock()
	// This fails only for a kind that is not known, which has no informer either.
	_ = s.cache.RemoveInformer(context.WithoutCancel(ctx), i.Cached)

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.started, kind)
	s.wake()
}

func (s *Supervisor) run(ctx context.Context, i *instance) error {
	informer, err := s.cache.GetInformer(ctx, i.Cached)
	if err != nil {
		return errors.Wrap(err, "cannot fill the cache")
	}
	for name, index := range i.Indexes {
		if err := s.cache.IndexField(ctx, i.Cached, name, index); err != nil {
			return errors.Wrap(err, "cannot index the cache")
		}
	}
	s.setUnlessStopped(ctx, &i.synced)
	for deadline := time.Now().Add(cacheWait); !s.allSynced(true) && time.Now().Before(deadline) && ctx.Err() == nil; {
		time.Sleep(shortestDiscoveryPause / 2)
	}
	select {
	case <-ctx.Done():
		return nil
	case <-s.elected:
	}
	s.setUnlessStopped(ctx, &i.running)
	return i.Run(ctx, informer)
}

// setUnlessStopped sets a flag of the instance that ctx belongs to.
func (s *Supervisor) setUnlessStopped(ctx context.Context, flag *bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*flag = ctx.Err() == nil
}

func (s *Supervisor) allSynced(includeOptional bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.started {
		if !i.synced && (includeOptional || !i.Optional) {
			return false
		}
	}
	return s.discovered
}

// checkReady passes from the moment when the cache of every active kind has synced. It
// never fails again, since kinds that come and go are no reason to replace the pod.
func (s *Supervisor) checkReady(*http.Request) error {
	synced := s.allSynced(false)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ready = s.ready || synced
	if !s.ready {
		return errors.New("the caches are not filled yet")
	}
	return nil
}
