# Countersign at its grown size. See docs/operate/server.md.
name: countersign

x-countersign: &countersign
  build: .
  restart: unless-stopped
  # Requests in flight are given time to finish, and a send to be recorded.
  stop_grace_period: 2m
  depends_on:
    temporal-namespace: {condition: service_completed_successfully}
  # Secrets that the config names, such as OPENAI_API_KEY, and COUNTERSIGN_MODEL.
  env_file: [{path: .env, required: false}]
  environment:
    COUNTERSIGN_DATABASE_URL: postgres://countersign@postgres/countersign?sslmode=disable
    # Not in the address, where a / or an @ in it would have to be escaped.
    PGPASSWORD: ${POSTGRES_PASSWORD:-countersign}
    COUNTERSIGN_TEMPORAL_ADDRESS: temporal:7233
  # The keys, the owner's token, the config and the local mailbox.
  volumes: [data:/data]

services:
  postgres:
    image: postgres:17
    # Temporal and each of our processes keep a pool, and together they outgrow the default of 100.
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-countersign}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, countersign]
      interval: 2s
      retries: 60

  # Makes Temporal's two databases, or brings them up to date.
  temporal-schema:
    image: &temporal-tools temporalio/admin-tools:1.29.1-tctl-1.18.4-cli-1.5.0
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: countersign
      SQL_PASSWORD: ${POSTGRES_PASSWORD:-countersign}
    entrypoint: [sh, -ec]
    command:
      - |
        prepare() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema --version 0.0
          temporal-sql-tool --db "$$1" update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  # It has no authentication, so neither it nor a UI for it has a published port.
  temporal:
    image: temporalio/server:1.29.1
    restart: unless-stopped
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: countersign
      POSTGRES_PWD: ${POSTGRES_PASSWORD:-countersign}

  temporal-namespace:
    image: *temporal-tools
    depends_on: [temporal]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [sh, -ec]
    command:
      - |
        until temporal operator namespace describe --namespace default; do
          temporal operator namespace create --namespace default || true
          sleep 2
        done

  api:
    <<: *countersign
    command: [serve, --no-worker, --listen, "0.0.0.0:7420"]
    ports: ["127.0.0.1:7420:7420"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:7420/readyz"]
      interval: 5s
      retries: 30

  worker:
    <<: *countersign
    command: [worker]
    deploy: {replicas: 2}

volumes:
  data:
  postgres:
