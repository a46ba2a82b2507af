# docker compose up                                                   serves the synthetic shop
# PASBR_LOG=./clicks.csv PASBR_ITEMS=./items.csv docker compose up    trains on your log, then serves it
# PASBR_ITEMS=./items.csv docker compose up                           starts from your feed alone
# docker compose --profile monitoring up                              adds Prometheus, and Grafana on port 3000
name: pasbr

x-pasbr: &pasbr
  build: {context: ., target: cpu}
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  redis:
    image: redis:7.4-alpine
    # When it is full it refuses clicks. An eviction policy would drop acknowledged ones without a word.
    command: >-
      redis-server --appendonly yes --save ""
      --maxmemory ${PASBR_REDIS_MEMORY:-1gb} --maxmemory-policy noeviction
    volumes: [redis:/data]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 2s, retries: 30}
    restart: unless-stopped

  train:
    <<: *pasbr
    command: [pasbr-first-model]
    environment:
      LOG: ${PASBR_LOG:+/data/log/${PASBR_LOG}}
      ITEMS: ${PASBR_ITEMS:+/data/items/${PASBR_ITEMS}}
      TRAIN_OPTIONS: ${PASBR_TRAIN_OPTIONS:-}
    volumes:
      - home:/var/lib/pasbr
      # Each file keeps its name, and a mistyped one is an error and not a new, empty folder.
      - type: bind
        source: ${PASBR_LOG:-/dev/null}
        target: /data/log/${PASBR_LOG:-none}
        read_only: true
        bind: {create_host_path: false}
      - type: bind
        source: ${PASBR_ITEMS:-/dev/null}
        target: /data/items/${PASBR_ITEMS:-none}
        read_only: true
        bind: {create_host_path: false}
    healthcheck: {disable: true}

  api:
    <<: *pasbr
    command: [pasbr, serve]
    environment:
      PASBR_REDIS: redis://redis:6379
      PASBR_ADMIN_KEY: ${PASBR_ADMIN_KEY:-}
      PASBR_API_KEY: ${PASBR_API_KEY:-}
      PASBR_CORS_ORIGINS: ${PASBR_CORS_ORIGINS:-}
      PASBR_USER_KEY: ${PASBR_USER_KEY:-}
      PASBR_LIVE_COUNTS: ${PASBR_LIVE_COUNTS:-}
      PASBR_EXPLORE: ${PASBR_EXPLORE:-}
    ports: ["127.0.0.1:${PASBR_PORT:-8000}:8000"]
    volumes: [home:/var/lib/pasbr]
    depends_on:
      redis: {condition: service_healthy}
      train: {condition: service_completed_successfully}
    stop_grace_period: 30s
    restart: unless-stopped

  retrain:
    <<: *pasbr
    command: [pasbr, retrain, --every, "${PASBR_RETRAIN_EVERY:-6h}"]
    cpu_shares: 32  # of the usual 1,024, so that shoppers come first
    environment:
      PASBR_REDIS: redis://redis:6379
    volumes: [home:/var/lib/pasbr]
    depends_on:
      api: {condition: service_healthy}
    healthcheck: {disable: true}
    restart: unless-stopped

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    # Anyone on this machine may look, and there is no account with a well-known password.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pasbr.json
      # Each of these would contact another site.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PLUGIN_ADMIN_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    volumes:
      - ./deploy/monitoring/grafana-datasource.yml:/etc/grafana/provisioning/datasources/pasbr.yml:ro
      - ./deploy/monitoring/grafana-provider.yml:/etc/grafana/provisioning/dashboards/pasbr.yml:ro
      - ./deploy/monitoring/dashboard.json:/etc/grafana/dashboards/pasbr.json:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

volumes:
  home:
  prometheus:
  redis:
