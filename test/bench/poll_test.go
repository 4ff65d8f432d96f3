package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/terraplane/provider-terraplane/test/harness"
)

// polledObjects is how many objects a benchmark of polls has.
const polledObjects = 48

func applyPet(e *harness.Env, name string) harness.Object {
	return e.Applyf("{apiVersion: %s, kind: Pet, metadata: {name: %s}, spec: {forProvider: {}}}", randomAPI, name)
}

// applyRole applies a Role that reads its password and its configuration from a Secret.
// It needs PostgresConfig("db").
func applyRole(e *harness.Env, name string) harness.Object {
	return e.Applyf(`
apiVersion: postgresql.terraplane.crossplane.io/v1alpha1
kind: Role
metadata: {name: %s}
spec:
  providerConfigRef: {kind: ProviderConfig, name: db}
  forProvider: {name: %s, login: true, passwordSecretRef: {name: db, key: password}}
`, name, e.SQLName(name))
}

// BenchmarkGeneratedPoll measures the cost of one idle poll. The baseline is the CLI driver.
func BenchmarkGeneratedPoll(b *testing.B) {
	for _, driver := range []string{"plugin", "cli"} {
		b.Run("pet-"+driver, func(b *testing.B) {
			measurePolls(b, newEnv(b, harness.WithArgs("--driver="+driver)), "poll-pet-"+driver, applyPet)
		})
		b.Run("role-"+driver, func(b *testing.B) {
			e := newEnv(b, harness.WithArgs("--driver="+driver))
			e.PostgresConfig("db")
			measurePolls(b, e, "poll-role-"+driver, applyRole)
		})
	}
}

// BenchmarkAWSPoll measures the cost of one idle poll of a VPC. The baseline is the share
// of the AWS plugin.
func BenchmarkAWSPoll(b *testing.B) {
	e, _ := newAWSEnv(b)
	installAWS(e, "aws_vpc")
	measurePolls(b, e, "aws-poll", func(e *harness.Env, name string) harness.Object {
		o := vpc(e, name, vpcRange)
		must(b, e.Client.Create(b.Context(), o.Unstructured))
		return o
	})
}

// measurePolls divides what the controller and its processes use by the number of polls.
func measurePolls(b *testing.B, e *harness.Env, prefix string, apply func(*harness.Env, string) harness.Object) {
	b.Helper()
	var all []harness.Object
	for i := range polledObjects {
		all = append(all, apply(e, fmt.Sprint("polled-", i)))
	}
	for _, o := range all {
		e.WaitReady(o)
	}
	created := e.Provider.Samples().Sum(operations)
	for _, o := range all {
		e.Annotate(o, "crossplane.io/poll-interval", "3s")
	}
	// Measure between two moments of steady polling, so that as many polls are under way
	// at the start as at the end. An object's first poll after an edit reads it.
	waitMetric(e, operations, created+3*polledObjects)
	before, cpu, own := e.Provider.Samples(), cpuSeconds(b, e), statOf(e.Provider.PID()).own
	time.Sleep(15 * time.Second)
	cpu, own = cpuSeconds(b, e)-cpu, statOf(e.Provider.PID()).own-own
	after := e.Provider.Samples()
	grown := func(series string) float64 { return after.Sum(series) - before.Sum(series) }
	polls := grown(operations)
	if polls < polledObjects || grown(failures)+grown(applies) > 0 {
		b.Fatalf("of %v polls, %v failed and %v applied", polls, grown(failures), grown(applies))
	}
	report(b, prefix+"-cpu-ms", 1000*cpu/polls)
	report(b, prefix+"-own-cpu-ms", 1000*own/polls)
	report(b, prefix+"-plugin-cpu-ms", 1000*(cpu-own)/polls)
	report(b, prefix+"-polls", polls)
	report(b, prefix+"-requests", grown(allRequests))
}
