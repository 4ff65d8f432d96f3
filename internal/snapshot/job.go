package snapshot

import (
	"cmp"
	"encoding/json"
)

// ExecutionJob is the Execution of a snapshot that has Job.
const ExecutionJob = "Job"

// Job describes the Kubernetes Jobs that do a Workspace's work. A change to it
// starts no run.
type Job struct {
	// Home is in the Workspace's namespace. Fallback serves while that is being
	// deleted; its namespace is empty for the provider's.
	Home     Placement `json:"home"`
	Fallback Placement `json:"fallback"`
}

// A Placement says where a pod runs, and how.
type Placement struct {
	Namespace      string          `json:"namespace,omitempty"`
	ServiceAccount string          `json:"serviceAccount,omitempty"`
	PodTemplate    json.RawMessage `json:"podTemplate,omitempty"`
}

// WithJob returns s for the Jobs that live describes, if it asks for Jobs. So a pod
// that cannot start is put right by correcting the ProviderConfig, and a module
// that was moved out of the provider never runs there again.
func (s *Snapshot) WithJob(live *Snapshot) *Snapshot {
	if s == nil || s.Execution == ExecutionHCP || live.Execution != ExecutionJob {
		return s
	}
	out := *s
	out.Execution, out.Job = ExecutionJob, cmp.Or(live.Job, s.Job)
	return &out
}
