package hcpfake

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
)

type output struct {
	node
	stateOutput
	name string
}

// process extracts the outputs, some time after the state was saved.
func (v *stateVersion) process() {
	ws := v.ws
	if !ws.script.pause(ws.s.ctx, outputsGate) || !ws.exists() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(v.file.Outputs)) {
		o := &output{ws.child("state-version-outputs", "wsout"), v.file.Outputs[name], name}
		v.outputs = append(v.outputs, o)
		ws.s.register(o)
	}
	v.processed = true
}

func (o *output) render(c *call) (attributes, relationships) {
	attrs := attributes{"name": o.name, "sensitive": o.Sensitive, "type": o.simpleType(), "detailed-type": o.Type, "value": o.Value}
	if o.Sensitive && c.route != ReadOutput {
		attrs["value"] = nil
	}
	return attrs, nil
}

// summary is the output as its workspace includes it.
func (o *output) summary() *record {
	attrs := attributes{"name": o.name, "sensitive": o.Sensitive, "output-type": o.simpleType(), "value": o.Value}
	if o.Sensitive {
		attrs["value"] = nil
	}
	return &record{node{kind: "workspace-outputs", id: o.id}, attrs}
}

func (o *output) simpleType() string {
	for prefix, name := range map[string]string{`"`: "string", "[": "array", "{": "object", "t": "boolean", "f": "boolean", "n": "null"} {
		if bytes.HasPrefix(o.Value, []byte(prefix)) {
			return name
		}
	}
	return "number"
}

func readOutput(c *call, o *output) reply {
	if o.Sensitive && !c.token.may(Plan) {
		return notFound
	}
	return c.show(o)
}

func listCurrentOutputs(c *call, ws *workspace) reply {
	switch v := ws.currentState(); {
	case v == nil:
		return notFound
	case !v.processed:
		return refuse(http.StatusServiceUnavailable, "service unavailable", "The state version's outputs are being processed. Retry the request.")
	default:
		return list(c, v.outputs)
	}
}
