# Chronos and one Kafka broker, for trying things out. From the repository's root:
#
#   CHRONOS_PASSWORD=… docker compose -f deploy/compose.yaml up
#
# Kafka is then at localhost:9092, Chronos at localhost:5433, and the console at https://localhost:8433.
name: chronos

services:
  chronos:
    build: ..
    environment:
      CHRONOS_KAFKA: kafka:19092
      CHRONOS_PASSWORD: ${CHRONOS_PASSWORD:?choose a password for the user chronos}
    ports:
      - 127.0.0.1:5433:5433
      - 127.0.0.1:8433:8433
    volumes:
      - chronos:/data
    stop_grace_period: 1m
    depends_on:
      kafka:
        condition: service_healthy

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Sinks use transactions, whose topic wants three brokers by default.
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 5s
      timeout: 15s
      retries: 24

volumes:
  chronos:
  kafka:
