GO ?= go
comma := ,

# $(call with,TOOLS) starts a command line that runs with TOOLS found or fetched.
with = $(GO) run ./hack/with-tools $(subst $() ,$(comma),$(strip $(1)))

CONTROL_PLANE := etcd kube-apiserver kube-controller-manager kubectl
TEST_TOOLS := tofu terraform providers postgres $(CONTROL_PLANE)

# On Linux the race detector needs a C compiler, without which Go turns cgo off.
RACE ?= $(if $(filter 1 darwin,$(shell $(GO) env CGO_ENABLED GOOS)),-race,$(warning Testing without the race detector, which needs cgo and a C compiler))

.DEFAULT_GOAL := help
.PHONY: help demo build test lint generate check-generated bench

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Run a local control plane with the provider and an example, until Ctrl-C.
	$(GO) build -o bin/ ./cmd/terraplane
	@exec bin/terraplane dev --apply examples/demo

build: ## Build bin/provider and bin/terraplane.
	$(GO) build -o bin/ ./cmd/provider ./cmd/terraplane

test: ## Run the unit and end-to-end tests.
	$(call with,$(TEST_TOOLS)) $(GO) test $(RACE) -timeout 15m ./...

lint: ## Run golangci-lint and go vet.
	$(call with,golangci-lint) golangci-lint run ./...
	$(GO) vet ./...

generate: ## Generate the kinds, CRDs and examples from config/providers.yaml.
	$(call with,tofu providers) $(GO) run ./cmd/generator

check-generated: ## Fail if generate would change anything.
	$(call with,tofu providers) $(GO) run ./cmd/generator --check

bench: ## Run the benchmarks.
	$(call with,$(TEST_TOOLS)) $(GO) test -run '^$$' -bench . -timeout 30m ./test/bench/...
