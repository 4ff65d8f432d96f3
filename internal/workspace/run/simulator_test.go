package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/terraplane/provider-terraplane/internal/workspace/snapshot"
)

// A simulator runs one Workspace with a simulated user, controller, store and executor.
// Each method is one step, and the controller may crash between any two.
type simulator struct {
	t     failer
	rng   *rand.Rand
	now   time.Time
	trace []func() string

	// spec is what the user has asked for, and runNew the two run-new annotations. While
	// missing is true the inputs cannot be read, and while invalid is true the requests
	// are invalid.
	spec             Desired
	runNew           [2]*Request
	missing, invalid bool

	names int // How many unique names have been made.

	// If encoded is not nil, each stored ledger is encoded and decoded. That is slow, so
	// only some seeds do it.
	ledger  Ledger
	encoded []byte

	operation *operation
	wakeAt    time.Time

	// If detached is true, all work is DetachedWork. watched is the work that the
	// executor is watching.
	detached bool
	watched  *DetachedWork

	// actual is the inputs that the infrastructure matches, or empty if there is none.
	actual string

	// secret is the Secret that the credential comes from, and stored the record's
	// snapshots.
	secret string
	stored Snapshots

	// policies change at random if governed is true. storedJSON has the JSON plans, by run ID.
	governed   bool
	policies   simulatedPolicies
	storedJSON map[string]string
	defect     defect

	model
}

// A failer is a *testing.T, unless the simulator itself is being tested.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// An operation is work in the pool, with the inputs of the reconcile that submitted it.
type operation struct {
	work    Work
	desired Desired
	rule    simulatedRule
	live    *snapshot.Snapshot
	from    *snapshot.Snapshot // What the work is done from, once it has begun.
	running bool
	stop    Stop
}

func newSimulator(t failer, seed uint64, mode string, coverage map[string]int) *simulator {
	sim := &simulator{t: t, rng: rand.New(rand.NewPCG(seed, 4)), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), model: newModel(coverage)}
	sim.detached, sim.governed, sim.storedJSON = mode == "detached", seed%2 == 1, map[string]string{}
	sim.spec = Desired{
		Inputs: "a", MayCreate: true, MayUpdate: true, Remote: mode == "remote",
		DriftInterval: 10 * time.Minute, BackoffMin: 10 * time.Second, BackoffMax: time.Minute, Poll: 5 * time.Minute, Timeout: time.Hour,
	}
	sim.rotate("first")
	sim.changePolicy()
	if sim.ledger = (Ledger{Salt: fmt.Sprint(seed)}); seed%10 == 9 {
		sim.encoded = sim.encode(sim.ledger)
	}
	sim.log("seed %d, %s", seed, mode)
	return sim
}

func pick[T any](sim *simulator, choices ...T) T { return choices[sim.rng.IntN(len(choices))] }

func (sim *simulator) oneIn(n int) bool { return sim.rng.IntN(n) == 0 }

func (sim *simulator) name(prefix string) string {
	sim.names++
	return fmt.Sprint(prefix, sim.names)
}

func (sim *simulator) log(format string, args ...any) {
	sim.trace = append(sim.trace, func() string { return fmt.Sprintf(format, args...) })
}

func (sim *simulator) require(ok bool, format string, args ...any) {
	if !ok {
		sim.t.Helper()
		var last []string
		for _, line := range sim.trace[max(1, len(sim.trace)-30):] {
			last = append(last, line())
		}
		sim.t.Fatalf("%s\n%s\n...\n%s\nspec: %+v\nledger: %s", fmt.Sprintf(format, args...),
			sim.trace[0](), strings.Join(last, "\n"), sim.desired(), sim.encode(sim.ledger))
	}
}

func (sim *simulator) encode(l Ledger) []byte {
	data, err := json.Marshal(l)
	sim.require(err == nil, "cannot encode the ledger: %v", err)
	return data
}

func (sim *simulator) load() Ledger { return sim.ledger }

// commit stores the ledger after, and checks that computing it did not modify before.
func (sim *simulator) commit(before, after Ledger, d Desired) {
	sim.require(sim.encoded == nil || string(sim.encode(before)) == string(sim.encoded), "a ledger was changed in place")
	if reflect.DeepEqual(before, after) {
		return
	}
	if sim.ledger = after; sim.encoded != nil {
		sim.ledger, sim.encoded = Ledger{}, sim.encode(after)
		sim.require(json.Unmarshal(sim.encoded, &sim.ledger) == nil && reflect.DeepEqual(sim.ledger, after), "the ledger does not survive JSON: %+v", after)
	}
	sim.checkLedger(after, d)
}

func (sim *simulator) desired() Desired {
	d := sim.spec
	sim.readPolicies(&d)
	if sim.missing {
		d.Inputs, d.Credentials = "", ""
	}
	if sim.missing && sim.stored.Applied == nil { // A push and a destroy need a module.
		d.Push, d.Waiting = "", d.Waiting || d.Deleting
	}
	if d.WasApplied = sim.stored.Applied != nil; sim.missing && sim.invalid {
		d.InputError = "a Secret is missing"
	}
	for _, r := range sim.runNew {
		if r == nil {
			continue
		}
		d.Triggered = d.Triggered || r.Token == ""
		if !sim.invalid && (r.Type != Refresh || !d.Deleting) {
			d.Requests = append(d.Requests, *r)
		}
	}
	return d
}

// reconcile calls Next, and stores and submits its decision. If faulty is true, the
// write of the ledger or the reset of run-new may be lost.
func (sim *simulator) reconcile(faulty bool) {
	l, d := sim.load(), sim.desired()
	o := Observed{Now: sim.now, Working: sim.operation != nil && sim.operation.running, Watched: sim.watched}
	decision := Next(d, l, o)
	sim.log("reconcile: inputs %q, work %v, stop %q", d.Inputs, decision.Work, string(decision.Stop))
	again := Next(d, decision.Ledger, o)
	sim.require(reflect.DeepEqual(decision, again), "Next is not idempotent:\n%+v\n%+v", decision, again)
	sim.require(decision.WakeAt.IsZero() || decision.WakeAt.After(sim.now), "the wake-up is not in the future")
	switch {
	case o.Working:
		sim.require(decision.Work == Work{} && reflect.DeepEqual(decision.Ledger, l), "Next acts beside running work")
		sim.checkStop(decision.Stop, d)
		if sim.operation.stop == "" {
			sim.operation.stop = decision.Stop
		}
	case faulty && sim.oneIn(8):
		sim.log("  the ledger's write is lost")
		sim.operation = nil
		return
	default:
		sim.checkDecision(l, decision, d)
		sim.checkWithdrawal(decision.Ledger)
		sim.storeFinished(decision.Ledger)
		sim.commit(l, decision.Ledger, d)
		sim.operation, sim.wakeAt = nil, decision.WakeAt
		if decision.Work != (Work{}) {
			sim.operation = &operation{work: decision.Work, desired: d, live: sim.live(d)}
			if d.Policies.Rules != "" {
				sim.operation.rule = sim.policies.rule
			}
		}
	}
	if d.Triggered && d.NeedsTriggerReset(decision.Ledger) && (!faulty || sim.oneIn(3)) {
		sim.log("  run-new is reset")
		sim.require(sim.runsOf[""] == 1, `a "true" is reset after %d runs`, sim.runsOf[""])
		sim.runNew[0], sim.spec.TriggerResetFor = nil, decision.Ledger.PendingTriggerReset
	}
}

// begin starts the queued operation, and stores its intent.
func (sim *simulator) begin() {
	op := sim.operation
	if op == nil || op.running {
		return
	}
	sim.log("begin %v", op.work)
	l := sim.load()
	if op.work.Action == DoEvaluate {
		sim.evaluateAgain(op, l)
		return
	}
	if !sim.admit(op, l) {
		sim.operation = nil
		return
	}
	if op.work.Action == DoUnlock && l.Detached == nil {
		sim.require(op.work.ID != "" && op.work.ID == op.desired.Unlock, "a lock is broken unasked")
	}
	sim.stored.Live = op.live
	op.from = sim.stored.For(op.work, l, op.desired)
	if l.Attempt == nil && l.Detached == nil {
		sim.checkEditBegins(op, l)
		sim.checkBegin(op.work, l, op.desired)
		sim.checkSnapshot(op, l)
		if r := l.Find(op.work.ID); op.work.Action == DoApply && r.Type != Refresh {
			sim.actual = "half applied"
		}
	}
	op.running = true
	begun := l.Begin(op.work, op.desired, "revision", sim.now)
	if op.work.Action == DoApply && l.Attempt == nil && !sim.confirmed[op.work.ID] {
		sim.checkConsent(begun.Run)
	}
	if sim.detached {
		sim.require(l.Detached == nil || l.Detached.Work == op.work, "%v begins beside detached work", op.work)
		begun, sim.watched = begun.Detach(op.work, sim.now), nil
	}
	sim.storeBegun(op, begun)
	sim.commit(l, begun, op.desired)
}

// A faultLevel says what may go wrong with work.
type faultLevel int

const (
	noFaults   faultLevel = iota
	workFaults            // The work may fail or take several steps.
	allFaults             // The controller may also shut down during the work.
)

// finish ends the step of the running operation, and stores its result.
func (sim *simulator) finish(faults faultLevel) {
	op := sim.operation
	if op == nil || !op.running {
		return
	}
	sim.operation = nil
	l := sim.load()
	if sim.detached {
		if op.stop = l.Detached.Stop; faults != noFaults && sim.oneIn(2) {
			sim.log("  %v goes on", op.work)
			sim.coverage["detached work goes on"]++
			sim.watched = clone(l.Detached)
			pending := &Pending{WaitStatus: WaitStatus{Location: "tenant/runner", Blocked: sim.oneIn(4)}}
			sim.commit(l, l.After(op.work, Outcome{Pending: pending}, op.desired, sim.now), op.desired)
			return
		}
		if sim.oneIn(2) { // The other process has not begun yet.
			op.stop = cmp.Or(op.stop, l.Detached.Withdrawn)
		}
	}
	outcome := sim.perform(op, l, faults)
	after := l.After(op.work, outcome, op.desired, sim.now)
	if op.work.Action == DoPlan && outcome.Pending == nil && outcome.Failure == nil {
		sim.checkPlan(op, l.Find(op.work.ID), outcome.Plan, after)
		sim.storePlanned(op, l.Find(op.work.ID), after)
	}
	sim.storeFinished(after)
	sim.log("finish %v: %s", op.work, cmp.Or(after.Find(op.work.ID), &Run{}).Phase)
	sim.commit(l, after, op.desired)
}

func (sim *simulator) failure(faults faultLevel) Failure {
	f := Failure{Message: "it broke"}
	switch sim.rng.IntN(6) {
	case 0:
		f.Lock = &Lock{ID: pick(sim, "", "the same for every lock", sim.name("lock"))}
	case 1:
		f.Stop = StopTimeout
	case 2:
		if faults == allFaults && !sim.spec.Remote && !sim.detached {
			f.Stop = StopShutdown
		}
	}
	return f
}

// perform is the executor.
func (sim *simulator) perform(op *operation, l Ledger, faults faultLevel) Outcome {
	d, fails := op.desired, faults != noFaults && sim.oneIn(3)
	sim.coverage["work "+string(op.work.Action)]++
	switch action := op.work.Action; {
	case action == DoPlan, action == DoApply:
		outcome := sim.performRun(op, l, faults, fails)
		if d.Remote {
			outcome.Report = &Report{Run: RemoteRun{ID: "remote-" + op.work.ID}, WorkspaceID: "ws", WorkspaceURL: "url"}
		}
		return outcome
	case action == DoEdit:
		return sim.performEdit(op, l, faults, fails)
	case action == DoRecover && l.Attempt.Work.Action == DoPlan:
		return Outcome{}
	case action == DoRecover && fails:
		return Outcome{Failure: new(sim.failure(faults))}
	case fails:
		return Outcome{Failure: &Failure{Message: "it broke"}}
	case action == DoRecover:
		var found Recovery
		if faults != noFaults {
			found = Recovery{Imported: pick(sim, nil, []string{"a.b"}), Untracked: pick(sim, nil, []string{UntrackedResource{Address: sim.name("lost.r"), Reason: "cut off"}.String()})}
		}
		sim.imported, sim.untracked = sim.imported || found.Imported != nil, append(sim.untracked, found.Untracked...)
		return Outcome{Recovery: found}
	case action == DoUnlock:
		sim.require(sim.unlocked != op.work.ID, "one force-unlock releases two locks")
		sim.streak, sim.unlocked = streak{}, op.work.ID
		return Outcome{}
	case action == DoPush:
		sim.changeState(l)
		return Outcome{}
	case faults != noFaults && sim.oneIn(4):
		return Outcome{Pending: &Pending{RequeueAfter: time.Second}}
	case action == DoRemove:
		sim.require(d.Deleting && l.Destroyed, "the remote workspace is removed before its destroy")
		return Outcome{}
	}
	return Outcome{Sync: sim.performSync(l, faults)}
}

func (sim *simulator) performSync(l Ledger, faults faultLevel) (found Sync) {
	if faults == noFaults {
		if found.External = clone(l.RemoteWorkspace.External); found.External != nil {
			found.External.Phase = Succeeded
		}
		return found
	}
	if l.Run != nil && l.Run.Phase == AwaitingApproval {
		found.Confirmed = sim.oneIn(3)
		found.Discarded = !found.Confirmed && sim.oneIn(3)
		sim.confirmed[l.Run.ID] = found.Confirmed
	}
	if sim.oneIn(3) {
		found.External = &Run{ID: pick(sim, "theirs-1", "theirs-2"), Type: Apply, Phase: pick(sim, Applying, Succeeded)}
	}
	return found
}

func (sim *simulator) performRun(op *operation, l Ledger, faults faultLevel, fails bool) Outcome {
	d, r, applying := op.desired, l.Find(op.work.ID), op.work.Action == DoApply
	stop := op.stop
	if d.Remote {
		stop = l.Attempt.Stop
		if sim.oneIn(2) { // The remote run has not been confirmed yet.
			stop = cmp.Or(stop, l.Attempt.Withdrawn)
		}
		if faults != noFaults && sim.oneIn(3) {
			return Outcome{Pending: &Pending{RequeueAfter: time.Second, ForPerson: sim.oneIn(4)}}
		}
		if faults != noFaults && sim.oneIn(10) {
			stop = StopCancelled // By a person at the remote end.
		}
	}
	cutOff := applying && !d.Remote && faults != noFaults && sim.oneIn(2)
	switch {
	case stop != "" && !sim.oneIn(5): // Otherwise the work ended before the stop reached it.
		return Outcome{Failure: &Failure{Message: "stopped", Stop: stop, CutOff: cutOff}}
	case fails:
		f := sim.failure(faults)
		f.CutOff = cutOff && f.Lock == nil
		sim.locked[r.ID] = f.Lock != nil
		return Outcome{Failure: &f}
	case applying:
		if r.Type == Destroy {
			sim.actual = ""
		} else if r.isFullApply() {
			sim.actual = r.Inputs
		}
		sim.serial++
		return Outcome{}
	}
	result := PlanResult{HasChanges: sim.actual != r.Inputs || r.Options.Replace != nil, Content: "from " + sim.actual, State: fmt.Sprint(sim.serial)}
	switch r.Type {
	case Destroy:
		result.HasChanges = sim.actual != ""
	case Refresh:
		result.HasChanges = sim.oneIn(2)
	case Check:
		sim.streak, sim.cancelledGoal = streak{}, ""
	}
	if result.HasChanges {
		result.Changes, result.Resources = pick(sim, Changes{Add: 1}, Changes{Add: 1}, Changes{Destroy: 1}, Changes{Forget: 1}), []string{"a.b"}
		if r.PlanID != "" && r.Changes != nil {
			result.Changes = *r.Changes // Only Content says whether this is the same plan.
		}
		sim.risky[r.ID] = result.Changes.Destroy+result.Changes.Forget > 0
		if d.Remote && sim.oneIn(5) {
			result.Changes, result.CountsUnknown, sim.risky[r.ID] = Changes{}, true, true
			sim.coverage["unknown counts"]++
		}
		result.PlanOnly = d.Remote && r.Type == Check && !sim.oneIn(5) // An earlier release's check could be applied.
		result.Confirmed = d.Remote && !result.PlanOnly && faults != noFaults && sim.oneIn(8)
		sim.confirmed[r.ID] = result.Confirmed
	}
	sim.reviewPlan(op, r, &result, faults)
	return Outcome{Plan: result}
}

func (sim *simulator) changePolicy() {
	sim.spec.Approval, sim.spec.ApproveDestroy = pick(sim, Auto, Destructive, Manual), sim.oneIn(2)
	sim.spec.Drift, sim.spec.Attempts = pick(sim, Correct, Correct, Detect, Off), pick(sim, 0, 1, 2, 3)
	sim.spec.HistoryLimit = pick(sim, 0, 0, 5, 12)
}

func (sim *simulator) request(slot int, r Request) {
	if old := sim.runNew[slot]; old != nil && old.Token == "" {
		return // Setting "true" again changes nothing.
	}
	sim.log("user: request %+v", r)
	if sim.runNew[slot] = &r; r.Token == "" {
		sim.runsOf[""] = 0
	}
}

func (sim *simulator) randomUserAction() {
	l := sim.load()
	r := pick(sim, l.Run, l.Run, l.Run, l.Run, l.Plan, l.Edit)
	if r == nil {
		r = &Run{}
	}
	switch n := sim.rng.IntN(34); n {
	case 33:
		sim.requestEdit()
	case 0, 1, 2:
		sim.spec.Inputs = pick(sim, "a", "b", "c")
	case 3, 4, 5, 6, 7:
		slot := sim.rng.IntN(2)
		request := Request{Token: pick(sim, sim.name("token"), "token1"), Type: pick(sim, Plan, Apply, Apply, Refresh)}
		if slot == 0 && sim.oneIn(2) {
			request.Token = ""
		}
		request.Options = pick(sim, Options{}, Options{}, Options{Review: true}, Options{Targets: []string{"a.b"}}, Options{Replace: []string{"a.b"}})
		sim.request(slot, request)
	case 8, 9, 10, 11, 12:
		sim.spec.Approve = r.PlanID
	case 13, 14:
		sim.spec.Discard = r.PlanID
	case 15, 16:
		sim.spec.Cancel = pick(sim, r.ID, r.ID, l.id("run", fmt.Sprint(l.RunCount+1)))
	case 17, 18:
		sim.missing = !sim.missing && sim.oneIn(2)
	case 19:
		sim.invalid = !sim.invalid
	case 20:
		sim.changePolicy()
	case 21:
		sim.spec.MayCreate, sim.spec.MayUpdate = !sim.oneIn(4), !sim.oneIn(3)
	case 22:
		sim.spec.Waiting = sim.oneIn(3)
	case 23, 24:
		if l.Problem != nil && l.Problem.Lock != nil {
			sim.spec.Unlock = l.Problem.Lock.ID
		} else {
			sim.spec.Unlock = ""
		}
	case 25:
		if sim.oneIn(3) {
			sim.spec.Push = sim.name("push")
		}
	case 26:
		sim.spec.Deleting = sim.spec.Deleting || sim.oneIn(2)
	case 27:
		if sim.spec.Remote {
			sim.spec.Settings = sim.name("settings")
		}
	case 28, 29:
		sim.rotate(sim.secret)
	case 30:
		sim.rotate(pick(sim, "first", "second"))
	default:
		if sim.actual != "" && l.MayHaveResources {
			sim.actual = "drifted"
		}
	}
	sim.log("user: %v", []string{sim.spec.Inputs, sim.spec.Approve, sim.spec.Discard, sim.spec.Cancel})
}

func (sim *simulator) gone() bool {
	return sim.spec.Deleting && (sim.operation == nil || !sim.operation.running) && sim.load().Gone()
}

// runUntilIdle reconciles and works until nothing more can be done without the clock
// moving.
func (sim *simulator) runUntilIdle(faults faultLevel) {
	for i := 0; ; i++ {
		sim.require(i < 30, "a busy loop")
		sim.finish(faults)
		if sim.reconcile(false); sim.operation == nil {
			return
		}
		sim.begin()
	}
}

// randomStep takes one random step: a user action, a reconcile, work, a crash or a
// pause.
func (sim *simulator) randomStep() {
	if sim.governed && sim.oneIn(5) {
		sim.randomPolicyAction()
	}
	switch n := sim.rng.IntN(20); {
	case n < 5:
		sim.randomUserAction()
	case n < 10:
		sim.reconcile(true)
		if op := sim.operation; sim.governed && op != nil && op.work.Action == DoApply && sim.oneIn(3) {
			sim.randomPolicyAction() // At the worst moment: the apply is queued, or about to be confirmed.
		}
		if !sim.oneIn(4) {
			sim.begin()
		}
	case n < 11:
		sim.begin()
	case n < 15:
		sim.finish(allFaults)
	case n < 16:
		sim.log("crash")
		sim.operation, sim.watched = nil, nil
	case n < 17:
		sim.runUntilIdle(workFaults)
	default:
		sim.watched = nil
		sim.now = sim.now.Add(pick(sim, time.Second, 9*time.Second, 15*time.Second, time.Minute, 20*time.Minute, 70*time.Minute))
		sim.log("it is %s", sim.now.Format(time.TimeOnly))
	}
}

// converge ends the faults, and checks that the Workspace is then applied or gone. The
// user does only what status asks for, and the clock moves only to WakeAt.
func (sim *simulator) converge() {
	sim.log("faults stop")
	sim.spec.MayCreate, sim.spec.MayUpdate, sim.spec.Waiting, sim.invalid = true, true, false, false
	sim.missing = sim.missing && sim.spec.Deleting && sim.stored.Applied != nil
	sim.spec.Cancel, sim.watched = "", nil
	if r := sim.runNew[0]; r != nil && r.Token == "" && sim.spec.Deleting && (r.Type == Refresh || sim.missing) {
		sim.runNew[0] = nil // A deleted Workspace can never run this request.
		sim.runUntilIdle(noFaults)
	}
	for range 40 {
		sim.runUntilIdle(noFaults)
		l, d := sim.load(), sim.desired()
		switch {
		case d.Deleting && l.Gone():
			sim.require(sim.actual == "", "the Workspace is gone and its infrastructure is not")
			sim.coverage["gone"]++
			return
		case sim.satisfyPolicies(l, d):
		case l.Attempt == nil && !l.Run.Active() && (d.GaveUp(l) || len(l.UntrackedResources) > 0):
			sim.runNew[1] = nil
			sim.request(0, Request{Token: sim.name("token"), Type: Apply})
		case sim.upToDate(l, d):
			sim.coverage["applied"]++
			return
		default:
			sim.require(!sim.wakeAt.IsZero(), "the Workspace is stuck")
			sim.now = sim.wakeAt
		}
	}
	sim.require(false, "the Workspace does not converge")
}

func (sim *simulator) upToDate(l Ledger, d Desired) bool {
	unanswered := slices.ContainsFunc(d.Requests, func(r Request) bool { return r.Token == "" || sim.runsOf[r.Token] != 1 })
	return !d.Deleting && !unanswered && !l.Run.Active() && !l.Plan.Active() && l.Attempt == nil && l.Problem == nil &&
		!l.Edit.Active() && d.PendingEdit(l) == nil &&
		l.Applied == d.Inputs && sim.lastApplied == d.Inputs && (d.Drift != Correct || sim.actual == d.Inputs) &&
		(l.RemoteWorkspace == nil || l.RemoteWorkspace.Error == "" && !l.RemoteWorkspace.HasAbandonedPlan && (d.Settings == "" || l.RemoteWorkspace.Settings == d.Settings))
}
