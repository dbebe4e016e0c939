# docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up
services:
  knaster:
    # With --backend cuda, a GPU that is missing or unusable is an error.
    command: [--insecure, --metrics-listen, "0.0.0.0:7472", --backend, cuda]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
