# Gives the app the NVIDIA GPUs: docker compose -f docker/compose.yaml -f docker/compose.gpu.yaml …
services:
  app:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
