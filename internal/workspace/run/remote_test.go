package run

import (
	"testing"
	"time"
)

func newAppliedRemoteSimulator(t *testing.T) *simulator {
	sim := newSimulator(t, 0, "remote", map[string]int{})
	sim.spec.Approval, sim.spec.ApproveDestroy, sim.spec.Drift, sim.spec.Attempts = Auto, false, Correct, 0
	sim.spec.Poll = 1000 * time.Hour
	sim.runUntilIdle(noFaults)
	sim.now = sim.now.Add(2 * sim.spec.DriftInterval)
	return sim
}

// step decides, and ends the work with an outcome. It returns the run that the work was for.
func (sim *simulator) step(l *Ledger, o Outcome) Run {
	decision := Next(sim.spec, *l, Observed{Now: sim.now})
	sim.require(decision.Work.Action == DoPlan, "the work is %v", decision.Work)
	r := *decision.Ledger.Find(decision.Work.ID)
	*l = decision.Ledger.Begin(decision.Work, sim.spec, "", sim.now).After(decision.Work, o, sim.spec, sim.now)
	return r
}

var foundDrift = Outcome{Plan: PlanResult{HasChanges: true, PlanOnly: true}}

func TestACorrectionThatCannotBePlannedBacksOff(t *testing.T) {
	sim := newAppliedRemoteSimulator(t)
	l := sim.load()
	for _, want := range []time.Duration{10 * time.Second, 20 * time.Second, 40 * time.Second} {
		check, correction := sim.step(&l, foundDrift), sim.step(&l, Outcome{Failure: &Failure{Message: "it broke"}})
		sim.require(check.Type == Check && correction.Type == Apply && correction.Trigger == ByDrift, "%+v follows %+v", correction, check)
		pause := Next(sim.spec, l, Observed{Now: sim.now}).WakeAt.Sub(sim.now)
		sim.require(pause == want, "the pause is %s, want %s", pause, want)
		sim.now = sim.now.Add(pause)
	}
}

func TestARequestTakesThePlaceOfACorrectionThatIsStillBeingPlanned(t *testing.T) {
	sim := newAppliedRemoteSimulator(t)
	l := sim.load()
	sim.step(&l, foundDrift)
	sim.step(&l, Outcome{Pending: &Pending{RequeueAfter: time.Minute, ForPerson: true}})
	sim.spec.Requests = []Request{{Token: "look", Type: Plan}}
	sim.require(Next(sim.spec, l, Observed{Now: sim.now}).Ledger.Attempt.Stop == "", "a plan, which corrects nothing, stops the correction")
	sim.spec.Requests = []Request{{Token: "now", Type: Apply}}
	sim.require(Next(sim.spec, l, Observed{Now: sim.now}).Ledger.Attempt.Stop == StopObsolete, "the correction goes on")
	sim.step(&l, Outcome{Failure: &Failure{Stop: StopObsolete}})
	sim.require(l.Run.Message == messageRequested && sim.step(&l, Outcome{}).Token == "now", "the history is %+v", l.History)
}
