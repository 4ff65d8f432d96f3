// Package hcpfake is a fake HCP Terraform for tests. It speaks the JSON:API
// that go-tfe and the engines' cloud block use, over TLS on loopback. Product
// code must not import it.
//
//	srv := hcpfake.New(t, hcpfake.Options{})
//	// Give the client srv.URL(), srv.CAPEM(), srv.Token() and hcpfake.Organization.
//	ws := srv.Workspace("app") // It need not exist yet.
//	ws.SetStages(hcpfake.Stages{Cost: hcpfake.Pass, PolicyCheck: hcpfake.SoftFail})
//	hold := ws.HoldRun(tfe.RunCostEstimated)
//	srv.Inject(hcpfake.Fault{Route: hcpfake.CreateRun, Workspace: "app", AfterEffect: true})
//	...
//	hold.Wait(t)
//	hold.Release()
//	run := ws.WaitForRun(t, hcpfake.InStatus(tfe.RunPolicyOverride))
//	err := ws.Override(ctx, run.ID)
//
// A [Workspace] scripts one workspace, acts on it as a person in the UI would,
// and inspects it, so parallel tests can share a [Server]. [Server.Person] does
// anything else that a person can. Plans and applies are made by an [Engine]:
// [RealEngine] runs Terraform, and [Scripted] starts no process. A [Dialect] makes
// the server tell less of a workspace, as other servers do.
//
// Archives, logs and state are served by a second host that needs no token, as
// they are by the real service. [Request.Token] shows whether one went there.
//
// # Where the real service's answer is unconfirmed
//
// None of this was compared with the live service. Where its documentation and
// go-tfe are silent, the fake gives the answer that is harder on a client:
//
//   - Lists of variables and of current outputs are paged.
//   - Only GET state-version-outputs/:id and the state itself reveal a
//     sensitive output, and both need more than Read.
//   - A run that names no configuration version is refused while the newest one
//     is pending, even if it was abandoned. An upload URL works once. In a VCS
//     workspace such a run gets the current version, whichever branch that is of.
//   - A run passes through planned and its later stages even with no changes.
//     One that cannot be applied ends in policy_soft_failed on a soft-failed
//     check, and in errored on an overridable evaluation.
//   - Every write to a variable changes its version-id.
//   - A run with allow-empty-apply and no changes applies itself.
//   - Refused changes to variables and refused kinds of run are 422.
//   - Attaching a team, a run task or a run trigger twice is 422, and so is
//     attaching or detaching a global variable set.
//   - Only an owner lists SSH keys. A notification's errors quote its URL or its host.
//   - Attaching a run task answers 201 with a body, as go-tfe expects. The
//     documentation says 204.
//
// Assessments and the registry are absent, and saved plans are refused. Trigger patterns and
// prefixes are stored, but every push starts a run. Notifications are stored, and never sent.
// A team's access gives no token any rights.
package hcpfake
