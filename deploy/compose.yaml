# docker compose -f deploy/compose.yaml up
name: knaster

services:
  knaster:
    image: knaster
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # No TLS and no tokens, so the port is published to this host alone.
    command: [--insecure, --metrics-listen, "0.0.0.0:7472"]
    ports: ["127.0.0.1:7470:7470"]
    volumes: ["data:/var/lib/knaster"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Before it exits, the daemon reads its durable files, and mends any that is damaged.
    stop_grace_period: 5m
    # The daemon exits after a sticky CUDA error, and counts on being started again.
    restart: unless-stopped

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - metrics:/prometheus
    restart: unless-stopped

volumes:
  data:
  metrics:
