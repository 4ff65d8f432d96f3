apiVersion: app.terraform.io/v1alpha2
kind: Workspace
metadata: {name: web, namespace: team-b}
spec:
  organization: Acme_Corp
  token: {secretKeyRef: {name: hcp, key: token}}
  name: web-prod
  applyMethod: auto
  deletionPolicy: destroy
  executionMode: agent
  agentPool: {name: private}
  terraformVersion: 1.9.5
  workingDirectory: infra
  versionControl: {oAuthTokenID: ot-1, repository: acme/web, branch: main, speculativePlans: false, enableFileTriggers: true, triggerPatterns: [infra/**]}
  terraformVariables:
    - {name: region, value: north, description: Where it runs}
    - {name: zones, value: '["a"]', hcl: true}
    - {name: password, value: marker-variable, sensitive: true}
    - {name: keys, value: '["marker-hcl"]', sensitive: true, hcl: true}
  environmentVariables:
    - {name: API_KEY, value: marker-env, sensitive: true}
  notifications:
    - {name: chat, type: generic, url: "https://hooks.example.com/marker-url", token: marker-notification, triggers: ["run:errored"]}
    - {name: mail, type: email, enabled: false, emailUsers: [ops@example.com], emailAddresses: [audit@example.com]}
  applyRunTrigger: auto
  allowDestroyPlan: false
  description: The web site
  project: {id: prj-1}
  tags: [web]
  variableSets: [{name: cloud}, {id: varset-1}]
  sshKey: {name: modules}
  runTriggers: [{name: network}]
  runTasks: [{name: scanner, enforcementLevel: mandatory, stage: pre_apply}]
  remoteStateSharing: {allWorkspaces: false, workspaces: [{id: ws-Dns1}]}
  teamAccess:
    - {team: {name: ops}, access: write, custom: {runs: read, sentinel: none, stateVersions: none, variables: none}}
    - {team: {id: team-1}, access: custom, custom: {runs: plan, runTasks: true, sentinel: read, stateVersions: read-outputs, variables: read, workspaceLocking: true}}
status:
  workspaceID: ws-Web1
---
apiVersion: app.terraform.io/v1alpha2
kind: Module
metadata: {name: queue, namespace: team-b}
spec:
  organization: Acme_Corp
  token: {secretKeyRef: {name: hcp, key: token}}
  workspace: {id: ws-Queue1}
  name: main
  module: {source: acme/queue/aws, version: "~> 1.4"}
  variables: [{name: size}]
  outputs: [{name: url, sensitive: true}]
