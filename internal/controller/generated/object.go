package generated

import (
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/terraplane/provider-terraplane/internal/controller/lifecycle"
	"github.com/terraplane/provider-terraplane/internal/resource/fields"
)

// An object is a managed resource of any generated kind. A shipped kind's Go
// type is not used here: it cannot tell [] from nothing, and it rounds large
// numbers.
type object struct{ unstructured.Unstructured }

func newObject(gvk schema.GroupVersionKind) *object {
	o := &object{}
	o.SetGroupVersionKind(gvk)
	return o
}

func newList(gvk schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(lifecycle.ListKind(gvk))
	return list
}

// DeepCopyObject keeps the type, which the embedded method would not.
func (o *object) DeepCopyObject() runtime.Object { return &object{*o.DeepCopy()} }

// GetUnstructured returns the object in the type that the informer holds.
func (o *object) GetUnstructured() *unstructured.Unstructured { return &o.Unstructured }

// at returns the map at a path, without copying it, or nil.
func (o *object) at(path ...string) fields.Object {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	found, _ := value.(fields.Object)
	return found
}

// status returns the status, and makes it if there is none.
func (o *object) status() fields.Object {
	if o.at("status") == nil {
		o.Object["status"] = fields.Object{}
	}
	return o.at("status")
}

func text(in fields.Object, name string) string {
	value, _ := in[name].(string)
	return value
}

// decode fills a Go type from a part of an object that the API server has
// checked against that type's schema.
func decode[T any](from any) T {
	var out T
	if in, ok := from.(fields.Object); ok {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(in, &out)
	}
	return out
}

func decodeList[T any](from any) []T {
	list, _ := from.([]any)
	out := make([]T, len(list))
	for i, element := range list {
		out[i] = decode[T](element)
	}
	return out
}

func (o *object) conditions() []any {
	list, _ := o.at("status")["conditions"].([]any)
	return list
}

func isCondition(t xpv2.ConditionType) func(any) bool {
	return func(element any) bool {
		c, _ := element.(fields.Object)
		return text(c, "type") == string(t)
	}
}

// GetCondition returns a condition, whose status is Unknown if it is not set.
func (o *object) GetCondition(t xpv2.ConditionType) xpv2.Condition {
	i := slices.IndexFunc(o.conditions(), isCondition(t))
	if i < 0 {
		return xpv2.Condition{Type: t, Status: corev1.ConditionUnknown}
	}
	c, _ := o.conditions()[i].(fields.Object)
	generation, _ := c["observedGeneration"].(int64)
	since, _ := time.Parse(time.RFC3339, text(c, "lastTransitionTime"))
	return xpv2.Condition{
		Type: t, Status: corev1.ConditionStatus(text(c, "status")), Reason: xpv2.ConditionReason(text(c, "reason")),
		Message: text(c, "message"), ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(since),
	}
}

// SetConditions sets each condition, unless an equal one is set.
func (o *object) SetConditions(conditions ...xpv2.Condition) {
	for _, c := range conditions {
		i := slices.IndexFunc(o.conditions(), isCondition(c.Type))
		if i >= 0 && o.GetCondition(c.Type).Equal(c) {
			continue
		}
		encoded, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&c) // It holds only text and numbers.
		if i >= 0 {
			o.conditions()[i] = encoded
		} else {
			o.status()["conditions"] = append(o.conditions(), encoded)
		}
	}
}

// setOrRemoveProblem sets a False condition with the message, or removes the condition
// if the message is empty.
func (o *object) setOrRemoveProblem(t xpv2.ConditionType, reason xpv2.ConditionReason, message string) {
	if message == "" {
		o.removeCondition(t)
		return
	}
	o.SetConditions(xpv2.Condition{Type: t, Status: corev1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.Now()})
}

func (o *object) removeCondition(t xpv2.ConditionType) {
	if slices.ContainsFunc(o.conditions(), isCondition(t)) {
		o.status()["conditions"] = slices.DeleteFunc(o.conditions(), isCondition(t))
	}
}

// GetManagementPolicies returns spec.managementPolicies.
func (o *object) GetManagementPolicies() xpv2.ManagementPolicies {
	var policies xpv2.ManagementPolicies
	list, _ := o.at("spec")["managementPolicies"].([]any)
	for _, element := range list {
		action, _ := element.(string)
		policies = append(policies, xpv2.ManagementAction(action))
	}
	return policies
}

// SetManagementPolicies sets spec.managementPolicies.
func (o *object) SetManagementPolicies(policies xpv2.ManagementPolicies) {
	list := make([]any, len(policies))
	for i, action := range policies {
		list[i] = string(action)
	}
	o.at("spec")["managementPolicies"] = list
}

// GetProviderConfigReference returns spec.providerConfigRef.
func (o *object) GetProviderConfigReference() *xpv2.ProviderConfigReference {
	ref := o.at("spec", "providerConfigRef")
	if ref == nil {
		return nil
	}
	return &xpv2.ProviderConfigReference{Kind: text(ref, "kind"), Name: text(ref, "name")}
}

// SetProviderConfigReference sets spec.providerConfigRef.
func (o *object) SetProviderConfigReference(ref *xpv2.ProviderConfigReference) {
	delete(o.at("spec"), "providerConfigRef")
	if ref != nil {
		o.at("spec")["providerConfigRef"] = fields.Object{"kind": ref.Kind, "name": ref.Name}
	}
}

// GetWriteConnectionSecretToReference returns spec.writeConnectionSecretToRef.
func (o *object) GetWriteConnectionSecretToReference() *xpv2.LocalSecretReference {
	ref := o.at("spec", "writeConnectionSecretToRef")
	if ref == nil {
		return nil
	}
	return &xpv2.LocalSecretReference{Name: text(ref, "name")}
}

// SetWriteConnectionSecretToReference sets spec.writeConnectionSecretToRef.
func (o *object) SetWriteConnectionSecretToReference(ref *xpv2.LocalSecretReference) {
	delete(o.at("spec"), "writeConnectionSecretToRef")
	if ref != nil {
		o.at("spec")["writeConnectionSecretToRef"] = fields.Object{"name": ref.Name}
	}
}

// GetLastHandledReconcileAt returns the last reconcile request that was seen.
func (o *object) GetLastHandledReconcileAt() string {
	return text(o.at("status"), "lastHandledReconcileAt")
}

// SetLastHandledReconcileAt records that a reconcile request was seen.
func (o *object) SetLastHandledReconcileAt(token string) {
	o.status()["lastHandledReconcileAt"] = token
}

// GetObservedGeneration returns the generation that status describes.
func (o *object) GetObservedGeneration() int64 {
	generation, _ := o.at("status")["observedGeneration"].(int64)
	return generation
}

// SetObservedGeneration records the generation that status describes.
func (o *object) SetObservedGeneration(generation int64) {
	o.status()["observedGeneration"] = generation
}

func (o *object) connectionKeys() map[string]string {
	keys, _, _ := unstructured.NestedStringMap(o.Object, "spec", "connectionKeys")
	return keys
}

// An objectList is how Crossplane's metrics read the objects of a kind.
type objectList struct{ unstructured.UnstructuredList }

// GetItems returns the objects, which share their fields with the list.
func (l *objectList) GetItems() []resource.Managed {
	items := make([]resource.Managed, len(l.Items))
	for i := range l.Items {
		items[i] = &object{l.Items[i]}
	}
	return items
}
