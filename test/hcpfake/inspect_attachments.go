package hcpfake

import (
	"fmt"
	"slices"
)

// Attachments returns one sorted line for each thing that is attached to the workspace, such as
// "team ops: write".
func (w *Workspace) Attachments() (lines []string) {
	w.s.mu.Lock()
	defer w.s.mu.Unlock()
	ws := w.live()
	if ws == nil {
		return nil
	}
	if ws.sshKey != nil {
		lines = append(lines, "SSH key "+ws.sshKey.name)
	}
	for _, set := range where(ws.variableSets(), func(v *variableSet) bool { return !v.Global }) {
		lines = append(lines, "variable set "+set.Name)
	}
	for _, a := range ws.teamAccess {
		line := "team " + a.team.name + ": " + a.access
		if a.access == "custom" {
			line += fmt.Sprint(" ", a.teamPermissions)
		}
		lines = append(lines, line)
	}
	for _, t := range ws.tasks {
		lines = append(lines, fmt.Sprintf("task %s: %s %v", t.task.name, t.Level, t.Stages))
	}
	for _, t := range ws.inboundTriggers() {
		lines = append(lines, "trigger "+t.source.settings.Name)
	}
	for _, consumer := range where(ws.stateConsumers, (*workspace).exists) {
		lines = append(lines, "consumer "+consumer.settings.Name)
	}
	for _, n := range ws.notifications {
		lines = append(lines, n.Type+" notification "+n.Name)
	}
	slices.Sort(lines)
	return lines
}
