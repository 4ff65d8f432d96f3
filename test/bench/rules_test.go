package bench

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/terraplane/provider-terraplane/apis/v1alpha1"
	"github.com/terraplane/provider-terraplane/internal/policy"
	"github.com/terraplane/provider-terraplane/internal/policy/gate"
	"github.com/terraplane/provider-terraplane/internal/terraform/planjson"
)

type jsonObject = map[string]any

// unknownLists are the computed attributes that the example rules read as lists.
var unknownLists = []string{"ingress", "grant"}

// BenchmarkPolicyRules evaluates ten rules on a large plan, from its bytes. Every rule passes,
// so none ends its loop early. The baseline is decoding the same bytes with encoding/json.
func BenchmarkPolicyRules(b *testing.B) {
	const resources = 1000
	raw := largeAWSPlan(b, resources)
	set := policy.Match(examplePolicies(b), "prod-eu", nil)
	ws := &v1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "prod-eu", Name: "large"}}

	var plan []byte
	var evaluation gate.Evaluation
	redact := medianMilliseconds(func() {
		var err error
		plan, err = planjson.Redact(raw, nil)
		must(b, err)
	})
	evaluate := medianMilliseconds(func() { evaluation = set.Evaluate(b.Context(), ws, plan) })
	decode := medianMilliseconds(func() { must(b, json.Unmarshal(plan, &jsonObject{})) })
	for _, check := range evaluation.Checks {
		if !check.Passed {
			b.Fatalf("a rule did not pass: %+v", check)
		}
	}
	report(b, "policy-rules", float64(len(evaluation.Checks)))
	report(b, "policy-resources", resources)
	report(b, "policy-plan-MiB", float64(len(plan))/(1<<20))
	report(b, "policy-evaluate-ms", evaluate)
	report(b, "policy-redact-ms", redact)
	report(b, "policy-decode-ms", decode)
}

func medianMilliseconds(work func()) float64 {
	times := make([]float64, 11)
	for i := range times {
		runtime.GC()
		start := time.Now()
		work()
		times[i] = time.Since(start).Seconds() * 1000
	}
	return median(times)
}

// examplePolicies returns the example Policies, which have ten rules.
func examplePolicies(b *testing.B) []*policy.Policy {
	b.Helper()
	var policies []*policy.Policy
	files, err := filepath.Glob("../../examples/policies/*.yaml")
	must(b, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(b, err)
		example := &v1alpha1.Policy{}
		must(b, yaml.UnmarshalStrict(text, example))
		policies = append(policies, policy.Compile(example))
	}
	return policies
}

// largeAWSPlan repeats the resources named good of a plan from the real AWS provider. Half
// are created. The others are updated, and so have a before and a place in the prior state.
func largeAWSPlan(b *testing.B, count int) []byte {
	b.Helper()
	text, err := os.ReadFile("../../internal/cli/policytest/testdata/aws/plan.json")
	must(b, err)
	var plan jsonObject
	must(b, json.Unmarshal(text, &plan))
	good := slices.DeleteFunc(plan["resource_changes"].([]any), func(c any) bool { return !strings.HasPrefix(c.(jsonObject)["name"].(string), "good") })

	var changes, planned, prior []jsonObject
	for i := range count {
		resource := maps.Clone(good[i%len(good)].(jsonObject))
		resource["address"], resource["index"] = fmt.Sprintf("%s[%d]", resource["address"], i), i
		change := maps.Clone(resource["change"].(jsonObject))
		delete(resource, "change")
		inState := func(values any) jsonObject {
			entry := maps.Clone(resource)
			entry["schema_version"], entry["values"], entry["sensitive_values"] = 0, values, change["after_sensitive"]
			return entry
		}
		if i >= count/2 {
			before := maps.Clone(change["after"].(jsonObject))
			for name, unknown := range change["after_unknown"].(jsonObject) {
				if unknown == true && !slices.Contains(unknownLists, name) {
					before[name] = fmt.Sprintf("%s-%012d", name, i)
				} else if unknown == true {
					before[name] = []any{}
				}
			}
			change["actions"], change["after_unknown"], change["before_sensitive"] = []string{"update"}, jsonObject{}, change["after_sensitive"]
			change["before"], change["after"] = before, before
			prior = append(prior, inState(before))
		}
		planned = append(planned, inState(change["after"]))
		resource["change"] = change
		changes = append(changes, resource)
	}
	plan["resource_changes"] = changes
	plan["planned_values"] = jsonObject{"root_module": jsonObject{"resources": planned}}
	plan["prior_state"] = jsonObject{"format_version": "1.0", "values": jsonObject{"root_module": jsonObject{"resources": prior}}}
	text, err = json.Marshal(plan)
	must(b, err)
	return text
}
