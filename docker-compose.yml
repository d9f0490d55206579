# `make up` writes the secrets to .env and starts all this. See docs/deployment.md.
name: demur

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-demur: &demur
  <<: *service
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 70s # longer than timeout_s, so that requests under way can finish
  volumes:
    - ./deploy/config:/etc/demur:ro
  env_file:
    - path: .env.demur # providers' keys, webhook secrets and further callers' keys
      required: false

x-demur-environment: &demur-environment
  DEMUR_CONFIG: /etc/demur/demur.toml
  DEMUR_DATABASE_URL: postgresql://demur:${POSTGRES_PASSWORD:?run make .env}@postgres/demur
  DEMUR_REDIS_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6

services:
  gateway:
    <<: *demur
    ports: ["${GATEWAY_ADDRESS:-127.0.0.1}:8080:8080"]
    environment:
      <<: *demur-environment
      SCORE_KEY: ${SCORE_KEY:?run make .env}
      REVIEW_KEY: ${REVIEW_KEY:?run make .env}
      VLLM_API_KEY: ${VLLM_API_KEY:?run make .env}
      DEMUR_SURROGATES__OPEN__MODEL: &surrogate-model ${SURROGATE_MODEL:-Qwen/Qwen3-8B-Base}
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
      vllm: {condition: service_healthy}
      checker: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]

  worker:
    <<: *demur
    command: [demur-worker, --host, 0.0.0.0]
    environment: *demur-environment
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/metrics')"]

  # On the CPU, as vLLM claims nearly all of the GPU's memory.
  checker:
    <<: *demur
    build:
      context: .
      args: {EXTRAS: "[embedded,otel]"}
    command: [demur-worker, checker, --host, 0.0.0.0, --key-env, VLLM_API_KEY]
    env_file: []
    environment:
      VLLM_API_KEY: ${VLLM_API_KEY:?run make .env}
    volumes:
      - checker:/data
    healthcheck:
      <<: *health
      start_period: 15m # the first start downloads the model
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/healthz')"]

  # Never publish this one: its key leaves /tokenize, /invocations and other routes open.
  vllm:
    <<: *service
    image: vllm/vllm-openai:v0.35.0 # needs NVIDIA driver 580 or later
    command:
      - *surrogate-model
      - --max-model-len=8192
      - --max-num-batched-tokens=16384
      - --max-num-queued-reqs=4096
      - --enable-prefix-caching
      - --block-size=32
      - --logprobs-mode=raw_logprobs
      - --generation-config=vllm
      - '--hf-overrides={"head_dtype":"float32"}'
      - --shutdown-timeout=30
    stop_grace_period: 40s
    environment:
      VLLM_API_KEY: ${VLLM_API_KEY:?run make .env}
      HF_TOKEN: ${HF_TOKEN:-}
      VLLM_NO_USAGE_STATS: "1"
    shm_size: 4gb
    volumes:
      - models:/root/.cache/huggingface
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
    healthcheck:
      <<: *health
      start_period: 30m # the first start downloads the model
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]

  postgres:
    <<: *service
    image: postgres:17.6-alpine
    environment:
      POSTGRES_USER: demur
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes:
      - ledger:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, demur]

  redis:
    <<: *service
    image: redis:7.4.6-alpine
    # Only keys with an expiry are evicted: cached signals can go, and an event stream can't.
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?run make .env}", --appendonly, "yes",
              --maxmemory, 512mb, --maxmemory-policy, volatile-lru]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    volumes:
      - redis:/data
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.2.0
    ports: ["${GRAFANA_ADDRESS:-127.0.0.1}:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/demur.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

volumes:
  checker:
  grafana:
  ledger:
  models:
  prometheus:
  redis:
