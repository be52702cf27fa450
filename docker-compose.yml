# docker compose up -d --scale worker=2      the review page on http://127.0.0.1:6070, and Grafana on :3000
# docker compose --profile demo up -d        the same, fed the demo's invented posts
name: streamstylo

x-streamstylo: &streamstylo
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    STREAMSTYLO_BROKER: kafka:19092
    STREAMSTYLO_LANGUAGETOOL: http://languagetool:8010
  # Any other STREAMSTYLO_* settings, and Kafka's secrets.
  env_file: [{path: .env, required: false}]

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 2m

  topics:
    <<: *streamstylo
    command: [topics, apply]
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}

  # It publishes no port and has no container name, so that it can be scaled.
  worker:
    <<: *streamstylo
    command: [run]
    restart: unless-stopped
    stop_grace_period: 1m
    volumes: ["workers:/data"]  # each replica locks a folder of its own; Kafka holds what it is rebuilt from
    depends_on:
      topics: {condition: service_completed_successfully}
      languagetool: {condition: service_started}

  # Its first start prints the page's address with a token, unless .env sets STREAMSTYLO_TOKEN.
  review:
    <<: *streamstylo
    command: [serve, --kafka]
    restart: unless-stopped
    ports: ["127.0.0.1:6070:6070"]
    volumes: ["review:/data"]
    environment:
      STREAMSTYLO_BROKER: kafka:19092
      STREAMSTYLO_REVIEW_BIND: 0.0.0.0
      STREAMSTYLO_REVIEW_HOSTS: review
      STREAMSTYLO_REVIEW_FOLDER: /data/review
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:6070/healthz', timeout=5)"]
    depends_on:
      topics: {condition: service_completed_successfully}

  languagetool:
    image: erikvl87/languagetool:6.8
    restart: unless-stopped
    environment:
      Java_Xmx: 1500m
      langtool_pipelineCaching: "true"
      langtool_maxPipelinePoolSize: 20
      langtool_pipelineExpireTimeInSeconds: 3600
      langtool_maxSpellingSuggestions: -1
    # The image has a health check of its own, which checks a sentence.

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 15s
      start_period: 1m

  grafana:
    image: grafana/grafana:12.2.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      # There is no admin and no way to log in. Visitors can only look, and no metric holds an account or text.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamstylo-health.json
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 15s
      start_period: 1m
    depends_on:
      prometheus: {condition: service_healthy}

  demo:
    <<: *streamstylo
    profiles: [demo]
    # Two posts a second, so that the dashboards have something to draw.
    entrypoint: [sh, -c]
    command:
      - streamstylo demo --sample | while read -r post; do printf '%s\n' "$$post"; sleep 0.5; done | streamstylo send -
    healthcheck: {disable: true}
    depends_on:
      worker: {condition: service_healthy}
      prometheus: {condition: service_healthy}

volumes:
  kafka:
  workers:
  review:
  prometheus:
