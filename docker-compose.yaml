# Countersign at its grown size. See docs/operating.md.
name: countersign

x-countersign: &countersign
  build: .
  restart: unless-stopped
  # Requests in flight are given time to finish, and a send to be recorded.
  stop_grace_period: 2m
  depends_on:
    temporal: {condition: service_healthy}
  # Secrets that the config names, such as OPENAI_API_KEY, and COUNTERSIGN_MODEL.
  env_file: [{path: .env, required: false}]
  environment:
    COUNTERSIGN_DATABASE_URL: postgres://countersign:${POSTGRES_PASSWORD:-countersign}@postgres/countersign?sslmode=disable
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

  # It has no authentication, so its port is not published.
  temporal:
    image: temporalio/auto-setup:1.29.1
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: countersign
      POSTGRES_PWD: ${POSTGRES_PASSWORD:-countersign}
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default, --address, "temporal:7233"]
      interval: 2s
      retries: 90

  temporal-ui:
    image: temporalio/ui:2.43.3
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    ports: ["127.0.0.1:8233:8080"]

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
