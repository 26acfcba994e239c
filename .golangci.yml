version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint: {require-explanation: true, require-specific: true}
    # Imports point one way. See docs/internals/architecture.md. The first rules say what a package may import.
    depguard:
      rules:
        domain:
          files: ["**/domain/*.go", "**/domain/internal/**", "!$test"] # All that the client links.
          list-mode: strict
          allow: [$gostd, github.com/gowebpki/jcs, github.com/countersign/countersign/domain/internal]
        rules:
          files: ["**/domain/**/*.go", "**/domain/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/countersign/countersign/domain]
          deny:
            - {pkg: github.com/countersign/countersign/, desc: the rules know no adapter}
            - {pkg: go.temporal.io, desc: the rules know no adapter}
            - {pkg: os$, desc: the rules do no I/O}
        workflows:
          files: ["**/workflows/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, go.temporal.io/sdk, go.temporal.io/api/enums, github.com/countersign/countersign/domain]
        client:
          files: ["${config-path}/client/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/countersign/countersign/domain$, github.com/tmaxmax/go-sse]
        api:
          files: ["${config-path}/api/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/countersign/countersign/internal/control]
          deny:
            - {pkg: github.com/countersign/countersign/internal, desc: handlers go through control}
            - {pkg: go.temporal.io, desc: handlers go through control}
        web:
          files: ["**/internal/web/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/countersign/countersign/internal/control, github.com/countersign/countersign/internal/display, github.com/countersign/countersign/internal/format]
          deny:
            - {pkg: github.com/countersign/countersign/internal, desc: pages go through control}
            - {pkg: go.temporal.io, desc: pages go through control}
        worker:
          files: ["${config-path}/worker/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign/countersign/activities
            - github.com/countersign/countersign/domain
            - github.com/countersign/countersign/internal/signaler
            - github.com/countersign/countersign/workflows
          deny:
            - {pkg: github.com/countersign/countersign/, desc: the worker only registers and sweeps}
        store:
          files: ["**/internal/store/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign/countersign/domain
          deny:
            - {pkg: github.com/countersign/countersign/, desc: the store is below everything but domain}
        control-tools:
          files: ["**/internal/control/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/countersign/countersign/internal/connector/connection$
            - github.com/countersign/countersign/internal/connector/mail$
            - github.com/countersign/countersign/internal/connector/profile$
          deny:
            - {pkg: github.com/countersign/countersign/internal/connector/, desc: "control knows only connections, the local mailbox and profiles"}
        # The rest say who may import a package.
        top:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/testing/servertest/**"]
          deny:
            - {pkg: github.com/countersign/countersign/api, desc: only the command wires these}
            - {pkg: github.com/countersign/countersign/internal/cli, desc: only the command wires these}
            - {pkg: github.com/countersign/countersign/internal/web$, desc: only the command wires these}
            - {pkg: github.com/countersign/countersign/worker, desc: only the command wires these}
        runstate:
          files: ["!$test", "${config-path}/api/**", "**/internal/cli/**", "**/internal/web/**", "**/internal/display/**", "**/domain/policy/**"]
          deny:
            - {pkg: github.com/countersign/countersign/domain/runstate, desc: only what holds a run's lock may change the run}
        answers:
          files: ["!$test", "**/internal/cli/**", "**/internal/web/**", "**/internal/display/**"]
          deny:
            - {pkg: github.com/countersign/countersign/domain/policy, desc: "control works an answer out, so that the pages and the commands agree"}
        control:
          files: [$all, "!$test", "!**/cmd/**", "!${config-path}/api/**", "!**/internal/web/**", "!**/internal/testing/servertest/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/control, desc: only the API and the pages carry a caller's commands}
        activities:
          files: [$all, "!$test", "!**/cmd/**", "!${config-path}/worker/**", "!**/internal/testing/servertest/**"]
          deny:
            - {pkg: github.com/countersign/countersign/activities, desc: only the worker runs activities}
        workflow-names:
          files: [$all, "!$test", "!${config-path}/worker/**", "!**/internal/control/**", "!**/internal/signaler/**", "!**/internal/ops/temporalserver/**"]
          deny:
            - {pkg: github.com/countersign/countersign/workflows, desc: workflows are reached through the signaler}
        agent:
          files: [$all, "!$test", "!**/cmd/**", "!${config-path}/activities/**", "!**/internal/testing/servertest/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/agent, desc: only an activity takes a turn}
        model:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/agent/**", "!**/internal/roster/**", "!**/internal/ops/doctor/**", "!**/internal/ops/telemetry/**", "!**/internal/testing/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/model, desc: "only the agent calls a model, but for a test of one"}
        broker:
          files: [$all, "!$test", "!**/cmd/**", "!${config-path}/activities/**", "!**/internal/broker/**", "!**/internal/control/**", "!**/internal/testing/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/broker$, desc: a call reaches the broker as a step}
        catalog:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/agent/**", "!**/internal/broker/**", "!**/internal/connector/**", "!**/internal/control/**", "!**/internal/ops/doctor/**", "!**/internal/relay/**", "!**/internal/ops/telemetry/**", "!**/internal/testing/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/connector$, desc: there is one path to a connector}
        connectors:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/testing/**", "!**/internal/connector/**", "!**/internal/control/**", "!**/internal/ops/doctor/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/connector/, desc: tools are reached through the catalog}
        providers:
          files: [$all, "!$test", "!**/cmd/**", "!**/internal/testing/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/connector/gmail, desc: only the command names a provider}
            - {pkg: github.com/countersign/countersign/internal/connector/imap, desc: only the command names a provider}
        records:
          files: [$all, "!$test", "!**/cmd/**", "!${config-path}/activities/**", "!**/internal/agent/**", "!**/internal/ops/backup/**", "!**/internal/broker/**", "!**/internal/connector/**", "!**/internal/control/**", "!**/internal/ops/doctor/**", "!**/internal/signaler/**", "!**/internal/keys/**", "!**/internal/relay/**", "!**/internal/roster/**", "!**/internal/store/**", "!**/internal/ops/telemetry/**", "!**/internal/testing/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/store$, desc: callers go through control}
        sql:
          files: [$all, "!$test", "!**/internal/ops/backup/**", "!**/internal/store/**", "!**/internal/testing/**", "!**/clock_e2e.go"]
          deny:
            - {pkg: database/sql, desc: SQL belongs to the store}
            - {pkg: github.com/jackc, desc: SQL belongs to the store}
            - {pkg: modernc.org/sqlite, desc: SQL belongs to the store}
        temporal:
          files: [$all, "!$test", "!**/cmd/**", "!${config-path}/activities/**", "!${config-path}/worker/**", "!${config-path}/workflows/**", "!**/internal/ops/doctor/**", "!**/internal/signaler/**", "!**/internal/ops/temporalserver/**", "!**/internal/ops/telemetry/**", "!**/internal/testing/**"]
          deny:
            - {pkg: go.temporal.io, desc: Temporal is reached through the signaler}
        cel:
          files: [$all, "!**/domain/policy/**"]
          deny:
            - {pkg: cel.dev, desc: rules are compiled in domain/policy}
            - {pkg: github.com/santhosh-tekuri, desc: schemas are compiled in domain/policy}
        echo:
          files: [$all, "!$test", "!${config-path}/api/**", "!${config-path}/internal/ops/temporalserver/ui.go"]
          deny:
            - {pkg: github.com/labstack, desc: only the API and Temporal's UI use echo}
        temporal-server:
          files: [$all, "!**/cmd/**", "!**/internal/ops/temporalserver/*.go"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/ops/temporalserver, desc: only the command links the Temporal server}
            - {pkg: go.temporal.io/server, desc: only temporalserver links the Temporal server}
        temporal-worker-service:
          files: [$all]
          deny:
            - {pkg: go.temporal.io/server/temporal$, desc: "it links the clients of Kubernetes and of several clouds; see temporalserver/services.go"}
        relay:
          files: [$all, "!**/cmd/**", "!**/activities/*.go", "!$test", "!**/internal/testing/servertest/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/relay, desc: only an activity may cause an effect}
        testing:
          files: [$all, "!$test", "!**/internal/testing/**"]
          deny:
            - {pkg: github.com/countersign/countersign/internal/testing, desc: it is for tests}
  exclusions:
    rules:
      # Tests make up credentials, start the binary that they built, and read the files that it wrote.
      - {path: _test\.go, linters: [gosec], text: "G101|G204|G304|G702|G703"}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
