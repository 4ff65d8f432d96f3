package migrate_test

import (
	"strconv"
	"strings"
	"testing"
)

func TestOperatorObjects(t *testing.T) {
	o := options
	o.HCPAddress = "https://tfe.example.com"
	r := convert(t, sample(t, "operator.yaml"), o)
	wantFields(t, r, "Workspace team-b/web", map[string]string{"spec.managementPolicies": "null", "spec.forProvider": `
approval: Auto
drift: {policy: "Off"}
engine: {name: Terraform, version: 1.9.5}
source: {vcs: {repository: acme/web, branch: main, oauthTokenID: ot-1}}
vars: {region: north}
varsFrom: [{name: password, secretKeyRef: {name: web-terraplane-vars, key: password}}]
env: [{name: API_KEY, valueFrom: {secretKeyRef: {name: web-terraplane-env, key: API_KEY}}}]
hcp:
  name: web-prod
  adopt: {id: ws-Web1}
  description: The web site
  project: {id: prj-1}
  tags: [web]
  executionMode: agent
  agentPool: {name: private}
  workingDirectory: infra
  hclVars: {zones: '["a"]'}
  hclVarsFrom: [{name: keys, secretKeyRef: {name: web-terraplane-vars, key: keys}}]
  variableDescriptions: {region: Where it runs}
  autoApply: true
  autoApplyRunTrigger: true
  allowDestroyPlan: false
  speculativePlans: false
  fileTriggers: true
  triggerPatterns: [infra/**]
  variableSets: [{name: cloud}, {id: varset-1}]
  sshKey: {name: modules}
  runTriggers: [{name: network}]
  runTasks: [{task: {name: scanner}, enforcementLevel: mandatory, stages: [pre_apply]}]
  remoteStateSharing: {workspaces: [{id: ws-Dns1}]}
  teamAccess:
    - {team: {name: ops}, access: write}
    - {team: {id: team-1}, access: custom, custom: {runs: plan, runTasks: true, sentinelMocks: read, stateVersions: read-outputs, variables: read, workspaceLocking: true}}
  notifications:
    - name: chat
      type: generic
      triggers: ["run:errored"]
      urlSecretRef: {name: web-terraplane-notifications, key: url-0}
      tokenSecretRef: {name: web-terraplane-notifications, key: token-0}
    - {name: mail, type: email, enabled: false, emailUsers: [ops@example.com], emailAddresses: [audit@example.com]}`})
	wantFields(t, r, "Workspace team-b/queue", map[string]string{
		"spec.managementPolicies":     keeps,
		"spec.forProvider.hcp":        "{adopt: {id: ws-Queue1}}",
		"spec.providerConfigRef.name": r.Objects[0].GetName(),
		"spec.forProvider.source.inline": strconv.Quote(`variable "size" {
}
module "main" {
  source  = "acme/queue/aws"
  version = "~> 1.4"
  size    = var.size
}
output "url" {
  value     = module.main.url
  sensitive = true
}
`),
	})
	wantFields(t, r, "ProviderConfig team-b/"+r.Objects[0].GetName(), map[string]string{
		"spec": "{execution: HCP, hcp: {address: 'https://tfe.example.com', organization: Acme_Corp, tokenSecretRef: {name: hcp, key: token}}}",
	})
	if len(r.Objects) != 3 {
		t.Errorf("got %d objects, want two Workspaces that share a ProviderConfig", len(r.Objects))
	}
	wantNotesOn(t, r, "outputs", "outputs", "spec.workspace", "spec.applyMethod")
	wantNoMarker(t, r)
}

func TestWhatIsNotCarriedFromTheOperatorIsNamed(t *testing.T) {
	workspace, _, _ := strings.Cut(sample(t, "operator.yaml"), "---\n")
	for _, c := range []struct{ old, new, note, path, want string }{
		{"enableFileTriggers: true", "enableFileTriggers: false", "spec.versionControl.triggerPatterns", "hcp.triggerPatterns", "null"},
		{"triggerPatterns:", "triggerPrefixes: [a], triggerPatterns:", "spec.versionControl.triggerPrefixes", "hcp.triggerPrefixes", "null"},
		{"access: custom", "access: admin", "spec.teamAccess[1].custom", "hcp.teamAccess[1]", "{team: {id: team-1}, access: admin}"},
		{"type: generic", "type: slack", "spec.notifications[0]", "hcp.notifications[0].name", "mail"},
		{"name: mail, type: email, enabled: false, emailUsers: [ops@example.com], emailAddresses: [audit@example.com]",
			"name: chat, type: generic, url: 'https://marker'", "spec.notifications[1]", "hcp.notifications[1]", "null"},
		{"Where it runs", strings.Repeat("a", 451), "spec.terraformVariables[0].description", "hcp.variableDescriptions", "null"},
		{"name: API_KEY,", "name: region, description: Another,", "spec.environmentVariables[0].description", "hcp.variableDescriptions", "{region: Where it runs}"},
		{"stage: pre_apply", "stage: pre_apply, newer: true", "spec.runTasks[0].newer", "hcp.runTasks[0].stages", "[pre_apply]"},
	} {
		r := convert(t, strings.Replace(workspace, c.old, c.new, 1), options)
		wantFields(t, r, "Workspace team-b/web", map[string]string{"spec.forProvider." + c.path: c.want})
		wantNotesOn(t, r, "TFE_ADDRESS", "outputs", "spec.applyMethod", c.note)
		wantNoMarker(t, r)
	}

	r := convert(t, strings.Replace(workspace, "applyMethod: auto", "applyMethod: manual", 1), options)
	wantFields(t, r, "Workspace team-b/web", map[string]string{
		"spec.forProvider.approval": "Manual", "spec.forProvider.hcp.autoApply": "null", "spec.forProvider.hcp.autoApplyRunTrigger": "null",
	})
	wantNotesOn(t, r, "TFE_ADDRESS", "outputs", "spec.applyRunTrigger")
}

func TestOperatorDeletion(t *testing.T) {
	for _, c := range []struct{ old, new, workspace, want string }{
		{"deletionPolicy: destroy", "", "web", keeps},
		{"deletionPolicy: destroy", "deletionPolicy: soft", "web", keeps},
		{"deletionPolicy: destroy", "deletionPolicy: force", "web", keeps},
		{"name: main", "deletionPolicy: destroy", "queue", "null"},
		{"name: main", "destroyOnDeletion: true", "queue", "null"},
		{"ws-Queue1", "ws-Web1", "queue", "null"}, // The Workspace that it runs in destroys.
	} {
		r := convert(t, strings.Replace(sample(t, "operator.yaml"), c.old, c.new, 1), options)
		wantFields(t, r, "Workspace team-b/"+c.workspace, map[string]string{"spec.managementPolicies": c.want})
	}
}

func TestTwoModulesCannotShareARemoteWorkspace(t *testing.T) {
	_, module, _ := strings.Cut(sample(t, "operator.yaml"), "---\n")
	r := convert(t, module+"---\n"+strings.Replace(module, "name: queue", "name: second", 1), options)
	if len(r.Skipped) != 1 || !strings.Contains(r.Skipped[0].Text, "same state") {
		t.Errorf("skipped %v", r.Skipped)
	}
}

func TestAModulesTextStaysText(t *testing.T) {
	for source, want := range map[string]string{
		`git::https://ci:marker@example.com/a.git?ref=v1`:  `"git::https://example.com/a.git?ref=v1"`,
		`git::ssh://git@example.com/a?sshkey=marker&ref=b`: `"git::ssh://git@example.com/a?ref=b"`,
		`a"${b}`: `"a\"$${b}"`,
	} {
		r := convert(t, strings.Replace(sample(t, "operator.yaml"), "acme/queue/aws", strconv.Quote(source), 1), options)
		if text := printed(t, r); !strings.Contains(text, want) {
			t.Errorf("%s is not in:\n%s", want, text)
		}
		wantNoMarker(t, r)
	}
}
