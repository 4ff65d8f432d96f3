package inputs

import (
	"context"
	"maps"
	"unicode/utf8"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/async"
	"github.com/terraplane/provider-terraplane/internal/controller/progress"
)

// A Resolver creates a Reader for each reconcile.
type Resolver struct {
	// Client must read Secrets and ConfigMaps from the API server, not a cache.
	Client  client.Reader
	Watcher *Watcher

	// Namespace is the controller's own namespace.
	Namespace string
}

// A Reader reads the inputs of one object, its owner, for one reconcile. It
// fetches each Secret or ConfigMap once, and watches everything that it tries to
// read.
type Reader struct {
	*readState
	secrets *[]string

	// namespace is the default for references. No other namespace may be read unless
	// anyNamespace is set.
	namespace    string
	anyNamespace bool
}

// readState is shared by a Reader and its copies. objects caches the data of the
// Secrets and ConfigMaps that they have fetched.
type readState struct {
	resolver *Resolver
	owner    async.Key
	objects  map[async.Key]map[string][]byte
}

// For returns a Reader for the owner's namespace. It drops the watches of the
// owner's earlier Readers, so that the owner is woken only for its current inputs.
func (r *Resolver) For(owner async.Key) Reader {
	r.Watcher.Forget(owner)
	return Reader{namespace: owner.Namespace, secrets: new([]string), readState: &readState{resolver: r, owner: owner, objects: map[async.Key]map[string][]byte{}}}
}

// Again returns a Reader for the owner's next reconcile. It has what r has fetched, unless
// any of the owner's inputs has changed since.
func (r Reader) Again() Reader {
	if !r.resolver.Watcher.Unchanged(r.owner) {
		return r.resolver.For(r.owner)
	}
	return r.Afresh()
}

// Secrets returns every value that has been read from a Secret, for redaction.
func (r Reader) Secrets() []string { return *r.secrets }

// Afresh returns a copy of r whose list of Secrets starts empty. The copy shares
// r's cache and watches.
func (r Reader) Afresh() Reader {
	r.secrets = new([]string)
	return r
}

// Namespace returns the namespace in which r reads.
func (r Reader) Namespace() string { return r.namespace }

// In returns a copy of r that reads the inputs of an object in another namespace, to
// find out whether they have changed. Nothing that it reads may reach r's owner.
func (r Reader) In(namespace string) Reader {
	r.namespace = namespace
	return r.Afresh()
}

// Watch wakes the owner when Watcher.Changed is called for an object. Call it
// before reading the object, or a change in between is missed.
func (r Reader) Watch(object async.Key) { r.resolver.Watcher.add(r.owner, object) }

// ReadAgainNextTime keeps the owner's next reconcile or poll from relying on what was read
// this time. It is for an input that could not be read, or whose changes no watch shows.
func (r Reader) ReadAgainNextTime() { r.resolver.Watcher.markStale(r.owner) }

// WatchSecret wakes the owner when a Secret in its namespace changes, without
// reading that Secret.
func (r Reader) WatchSecret(name string) { r.Watch(objectKey(kindSecret, r.namespace, name)) }

// WatchOwnSecret is WatchSecret for a Secret in the controller's namespace.
func (r Reader) WatchOwnSecret(name string) {
	r.Watch(objectKey(kindSecret, r.resolver.Namespace, name))
}

// WatchOwnConfigMap is WatchOwnSecret for a ConfigMap.
func (r Reader) WatchOwnConfigMap(name string) {
	r.Watch(objectKey(kindConfigMap, r.resolver.Namespace, name))
}

// WatchSecret adds a Secret to what the owner's latest Reader watches, for a
// caller that does not have that Reader.
func (r *Resolver) WatchSecret(owner async.Key, namespace, name string) {
	r.Watcher.add(owner, objectKey(kindSecret, namespace, name))
}

func objectKey(kind, namespace, name string) async.Key {
	return async.Key{Kind: kind, NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}}
}

// load returns nil for an optional object that is missing.
func (r Reader) load(ctx context.Context, kind string, ref v1alpha1.ObjectRef) (map[string][]byte, async.Key, error) {
	key := objectKey(kind, r.namespace, ref.Name)
	if ref.Namespace != "" && ref.Namespace != r.namespace {
		if !r.anyNamespace {
			return nil, key, errors.Errorf("%s %s/%s is outside namespace %s: copy it there and remove the reference's namespace", kind, ref.Namespace, ref.Name, r.namespace)
		}
		key.Namespace = ref.Namespace
	}
	if data, ok := r.objects[key]; ok {
		return data, key, nil
	}
	r.Watch(key)
	data := map[string][]byte{}
	var err error
	if kind == kindSecret {
		secret := &corev1.Secret{}
		err = r.resolver.Client.Get(ctx, key.NamespacedName, secret)
		maps.Copy(data, secret.Data)
	} else {
		configMap := &corev1.ConfigMap{}
		err = r.resolver.Client.Get(ctx, key.NamespacedName, configMap)
		maps.Copy(data, configMap.BinaryData)
		for k, v := range configMap.Data {
			data[k] = []byte(v)
		}
	}
	switch {
	case kerrors.IsNotFound(err) && ref.Optional:
		return nil, key, nil
	case kerrors.IsNotFound(err):
		return nil, key, progress.MissingInputf("%s %s does not exist: create it, or correct the reference", kind, key.NamespacedName)
	case err != nil:
		r.ReadAgainNextTime()
		return nil, key, errors.Wrapf(err, "cannot read %s %s", kind, key.NamespacedName)
	}
	r.objects[key] = data
	return data, key, nil
}

// Object returns all the keys of a Secret or ConfigMap.
func (r Reader) Object(ctx context.Context, source v1alpha1.ObjectSource) (map[string][]byte, error) {
	switch {
	case source.ConfigMapRef != nil:
		data, _, err := r.load(ctx, kindConfigMap, *source.ConfigMapRef)
		return data, err
	case source.SecretRef != nil:
		data, _, err := r.load(ctx, kindSecret, *source.SecretRef)
		for _, value := range data {
			*r.secrets = append(*r.secrets, string(value))
		}
		return data, err
	}
	return nil, errors.New("set secretRef or configMapRef")
}

// Key returns the value of one key of a Secret or ConfigMap. A missing object or
// key is an error unless the reference is optional, in which case found is false.
func (r Reader) Key(ctx context.Context, source v1alpha1.KeySource) (value []byte, found bool, err error) {
	if source.Path != "" {
		return nil, false, errors.New("only varsFrom can read a file of the source: use secretKeyRef or configMapKeyRef in place of path")
	}
	kind, ref := kindSecret, source.SecretKeyRef
	if ref == nil {
		kind, ref = kindConfigMap, source.ConfigMapKeyRef
	}
	if ref == nil {
		return nil, false, errors.New("set secretKeyRef or configMapKeyRef")
	}
	data, key, err := r.load(ctx, kind, ref.ObjectRef)
	if err != nil {
		return nil, false, err
	}
	value, found = data[ref.Key]
	if !found && !ref.Optional {
		return nil, false, progress.MissingInputf("%s %s has no key %q: add it, or correct the reference", kind, key.NamespacedName, ref.Key)
	}
	if found && kind == kindSecret {
		*r.secrets = append(*r.secrets, string(value))
	}
	return value, found, nil
}

// Text returns the value of a key as a Terraform string, which cannot hold
// arbitrary bytes.
func Text(key string, value []byte) (string, error) {
	if !utf8.Valid(value) {
		return "", errors.Errorf("key %q is not UTF-8 text: save it as UTF-8, or encode it in base64", key)
	}
	return string(value), nil
}
