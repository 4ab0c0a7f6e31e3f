# UNTESTED: this passes `docker compose config`, and has never been started. docs/cluster.md says how to use it.
name: cordon

x-node: &node
  build: { context: .., dockerfile: deploy/Containerfile }
  environment:
    DATABASE_URL: postgres://cordon:${POSTGRES_PASSWORD:?Set it to a password of letters and digits}@postgres/cordon
    CORDON_MASTER_KEY: ${CORDON_MASTER_KEY:?Set it to the output of openssl rand -hex 32, and keep a copy}
    OPENAI_API_KEY: ${OPENAI_API_KEY:?Set it, or change the model in cluster/cordon.yaml}
  depends_on:
    postgres: { condition: service_healthy }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:7878/livez').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s
  # Keep this 15 s above server.drain.
  stop_grace_period: 35s
  restart: unless-stopped

x-worker: &worker
  <<: *node
  command: [worker, --port, "7878", --running, "64", --config, /etc/cordon/cordon.yaml]
  # The shell and local MCP servers are withheld without these: see docs/sandbox.md.
  # security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

services:
  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: cordon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cordon]
      interval: 2s
      retries: 30
    restart: unless-stopped

  server-1: &server
    <<: *node
    volumes: ["./cluster:/etc/cordon:ro"]
  server-2: *server

  # A worker's volume holds its staged workspaces, so each has one of its own, which outlasts the container.
  worker-1:
    <<: *worker
    volumes: ["./cluster:/etc/cordon:ro", "worker-1:/var/lib/cordon"]
  worker-2:
    <<: *worker
    volumes: ["./cluster:/etc/cordon:ro", "worker-2:/var/lib/cordon"]

  proxy:
    image: docker.io/library/caddy:2
    configs: [{ source: caddy, target: /etc/caddy/Caddyfile }]
    volumes: ["proxy:/data"]
    ports: ["127.0.0.1:8443:8443"]
    networks:
      default: { ipv4_address: 172.30.78.2 }
    restart: unless-stopped

configs:
  caddy:
    content: |
      https://localhost:8443 {
        tls internal
        reverse_proxy server-1:7878 server-2:7878 {
          health_uri /healthz
          health_interval 2s
          lb_try_duration 5s
        }
      }

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.78.0/24, ip_range: 172.30.78.128/25 }]

volumes:
  postgres:
  proxy:
  worker-1:
  worker-2:
