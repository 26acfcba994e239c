GOLANGCI_LINT = go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
WORKFLOWCHECK = go run go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0
# Linking the Temporal server with the race detector takes many minutes, and e2e only drives a binary.
RACE_PACKAGES = $(shell go list ./... | grep -v -e /cmd/ -e /internal/engine -e /e2e)

.PHONY: help build demo test race lint bench histories

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' Makefile

build: ## Build bin/countersign
	go build -o bin/countersign ./cmd/countersign

demo: ## Run the main job on sample mail
	go run ./cmd/countersign demo

test: ## Run every test
	go test -timeout 30m ./...

race: ## Run the race detector on the packages that do not link the Temporal server
	go test -race -timeout 30m $(RACE_PACKAGES)

lint: ## Run gofmt, go vet, golangci-lint and workflowcheck
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go mod tidy -diff
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	$(WORKFLOWCHECK) ./workflows

bench: ## Measure recovery from kill -9
	go test ./e2e -run '^$$' -bench . -benchtime 5x

histories: ## Record the workflow histories in workflows/testdata anew
	go test ./e2e -timeout 30m -count 1 -record
