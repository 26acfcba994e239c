# Every key, at least once. Each release freezes a copy, which later ones must still load.
models:
  - name: main
    provider: anthropic
    base_url: https://models.example.org
    model: large
    api_key_env: MODEL_KEY
    context_tokens: 200000
    max_output_tokens: 4096
    thinking: adaptive
    price: {input: 3, output: 15, cached_input: 0.3, cache_write: 3.75}
    region: us
    capabilities: [reasoning]
    classification: confidential
  - {name: local, provider: openai, base_url: "https://local.example.org/v1", model: small, vision: false}
  - {name: gateway, api: responses, base_url: "https://gateway.example.org/v1", model: large, reasoning_effort: low, headers_from: {X-Team: TEAM}}
limits:
  window: 5h
  per_window: {tokens: 2000000, cost_usd: 10}
  per_week: {tokens: 9000000, cost_usd: 50}
microsoft: {client_id: app, tenant: common, login_url: "https://login.example.org", imap_address: "mail.example.org:993", smtp_address: "mail.example.org:587"}
gmail:
  client_id: example-client
  client_secret_env: GMAIL_CLIENT_SECRET
  api_url: https://mail.example.org/
  auth_url: https://mail.example.org/auth
  token_url: https://mail.example.org/token
  revoke_url: https://mail.example.org/revoke
mail:
  label: true
assurance:
  allowed_domains: [example.org, "*.example.com"]
  max_recipients: 5
  require_passkeys: true
  rules:
    - name: replies-only
      tools: [mail_send]
      require: has(arguments.reply_to_id)
      message: Only answer mail that has come in.
    - {name: short-runs, subject: run, require: run.steps <= 200}
  prohibited_memory:
    - {name: health, pattern: 'diagnos(is|ed)'}
  approvals:
    - {tools: [hold], roles: [approver], count: 2}
    - {classes: [financial], people: [ben, cleo]}
mcp_servers:
  - {name: memory, command: [memory-server], shared: true, unconfined: true}
  - name: files
    command: [files-server, --depth, 2]
    dir: notes
    env: {MODE: strict}
    max_sessions: 4
    env_from: {KEY: FILES_KEY}
    tenants: [default]
    timeout: 30s
    tools:
      buy_space: {class: financial, amount: euros}
      read: {class: read_only}
      share: {class: external_communication, recipient_fields: [with], idempotent: true}
      move:
        class: reversible_write
        undo: {tool: files_move, arguments: {from: arguments.to, to: arguments.from}}
  - name: crm
    url: https://crm.example.org/mcp
    token_env: CRM_TOKEN
    headers_from: {X-Team: CRM_TEAM}
    accept_read_only: [crm_search@0123456789abcdef]
  - name: wiki
    url: https://wiki.example.org/mcp
    oauth: true
    oauth_issuer: https://login.example.org
    oauth_hosts: [tokens.example.org]
    oauth_client_id: countersign
    oauth_client_secret_env: WIKI_CLIENT_SECRET
    oauth_scopes: [read, write]
tools:
  - name: hold
    description: Set an order aside, and tell its buyer.
    class: reversible_write
    executor: caller
    schema: {type: object, properties: {order: {type: string}, buyer: {type: string}}}
    report_within: 5m
    recipient_fields: [buyer]
    undo: {tool: release, arguments: {order: arguments.order}}
  - {name: refund, class: financial, amount: cents, executor: caller, schema: {type: object, properties: {cents: {type: integer}}}}
  - {name: release, class: reversible_write, executor: caller, schema: {type: object}}
web_fetch:
  allowed_hosts: [docs.example.org, "*.example.com"]
  allowed_networks: [192.0.2.0/24]
code:
  python: /opt/countersign/python/bin/python
  timeout: 2m
browser:
  chromium: chromium
webhooks:
  - name: phone
    url: https://ntfy.example.org/topic
    format: ntfy
    secret_env: WEBHOOK_SECRET
    events: [approval, question]
    tenants: [default]
  - {name: team, url_env: SLACK_WEBHOOK_URL, format: slack, secret_env: WEBHOOK_SECRET}
oidc:
  issuer: https://id.example.org
  client_id: countersign
  client_secret_env: OIDC_CLIENT_SECRET
  assume_email_verified: true
  trust_unverified_email: true
rate_limit:
  requests_per_minute: 600
