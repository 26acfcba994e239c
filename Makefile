# Each change of these compiles every dependency again, so all targets share the settings of a release.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

GOLANGCI_LINT = go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
TEMPL = go run github.com/a-h/templ/cmd/templ@$(shell go list -m -f '{{.Version}}' github.com/a-h/templ)
WORKFLOWCHECK = go run go.temporal.io/sdk/contrib/tools/workflowcheck@v0.6.0
# sources lists the files that git has, or would add, with the given patterns.
sources = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
VENV = bin/venv
# The Python package, with the frameworks that it is checked and tested with.
FRAMEWORKS = bin/frameworks
SDK_PYTHON = $(call sources,'sdk/python/*.py' 'examples/*.py')
NODE_TOOLS = .ci/node_modules/.bin
FUZZED = .
FUZZTIME = 10s
FUZZERS = 1
MAILS = 1000
SEED = 1
VERSION = $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || basename $$(printf '%s\n' releases/v* | sort -V | tail -1))
TARGETS = linux/amd64 linux/arm64 darwin/arm64 darwin/amd64 windows/amd64
# Linking the Temporal server with the race detector takes many minutes, and e2e and faults only drive a binary.
RACE_PACKAGES = $(shell go list ./... | grep -v -e /cmd/ -e /internal/ops/temporalserver -e /e2e -e /faults)

.PHONY: help generate generate-js reference screenshots build dist installs demo test test-short race fuzz bench faults histories freeze release real-model catalogue
.PHONY: lint lint-go lint-shell lint-python lint-js

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' Makefile

generate: ## Turn the page templates into Go
	$(TEMPL) generate -path internal/web

generate-js: sdk/typescript/node_modules/.package-lock.json ## Compile the TypeScript package into its dist
	rm -rf sdk/typescript/dist && cd sdk/typescript && node_modules/.bin/tsc

reference: ## Write docs/reference from the commands, the API, the config, the tools and the limits
	go test -vet=off ./cmd/countersign -count 1 -run '^TestReference$$' -update

build: ## Build bin/countersign
	go build -o bin/countersign ./cmd/countersign

dist: ## Build release archives of VERSION for TARGETS into bin/dist
	scripts/dist.sh bin/dist '$(VERSION)' $(TARGETS)

release: race ## Check what CI leaves out since it compiles everything again: races and other platforms. Then make dist
	$(MAKE) dist
	for target in $(filter-out linux/%,$(TARGETS)); do \
		$(subst go run,go run -exec "env GOOS=$${target%/*} GOARCH=$${target#*/}",$(GOLANGCI_LINT)) run --tests=false ./cmd/... ./internal/... || exit 1; \
	done

installs: ## Install from an archive and from git, and run the demo with each
	scripts/installs.sh

demo: ## Run the main job on sample mail
	go run ./cmd/countersign demo

# go test would vet every dependency first. lint-go runs all of vet on our own code.
test: ## Run every test
	go test -vet=off -timeout 50m ./...

test-short: ## Run the tests that need neither the built program, Postgres nor Temporal
	go test -vet=off -short ./...

race: ## Run the race detector on the packages that do not link the Temporal server
	CGO_ENABLED=1 go test -vet=off -race -timeout 30m $(RACE_PACKAGES)

fuzz: ## Fuzz each parser under FUZZED for FUZZTIME; an input that fails is kept in its testdata
	@grep -roE --include '*_test.go' '^func Fuzz[A-Za-z]+' $(FUZZED) | while IFS=': ' read -r file _ name; do \
		echo "$$file $$name"; \
		go test "$$(dirname $$file)" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -parallel $(FUZZERS) || exit 1; \
	done

lint: lint-shell lint-python lint-js lint-go ## Run the linters and type checkers of every language

lint-go: ## Run gofmt, golangci-lint with go vet, and workflowcheck, and look for stale generated files
	@unformatted=$$(gofmt -l $(call sources,'*.go')) || exit 1; test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go mod tidy -diff
	$(TEMPL) generate -path internal/web -check
	$(GOLANGCI_LINT) run ./...
	$(WORKFLOWCHECK) ./workflows

lint-shell: ## Run ShellCheck
	shellcheck .ci/run $(call sources,'*.sh')

lint-python: $(VENV)/installed $(FRAMEWORKS)/installed ## Run Ruff and mypy
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check $(call sources,'*.py')
	$(VENV)/bin/mypy --strict --cache-dir bin/mypy $(filter-out $(SDK_PYTHON),$(call sources,'*.py'))
	$(VENV)/bin/mypy --strict --cache-dir bin/mypy-sdk --python-executable $(FRAMEWORKS)/bin/python $(SDK_PYTHON)

