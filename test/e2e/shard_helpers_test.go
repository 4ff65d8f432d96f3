package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/terraplane/provider-terraplane/internal/expect"
	"github.com/terraplane/provider-terraplane/internal/shard"
	"github.com/terraplane/provider-terraplane/test/harness"
)

const (
	blue shard.Name = "blue"

	// inBlue is the field of an object's metadata that puts it in that shard.
	inBlue = "labels: {" + shard.Label + ": " + string(blue) + "}"
)

// A shardEnv has two controllers: Provider, which has no --shard, and that of the shard blue.
type shardEnv struct {
	speculativeEnv
	kinds kindsEnv
	blue  *harness.Provider
}

func (e shardEnv) in(t *testing.T) shardEnv {
	env := e.For(t)
	return shardEnv{speculativeEnv{runsEnv{workspaceEnv{Env: env, t: t}}}, kindsEnv{Env: env, t: t}, e.blue}
}

// shardDeployment returns the manifest of a shard, made as the manual says.
func shardDeployment(t *testing.T, name shard.Name) *appsv1.Deployment {
	t.Helper()
	deployment := &appsv1.Deployment{}
	text := strings.ReplaceAll(readText(t, "../../cluster/shard/deployment.yaml"), "my-shard", string(name))
	expect.NoError(t, yaml.UnmarshalStrict([]byte(text), deployment))
	return deployment
}

// wantLikeTheFirst checks that a shard's pods differ from the first deployment's only as they must.
func (e shardEnv) wantLikeTheFirst(deployment *appsv1.Deployment) {
	e.t.Helper()
	manifests := clusterManifests(e.t, e.Env)
	first, receiver := &appsv1.Deployment{}, &corev1.Service{}
	documents := strings.Split(readText(e.t, "../../cluster/standalone/provider.yaml"), "\n---\n")
	e.check(yaml.UnmarshalStrict([]byte(documents[len(documents)-1]), first))
	e.check(yaml.UnmarshalStrict([]byte(readText(e.t, "../../cluster/receiver/service.yaml")), receiver))

	pod := deployment.Spec.Template.DeepCopy()
	pod.Spec.Containers[0].Args = nil
	expect.Equal(e.t, "the shard's pod", pod.Spec, first.Spec.Template.Spec)
	expect.Equal(e.t, "the shard's namespace", deployment.Namespace, first.Namespace)
	selects := func(selector *metav1.LabelSelector) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		e.check(err)
		return parsed.Matches(labels.Set(pod.Labels))
	}
	expect.Equal(e.t, "the PodMonitor selects the pod", selects(&manifests["PodMonitor"].(*monitoringv1.PodMonitor).Spec.Selector), true)
	expect.Equal(e.t, "the first deployment selects the pod", selects(first.Spec.Selector), false)
	expect.Equal(e.t, "another shard selects the pod", selects(shardDeployment(e.t, "other").Spec.Selector), false)
	expect.Equal(e.t, "the receiver selects the pod", selects(&metav1.LabelSelector{MatchLabels: receiver.Spec.Selector}), false)
}

// reconciles counts the times that a controller has reconciled an object.
func reconciles(p *harness.Provider, o harness.Object) (n int) {
	for line := range strings.Lines(p.Logs()) {
		if strings.Contains(line, `"Reconciling"`) && strings.Contains(line, `"managed/`+strings.ToLower(o.GetKind())+".") && strings.Contains(line, fmt.Sprintf(`"name":%q`, o.GetName())) {
			n++
		}
	}
	return n
}

// move gives an object to a shard, and waits until both controllers have noticed.
func (e shardEnv) move(o harness.Object, to shard.Name) {
	e.t.Helper()
	value := "null"
	if to != shard.Default {
		value = string(to)
	}
	inDefault, inBlue := reconciles(e.Provider, o), reconciles(e.blue, o)
	e.Patch(o, fmt.Sprintf("metadata: {labels: {%s: %s}}", shard.Label, value))
	e.Eventually("both shards to notice the move of "+o.String(), func() bool {
		return reconciles(e.Provider, o) > inDefault && reconciles(e.blue, o) > inBlue
	})
}

// createInBlue is kindsEnv.create for that shard.
func (e shardEnv) createInBlue(kind, name string, spec ...string) harness.Object {
	e.t.Helper()
	return e.Apply(kindManifest(kind, fmt.Sprintf("{name: %s, %s}", name, inBlue), spec...))
}

// changes lists what a controller has done to a generated resource, apart from reading it.
func (e shardEnv) changes(p *harness.Provider, o harness.Object) (all []string) {
	env := *e.Env
	env.Provider = p
	for _, op := range (kindsEnv{Env: &env, t: e.t}).operations(o) {
		if op.Operation != "observe" {
			all = append(all, op.Operation)
		}
	}
	return all
}

// unservedByTheManual runs the manual's command that lists the objects of unknown shards.
func (e shardEnv) unservedByTheManual() string {
	e.t.Helper()
	command := regexp.MustCompile(`kubectl get terraplane -A[^\x60]*`).FindString(readText(e.t, "../../docs/shards.md"))
	cmd := exec.CommandContext(e.t.Context(), "sh", "-c", strings.Replace(command, "team-a", string(blue), 1))
	cmd.Env = append(os.Environ(), "KUBECONFIG="+e.Kubeconfig(), "KUBECACHEDIR="+e.t.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil {
		e.t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}
