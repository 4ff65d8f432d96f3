package hcpfake

import (
	"fmt"

	"github.com/hashicorp/go-tfe"
)

type policyCheck struct {
	node
	progress
	verdict
	run *run
}

func (p *policyCheck) isOverridable() bool {
	return p.status == "soft_failed" && p.run.isLive() && p.run.awaitsOverride
}

func (p *policyCheck) hasResult() bool {
	return p.status == "passed" || p.status == "soft_failed" || p.status == "hard_failed" || p.status == "overridden"
}

func (p *policyCheck) render(c *call) (attributes, relationships) {
	attrs := attributes{
		"status": p.status, "status-timestamps": p.times, "scope": "organization", "result": nil,
		"actions": attributes{"is-overridable": p.isOverridable()}, "permissions": attributes{"can-override": c.token.mayRun(Owner)},
	}
	if p.hasResult() {
		attrs["result"] = attributes{
			"result": !p.blocks(), "passed": oneIf(p.outcome == Pass), "total-failed": oneIf(p.outcome != Pass),
			"advisory-failed": oneIf(p.outcome == AdvisoryFail), "soft-failed": oneIf(p.outcome == SoftFail), "hard-failed": oneIf(p.outcome == HardFail),
		}
	}
	return attrs, relationships{"run": toOne(p.run)}
}

func readPolicyOutput(_ *call, p *policyCheck) reply {
	if !p.hasResult() {
		return noContent
	}
	level := map[Outcome]string{Pass: "hard-mandatory", AdvisoryFail: "advisory", SoftFail: "soft-mandatory", HardFail: "hard-mandatory"}[p.outcome]
	return textReply(fmt.Appendf(nil, "Sentinel Result: %t\n\n1 policies evaluated.\n\n## Policy 1: %s (%s)\n\nResult: %t\n\n%s\n",
		!p.blocks(), PolicyName, level, p.outcome == Pass, p.message()))
}

func overridePolicyCheck(c *call, p *policyCheck) reply {
	if !p.isOverridable() {
		return wrongState
	}
	p.setStatus("overridden")
	p.run.awaitsOverride = false
	return c.show(p)
}

func (r *run) checkPolicies() tfe.RunStatus {
	for _, p := range r.checks {
		if p.setStatus("queued"); !r.pass(tfe.RunPolicyChecking) {
			break
		}
		switch p.outcome {
		case HardFail:
			p.setStatus("hard_failed")
			return tfe.RunErrored
		case SoftFail:
			if p.setStatus("soft_failed"); !r.canBeApplied() {
				return tfe.RunPolicySoftFailed
			}
			r.waitForOverride(tfe.RunPolicyOverride)
		default:
			p.setStatus("passed")
		}
		r.pass(tfe.RunPolicyChecked)
	}
	return proceed
}
