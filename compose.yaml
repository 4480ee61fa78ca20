# A whole cluster on one machine, to try it out: its passwords are no secret.
#
#   docker compose up --build --wait
#   docker compose exec gateway hookline send stripe samples/dispute.json
#   docker compose logs gateway    # has the approval link

name: hookline

x-hookline: &hookline
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["./examples/disputes:/environment:ro"]
  working_dir: /environment
  environment:
    HOOKLINE_DATABASE_URL: postgresql://hookline:hookline@postgres:5432/hookline
    HOOKLINE_KAFKA_BROKERS: kafka:9092
    HOOKLINE_PUBLIC_URL: ${HOOKLINE_PUBLIC_URL:-http://127.0.0.1:8400}
    # Without one, the API refuses every request.
    HOOKLINE_API_KEY: ${HOOKLINE_API_KEY:-}
    HOOKLINE_SECRET_STRIPE: ${HOOKLINE_SECRET_STRIPE:-whsec_example}

x-server: &server
  <<: *hookline
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    publish: {condition: service_completed_successfully}
    # A server waits for Kafka by itself.
    kafka: {condition: service_started}
  # The image has no curl.
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:8400/readyz")
    interval: 5s
    start_period: 60s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: hookline
      POSTGRES_PASSWORD: hookline
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hookline]
      interval: 2s
      start_period: 60s

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

  migrate:
    <<: *hookline
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  publish:
    <<: *hookline
    command: [publish, /environment]
    depends_on:
      migrate: {condition: service_completed_successfully}

  gateway:
    <<: *server
    command: [serve, gateway, --host, 0.0.0.0, --port, "8400"]
    ports: ["127.0.0.1:8400:8400"]

  runtime:
    <<: *server
    command: [serve, runtime, --host, 0.0.0.0, --port, "8400"]

volumes:
  postgres:
  kafka:
