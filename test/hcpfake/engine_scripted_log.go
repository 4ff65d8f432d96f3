package hcpfake

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"time"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/pkg/errors"
)

// A scriptedLog writes what Terraform would, as text or as JSON lines.
type scriptedLog struct {
	w          io.Writer
	structured bool
}

func (l scriptedLog) line(kind, message string, fields attributes) {
	if !l.structured {
		_, _ = fmt.Fprintln(l.w, message)
		return
	}
	entry := attributes{"@level": "info", "@message": message, "@module": "terraform.ui", "@timestamp": timestamp(time.Now()), "type": kind}
	maps.Copy(entry, fields)
	_ = json.NewEncoder(l.w).Encode(entry) // Strings and numbers always encode.
}

func (l scriptedLog) fail(command, summary string) error {
	l.line("diagnostic", "Error: "+summary, attributes{"@level": "error", "diagnostic": attributes{"severity": "error", "summary": summary, "detail": ""}})
	return failed(command, errors.New("exit status 1"))
}

func (l scriptedLog) summary(operation, format string, n counts) {
	l.line("change_summary", fmt.Sprintf(format, n.add, n.change, n.destroy), attributes{
		"changes": attributes{"add": n.add, "change": n.change, "remove": n.destroy, "import": 0, "operation": operation},
	})
}

func (l scriptedLog) plan(plan *tfjson.Plan, n counts) {
	for _, c := range plan.ResourceDrift {
		l.change("resource_drift", c, "update", ": Drift detected (update)", " has changed")
	}
	for _, c := range plan.ResourceChanges {
		action := string(c.Change.Actions[0])
		if c.Change.Actions.Replace() {
			action = "replace"
		}
		plain := map[string]string{"create": " will be created", "update": " will be updated in-place", "delete": " will be destroyed", "replace": " will be replaced, as requested"}
		l.change("planned_change", c, action, ": Plan to "+action, plain[action])
	}
	if !l.structured && len(plan.ResourceChanges)+len(plan.OutputChanges) == 0 {
		l.line("", "No changes. Your infrastructure matches the configuration.", nil)
		return
	}
	l.summary("plan", "Plan: %d to add, %d to change, %d to destroy.", n)
}

func (l scriptedLog) change(kind string, c *tfjson.ResourceChange, action, structured, plain string) {
	message := "  # " + c.Address + plain
	if l.structured {
		message = c.Address + structured
	}
	l.line(kind, message, attributes{"change": hook(c, action)})
}

// applied logs that c was made, and counts it in n.
func (l scriptedLog) applied(c *tfjson.ResourceChange, n *counts) {
	for _, action := range c.Change.Actions {
		noun, count := "Modifications", &n.change
		switch action {
		case tfjson.ActionCreate:
			noun, count = "Creation", &n.add
		case tfjson.ActionDelete:
			noun, count = "Destruction", &n.destroy
		}
		*count++
		l.line("apply_complete", c.Address+": "+noun+" complete after 0s", attributes{"hook": hook(c, string(action))})
	}
}

func hook(c *tfjson.ResourceChange, action string) attributes {
	return attributes{"action": action, "resource": attributes{
		"addr": c.Address, "module": "", "resource": c.Address, "resource_type": c.Type, "resource_name": c.Name,
	}}
}