lint-js: $(addsuffix /node_modules/.package-lock.json,.ci e2e/node examples/langgraph examples/ai-sdk sdk/typescript) ## Run ESLint on JavaScript and CSS, and TypeScript's checker
	$(NODE_TOOLS)/eslint --config .ci/eslint.config.js --max-warnings 0 $(call sources,'*.js' '*.css' ':!sdk/typescript/dist')
	$(NODE_TOOLS)/tsc --project .ci/tsconfig.browser.json
	$(NODE_TOOLS)/tsc --project .ci/tsconfig.node.json
	cd sdk/typescript && node_modules/.bin/eslint --max-warnings 0 src && node_modules/.bin/tsc --project test
	rm -rf bin/typescript && sdk/typescript/node_modules/.bin/tsc --project sdk/typescript --outDir bin/typescript
	@diff -r bin/typescript sdk/typescript/dist || { echo "sdk/typescript/dist is stale: run make generate-js"; exit 1; }

$(VENV)/installed: .ci/requirements.txt e2e/validators/requirements.txt
	python3 -m venv --clear $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

$(FRAMEWORKS)/required: sdk/python/requirements.txt
	python3 -m venv --clear $(FRAMEWORKS)
	$(FRAMEWORKS)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@

$(FRAMEWORKS)/installed: $(FRAMEWORKS)/required sdk/python/pyproject.toml $(wildcard sdk/python/src/countersign/*.py)
	$(FRAMEWORKS)/bin/python -m pip install --quiet --disable-pip-version-check --force-reinstall ./sdk/python
	touch $@

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --prefer-offline

bench: ## Measure speed, storage and recovery; it wants a quiet machine
	go test ./cmd/countersign -run '^$$' -timeout 30m -bench . -benchtime 3x
	go test ./internal/format/... ./internal/merge -p 1 -run '^$$' -bench .
	go test ./internal/store -run '^$$' -timeout 30m -bench 'Erase|Finding' -benchtime 10x
	go test ./internal/sandbox ./internal/connector/code -p 1 -run '^$$' -bench . -benchtime 50x
	go test ./internal/web -run '^$$' -bench Conversation -benchtime 100x
	go test ./e2e -run '^$$' -timeout 30m -bench 'Recovery|Cancel|RunPage' -benchtime 5x
	go test ./e2e -run '^$$' -timeout 30m -bench 'Approval|WaitingRuns|Merge' -benchtime 1x

faults: ## Send MAILS mails through a tenth as many faults, restore under load, and audit both; SEED=2 plays another round
	go test ./faults -count 1 -timeout 0 -v -run ThroughFaults -mails $(MAILS) -faults $$(($(MAILS) / 10)) -outage 90s -seed $(SEED)
	go test ./faults -count 1 -timeout 0 -v -run Restore -mails 1000 -seed $(SEED)

real-model: build ## Have a real model on Ollama answer a mail, by each API
	scripts/real-model.sh

catalogue: ## Renew the windows and prices of hosted models
	mkdir -p bin && scripts/catalogue.sh >bin/catalogue.jsonl && mv bin/catalogue.jsonl internal/model

screenshots: ## Photograph every page, light and dark, wide and narrow, into bin/screenshots
	go test ./e2e -count 1 -run 'Page|InTheBrowser|InSettings' -screenshots $(CURDIR)/bin/screenshots

histories: ## Record the workflow histories in workflows/testdata anew
	go test ./e2e ./worker -timeout 30m -count 1 -record

freeze: ## Record in releases/VERSION, once, what later releases must keep
	@echo '$(VERSION)' | grep -Eqx 'v[0-9]+\.[0-9]+\.[0-9]+' || { echo "usage: make freeze VERSION=v1.2.3"; exit 1; }
	@test ! -e releases/$(VERSION) && ! grep -qF ' $(VERSION)/' releases/checksums.txt || { echo "$(VERSION) is frozen, and a release is never recorded again."; exit 1; }
	@grep -qxF '## $(VERSION)' CHANGELOG.md || { echo "Give CHANGELOG.md the heading '## $(VERSION)' first."; exit 1; }
	rm -rf bin/freezing
	CI=true go test -count 1 -timeout 10m -run Released ./internal/testing/compat ./cmd/countersign ./e2e -freeze '$(CURDIR)/bin/freezing'
	go test -count 1 -run Released ./workflows -freeze '$(CURDIR)/bin/freezing'
	mv bin/freezing releases/$(VERSION)
	cd releases && find $(VERSION) -type f | LC_ALL=C sort | xargs sha256sum >>checksums.txt
