package main

// How much more than in proportion a cost may grow, and still count as linear.
const linear = 1.25

// In a row, a name in braces stands for that figure.
var coreRows = []row{
	{"Poll of a Pet: CPU", "{poll-pet-plugin-cpu-ms} ms", "{poll-pet-cli-cpu-ms} ms, CLI driver", timesBaseline(0.05)},
	{"Poll of a PostgreSQL Role: CPU", "{poll-role-plugin-cpu-ms} ms", "{poll-role-cli-cpu-ms} ms, CLI driver", timesBaseline(0.05)},
	{"Poll of a Role: the controller's own CPU", "{poll-role-plugin-own-cpu-ms} ms", "{poll-role-plugin-plugin-cpu-ms} ms in the plugin", atMost(3, "ms")},
	{"Poll of a Role: API requests", "{poll-role-plugin-requests}", "{poll-role-plugin-polls} polls", none},
	{"Result to Ready, API requests: a Role, with a new external name", "{role-ready-requests}", "{role-create-requests} for the whole create", atMost(3, "")},
	{"The same for Bytes, with a connection Secret too", "{bytes-ready-requests}", "{bytes-create-requests} for the whole create", atMost(4, "")},
	{"The same for a Workspace", "{workspace-ready-requests} in a row, and {workspace-alongside-requests} beside them", "{workspace-create-requests} for the whole create", atMost(2, "")},

	{"{all-objects} resources: time until all are Ready", "{all-create-s} s", "{tenth-create-s} s for {tenth-objects}", timesBaseline(10 * linear)},
	{"{all-objects} resources: CPU until all are Ready", "{all-create-cpu-s} s", "{tenth-create-cpu-s} s for {tenth-objects}", timesBaseline(10 * linear)},
	{"{all-objects} resources: time to delete all", "{all-delete-s} s", "{tenth-delete-s} s for {tenth-objects}", timesBaseline(10 * linear)},
	{"{all-objects} resources: peak memory", "{all-peak-MiB} MiB", "{all-empty-MiB} MiB for one", atMost(500, "MiB")},
	{"{all-objects} resources: memory that they add", "{all-added-MiB} MiB", "{tenth-added-MiB} MiB for {tenth-objects}", timesBaseline(10 * linear)},
	{"{all-objects} resources: operation's end to Ready, p99", "{all-ready-p99-ms} ms", "{all-bare-write-p99-ms} ms, a bare status write", timesBaseline(4)},
	{"{all-objects} resources: API writes while idle", "{all-idle-writes}", "{all-idle-polls} polls", none},
	{"{all-objects} resources, {all-restart-s} s after a restart: operations", "{all-restart-operations}", "{all-restart-due} polls that fall due", timesBaseline(linear)},
	{"{all-objects} resources, {all-restart-s} s after a restart: applies", "{all-restart-applies}", "{all-objects} objects", none},
	{"{all-objects} resources, {all-restart-s} s after a restart: API writes", "{all-restart-writes}", "{all-objects} objects", none},
	{"{three-shards-objects} resources, the busiest of three shards: CPU", "{three-shards-cpu-s} s", "{one-shard-cpu-s} s without shards", timesBaseline(0.4)},
	{"The same: reconciles", "{three-shards-reconciles}", "{one-shard-reconciles} without shards", timesBaseline(0.4)},
	{"The same: requests to the API server", "{three-shards-requests}", "{one-shard-requests} without shards", timesBaseline(0.4)},
	{"Memory beside {cluttered-objects} unrelated Secrets and ConfigMaps", "{cluttered-MiB} MiB", "{uncluttered-MiB} MiB without", timesBaseline(1.1)},

	{"Beside upjet, {peer-objects} resources: time until all are Ready", "{peer-terraplane-create-s} s", "{peer-upjet-create-s} s, upjet", target{}},
	{"Beside upjet, one create: CPU", "{peer-terraplane-create-cpu-ms} ms", "{peer-upjet-create-cpu-ms} ms, upjet", target{}},
	{"Beside upjet, one create: CPU with the control plane's", "{peer-terraplane-create-total-cpu-ms} ms", "{peer-upjet-create-total-cpu-ms} ms, upjet", target{}},
	{"Beside upjet, one create: API requests", "{peer-terraplane-create-requests}", "{peer-upjet-create-requests}, upjet", target{}},
	{"Beside upjet, one poll: CPU", "{peer-terraplane-poll-cpu-ms} ms", "{peer-upjet-poll-cpu-ms} ms, upjet", target{}},
	{"Beside upjet, one poll: CPU with the control plane's", "{peer-terraplane-poll-total-cpu-ms} ms", "{peer-upjet-poll-total-cpu-ms} ms, upjet", target{}},
	{"Beside upjet, one poll: API requests", "{peer-terraplane-poll-requests}", "{peer-upjet-poll-requests}, upjet", target{}},
	{"Beside upjet, {peer-objects} resources: peak memory", "{peer-terraplane-peak-MiB} MiB", "{peer-upjet-peak-MiB} MiB, upjet", target{}},

	{"{together-objects} Workspaces: time until all are Ready", "{together-create-s} s", "{together-bare-s} s, bare CLI", timesBaseline(1.2)},
	{"{together-objects} Workspaces: CPU for each, with the control plane's", "{together-create-total-cpu-ms} ms, of which {together-create-own-cpu-ms} in the controller and {together-create-control-plane-cpu-ms} in the control plane for {together-create-requests} requests", "{together-bare-cpu-ms} ms, bare CLI", target{}},
	{"{together-objects} Workspaces: operation's end to Ready, p99", "{together-ready-p99-ms} ms", "{together-bare-write-p99-ms} ms, a bare status write", under(1000, "ms")},
	{"{together-objects} Workspaces after a restart: operations", "{together-restart-operations}", "{together-objects} objects", timesBaseline(0.1)},
	{"{together-objects} Workspaces after a restart: applies", "{together-restart-applies}", "{together-objects} objects", none},
	{"{together-objects} Workspaces after a restart: API writes", "{together-restart-writes}", "{together-objects} objects", none},
	{"{idle-workspaces} idle Workspaces: the controller's peak memory", "{idle-workspaces-peak-MiB} MiB", "{idle-workspaces-one-MiB} MiB for one", under(300, "MiB")},
	{"{idle-workspaces} idle Workspaces: API writes", "{idle-workspaces-writes}", "{idle-workspaces-polls} polls", none},
	{"A drift check that finds nothing: API writes", "{drift-check-writes}", "{idle-workspaces-writes} between checks", target{}},
	{"Workspace create: CPU", "{workspace-create-cpu-ms} ms, {workspace-create-processes} engine runs", "{workspace-bare-create-cpu-ms} ms, `init` and `apply`", timesBaseline(1.6)},
	{"Workspace drift check: CPU", "{workspace-drift-cpu-ms} ms, {workspace-drift-processes} engine run", "{workspace-bare-drift-cpu-ms} ms, `plan`", timesBaseline(1.2)},
	{"Workspace delete: CPU", "{workspace-delete-cpu-ms} ms, {workspace-delete-processes} engine runs", "{workspace-bare-delete-cpu-ms} ms, `destroy`", target{}},
	{"Workspace poll with nothing due: CPU", "{workspace-poll-cpu-ms} ms, {workspace-poll-processes} engine runs", "{workspace-bare-drift-cpu-ms} ms, `plan`", target{}},
	{"Workspace create with all other slots held: time", "{workspace-beside-slow-s} s", "{workspace-alone-s} s alone", target{}},
	{"Workspace that none of {unmatched-policies} Policies matches, create and delete: CPU", "{unmatched-cpu-ms} ms", "{no-policies-cpu-ms} ms with no Policy", timesBaseline(1.1)},
	{"The same: API requests", "{unmatched-requests}", "{no-policies-requests} with no Policy", timesBaseline(1.1)},
	{"One commit, {shared-objects} Workspaces on its repository: downloads", "{shared-downloads}", "{shared-objects} Workspaces", atMost(1, "")},
	{"A repository of 300 MiB: the controller's peak memory", "{large-repository-peak-MiB} MiB", "{fitting-repository-peak-MiB} MiB for 49 MiB", under(300, "MiB")},
	{"A state of {large-state-MiB} MiB: the controller's peak memory", "{large-state-peak-MiB} MiB", "{tiny-state-peak-MiB} MiB with a tiny state", atMost(250, "MiB")},
	{"The same in a backend", "{large-backend-state-peak-MiB} MiB", "{tiny-state-peak-MiB} MiB with a tiny state", atMost(250, "MiB")},

	{"{policy-rules} rules on a plan of {policy-resources} resources: time", "{policy-evaluate-ms} ms", "{policy-decode-ms} ms to decode its {policy-plan-MiB} MiB of JSON", under(100, "ms")},
	{"Redacting that plan, once for all rules: time", "{policy-redact-ms} ms", "{policy-decode-ms} ms to decode it", target{}},

	{"HCP requests: idle poll", "{hcp-slow-idle-poll-requests}", "{hcp-instant-idle-poll-requests}, runs that never wait", target{}},
	{"HCP requests: first run", "{hcp-slow-first-run-requests}", "{hcp-instant-first-run-requests}, runs that never wait", target{}},
	{"HCP requests: run after a variable changed", "{hcp-slow-run-requests}", "{hcp-instant-run-requests}, runs that never wait", target{}},
	{"HCP requests: destroy and delete", "{hcp-slow-deletion-requests}", "{hcp-instant-deletion-requests}, runs that never wait", target{}},
}

var awsRows = []row{
	{"Workspace of {aws-workspace-resources} resources, create: CPU", "{aws-workspace-create-cpu-s} s", "{aws-workspace-bare-create-cpu-s} s, `init` and `apply`", timesBaseline(1)},
	{"The same, as a controller's first run: CPU", "{aws-workspace-first-create-cpu-s} s", "{aws-workspace-bare-create-cpu-s} s, `init` and `apply`", timesBaseline(1)},
	{"The same, drift check: CPU", "{aws-workspace-drift-cpu-s} s", "{aws-workspace-bare-drift-cpu-s} s, `plan`", timesBaseline(0.5)},
	{"The same, delete: CPU", "{aws-workspace-delete-cpu-s} s", "{aws-workspace-bare-delete-cpu-s} s, `destroy`", target{}},
	{"Recovery of {aws-recovery-restored} resources after SIGKILL, with {aws-recovery-listed} in flight: CPU", "{aws-recovery-cpu-s} s", "{aws-recovery-bare-plan-cpu-s} s, `plan`", timesBaseline(1)},

	{"Poll of a VPC: the controller's own CPU", "{aws-poll-own-cpu-ms} ms", "{aws-poll-plugin-cpu-ms} ms in the plugin", atMost(3, "ms")},
	{"Poll of a VPC: API requests", "{aws-poll-requests}", "{aws-poll-polls} polls", none},

	{"TerraformProvider with {aws-many-kinds} kinds: time until Ready", "{aws-many-install-s} s", "{aws-few-install-s} s for {aws-few-kinds}", under(15, "s")},
	{"{aws-many-kinds} kinds: CPU during the install", "{aws-many-install-cpu-s} s", "{aws-few-install-cpu-s} s for {aws-few-kinds}", target{}},
	{"{aws-many-kinds} kinds: peak memory during the install", "{aws-many-install-peak-MiB} MiB", "{aws-few-install-peak-MiB} MiB for {aws-few-kinds}", target{}},
	{"{aws-few-kinds} kinds, no objects: memory", "{aws-few-idle-MiB} MiB", "{aws-few-before-MiB} MiB before the install", target{}},
	{"{aws-many-kinds} kinds, no objects: memory", "{aws-many-idle-MiB} MiB", "{aws-many-before-MiB} MiB before the install", target{}},
	{"{aws-many-kinds} kinds, no objects: plugin processes", "{aws-many-idle-plugins}", "{aws-few-idle-plugins} for {aws-few-kinds}", none},
	{"{aws-many-kinds} kinds: heap that they add to the API server", "{aws-many-apiserver-added-MiB} MiB", "{aws-few-apiserver-added-MiB} MiB for {aws-few-kinds}", target{}},
	{"{aws-many-kinds} kinds: CRDs of kinds that are not listed", "{aws-many-unlisted-crds}", "{aws-few-unlisted-crds} for {aws-few-kinds}", none},

	{"{aws-slow-objects} slow creates: time to show another's error", "{aws-error-beside-slow-s} s", "{aws-error-alone-s} s with none", under(2, "s")},
	{"{aws-slow-objects} slow creates: those not in flight meanwhile", "{aws-slow-dropped}", "{aws-slow-objects} objects", none},
	{"{aws-slow-objects} slow creates: peak memory", "{aws-slow-peak-MiB} MiB", "{aws-together-peak-MiB} MiB for {aws-together-objects}", target{}},

	{"{aws-together-objects} creates at once: plugin processes", "{aws-together-plugins}", "{aws-together-bare-plugins}, bare CLI", atMost(2, "")},
	{"{aws-together-objects} creates at once: peak memory", "{aws-together-peak-MiB} MiB", "{aws-together-bare-peak-MiB} MiB, bare CLI", atMost(800, "MiB")},
}
