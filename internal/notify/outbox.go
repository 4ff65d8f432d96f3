package notify

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/message"
	"github.com/terraplane/provider-terraplane/internal/objectstatus"
)

// MaxOpen is how many objects with an open incident an Outbox remembers. It lets the
// Outbox fit in a Secret, whatever the objects' names.
const MaxOpen = 2000

// An Outbox is what one Notifier remembers. It is stored, and its methods leave their
// receiver as it was.
type Outbox struct {
	// Open has the objects that have an incident.
	Open map[types.UID]OpenObject `json:"open,omitempty"`

	// Pending are the messages that have not been delivered, oldest first.
	Pending []Message `json:"pending,omitempty"`

	// Full is true while an object is passed over because of MaxOpen.
	Full bool `json:"full,omitempty"`

	// TakenOver has the objects that have moved here, and that another shard's Outbox still
	// lists. See handover.go.
	TakenOver map[types.UID]bool `json:"takenOver,omitempty"`
}

// An OpenObject has at least one incident.
type OpenObject struct {
	Object    ObjectRef                           `json:"object"`
	Incidents map[v1alpha1.NotifierEvent]Incident `json:"incidents"`
}

// A Scan is the objects of a Notifier's namespace at one moment.
type Scan struct {
	At        time.Time
	Namespace string
	Objects   []Object

	// Listed are the kinds of which Objects has every object.
	Listed map[schema.GroupKind]bool
}

// An Object is a Workspace or a generated resource.
type Object struct {
	Ref ObjectRef

	// Selected is true if the Notifier's labelSelector matches. Status is read only then.
	Selected bool
	Status   objectstatus.Status
}

// After returns the Outbox with a message for each event that has begun or ended since
// the last scan.
func (o Outbox) After(scan Scan, spec v1alpha1.NotifierSpec) Outbox {
	rules := slices.DeleteFunc(slices.Clone(eventRules), func(r eventRule) bool {
		return len(spec.Events) > 0 && !slices.Contains(spec.Events, r.event)
	})
	next := Outbox{Open: map[types.UID]OpenObject{}}
	maps.Copy(next.Open, o.Open)

	messages := next.closeDeleted(scan, rules)
	var news []Message
	for _, object := range scan.Objects {
		news = append(news, next.observe(object, rules)...)
	}
	slices.SortStableFunc(news, byObject)
	messages = append(messages, news...)
	for i := range messages {
		m := &messages[i]
		m.ID, m.At, m.Namespace = newID(), scan.At.UTC().Truncate(time.Second), scan.Namespace
		m.Text = message.Truncate(m.Text, maxTextLength)
	}

	next.Pending = o.Pending
	if len(messages) > 0 {
		// The first message may have been received already, so it must stay as it is.
		first := min(1, len(o.Pending))
		next.Pending = slices.Concat(o.Pending[:first], next.summarize(slices.Concat(o.Pending[first:], messages), maxPending(spec.Type)))
	}
	return next
}

// Without returns the Outbox without the pending message that has an ID.
func (o Outbox) Without(id string) Outbox {
	o.Pending = slices.DeleteFunc(slices.Clone(o.Pending), func(m Message) bool { return m.ID == id })
	return o
}

// Equal reports whether two Outboxes hold the same. A message never changes under its ID.
func (o Outbox) Equal(other Outbox) bool {
	return o.Full == other.Full && maps.Equal(o.TakenOver, other.TakenOver) &&
		slices.EqualFunc(o.Pending, other.Pending, func(a, b Message) bool { return a.ID == b.ID }) &&
		maps.EqualFunc(o.Open, other.Open, func(a, b OpenObject) bool { return maps.Equal(a.Incidents, b.Incidents) })
}

func newID() string { return "msg_" + rand.Text() }

func byObject(a, b Message) int {
	return cmp.Or(cmp.Compare(a.Object.Kind, b.Object.Kind), cmp.Compare(a.Object.Name, b.Object.Name))
}

// closeDeleted ends the incidents of objects that are gone, and returns their messages.
func (o *Outbox) closeDeleted(scan Scan, rules []eventRule) []Message {
	var messages []Message
	for uid, open := range o.Missing(scan) {
		delete(o.Open, uid)
		for _, rule := range rules {
			if incident, ok := open.Incidents[rule.event]; ok {
				messages = append(messages, Message{Event: rule.event, Resolved: true, Object: open.Object, Reason: reasonDeleted, PlanID: incident.PlanID})
			}
		}
	}
	slices.SortStableFunc(messages, byObject)
	return messages
}

// observe brings one object's incidents up to date, and returns their messages. Incidents
// that the Notifier no longer asks for are forgotten without a message.
func (o *Outbox) observe(object Object, rules []eventRule) []Message {
	earlier := o.Open[object.Ref.UID].Incidents
	delete(o.Open, object.Ref.UID)
	if !object.Selected {
		return nil
	}
	var messages []Message
	incidents := map[v1alpha1.NotifierEvent]Incident{}
	for _, rule := range rules {
		announced, open := earlier[rule.event]
		if open {
			incidents[rule.event] = announced
		}
		incident, m, holds := rule.holds(object.Status)
		switch {
		case holds && open && incident.repeats(announced), !holds && !open:
			continue
		case holds:
			incidents[rule.event] = incident
		default:
			var ended bool
			if m, ended = rule.ended(object.Status, announced); !ended {
				continue
			}
			m.Resolved = true
			delete(incidents, rule.event)
		}
		m.Event, m.Object = rule.event, object.Ref
		messages = append(messages, m)
	}
	if len(incidents) == 0 {
		return messages
	}
	if len(o.Open) >= MaxOpen {
		o.Full = true
		return nil // What is not remembered would be announced again at every scan.
	}
	o.Open[object.Ref.UID] = OpenObject{Object: object.Ref, Incidents: incidents}
	return messages
}
