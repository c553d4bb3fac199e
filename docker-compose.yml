# MCP Box with PostgreSQL: `docker compose up`. Settings go in .env. See docs/reference/deployment.md.
name: mcp-box

# PostgreSQL refuses the files of another major version, so change that through a backup.
x-postgres-image: &postgres-image ${MCP_BOX_POSTGRES_IMAGE:-postgres:17}

services:
  mcp-box:
    container_name: mcp-box-server
    image: mcp-box
    pull_policy: build
    build:
      context: .
      args:
        BASE_IMAGE: ${MCP_BOX_BASE_IMAGE:-node:24-trixie-slim}
    restart: unless-stopped
    # The same numbers inside and out, so the URLs that the server gives work on the host.
    ports:
      - 127.0.0.1:47070:47070
      - 127.0.0.1:47071:47071
    env_file:
      - path: .env
        required: false
    # These win over .env, whose values would describe the host. DATABASE_URL still wins over DB_*.
    environment:
      MCP_BOX_HOME: /app/mcp-box
      MCP_BOX_COMMAND: docker exec -i mcp-box-server mcp-box
      MCP_BOX_CACHE_DIR: ''
      MCP_BOX_PYTHON: ''
      DB_HOST: /run/postgresql
      DB_PORT: '5432'
      DB_NAME: mcpbox
      DB_USER: mcpbox
      # From the shell, or else from .env, where any other OTEL_ variable goes too.
      OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
      OTEL_EXPORTER_OTLP_PROTOCOL: ${OTEL_EXPORTER_OTLP_PROTOCOL:-}
      OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: ${OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:-}
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: ${OTEL_EXPORTER_OTLP_TRACES_PROTOCOL:-}
      OTEL_EXPORTER_OTLP_TRACES_HEADERS: ${OTEL_EXPORTER_OTLP_TRACES_HEADERS:-}
      OTEL_TRACES_EXPORTER: ${OTEL_TRACES_EXPORTER:-}
      OTEL_SDK_DISABLED: ${OTEL_SDK_DISABLED:-}
      OTEL_SERVICE_NAME: ${OTEL_SERVICE_NAME:-}
      OTEL_RESOURCE_ATTRIBUTES: ${OTEL_RESOURCE_ATTRIBUTES:-}
      OTEL_TRACES_SAMPLER: ${OTEL_TRACES_SAMPLER:-}
      OTEL_TRACES_SAMPLER_ARG: ${OTEL_TRACES_SAMPLER_ARG:-}
      OTEL_PROPAGATORS: ${OTEL_PROPAGATORS:-}
    volumes:
      - config:/app/mcp-box/config
      - data:/app/mcp-box/data
      - logs:/app/mcp-box/logs
      - socket:/run/postgresql
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      - seccomp=./deploy/seccomp.json
      # bubblewrap must mount in its namespaces, and mount a new /proc.
      - apparmor=unconfined
      - systempaths=unconfined
    stop_grace_period: 20s
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: '3' }
    depends_on:
      database: { condition: service_healthy }
      volumes: { condition: service_completed_successfully }

  # It has no network, and so needs no password: only the server can reach its socket.
  database:
    image: *postgres-image
    restart: unless-stopped
    network_mode: none
    environment:
      # The default of images up to 17. Later ones would look elsewhere, and refuse the volume.
      PGDATA: /var/lib/postgresql/data
      POSTGRES_DB: mcpbox
      POSTGRES_USER: mcpbox
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes:
      - database:/var/lib/postgresql/data
      - socket:/var/run/postgresql
    # Images from 18 on would otherwise leave an anonymous volume here.
    tmpfs: [/var/lib/postgresql]
    healthcheck:
      # Over TCP, which the image's temporary first-start server does not answer.
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=mcpbox]
      interval: 3s
      start_period: 60s

  # Gives the volumes to the server's user, and exits. So the server itself is never root.
  volumes:
    image: *postgres-image
    network_mode: none
    working_dir: /volumes
    entrypoint: [env]
    command: [sh, -c, 'find config data logs ! -user "$${OWNER%:*}" -exec chown -h "$$OWNER" {} +']
    environment:
      OWNER: '1000:1000'
    volumes:
      - config:/volumes/config
      - data:/volumes/data
      - logs:/volumes/logs
    # The image would otherwise leave an anonymous volume at one of these.
    tmpfs: [/var/lib/postgresql, /var/lib/postgresql/data]
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]

# config holds the keys. data holds each upload's /data, the cache, and ~/.ssh unless you share yours.
# Existing volumes of these names are used as they are, with a warning from Compose.
volumes:
  config: { name: mcp-box-config }
  data: { name: mcp-box-data }
  logs: { name: mcp-box-logs }
  database: { name: mcp-box-database }
  socket: { name: mcp-box-socket }
