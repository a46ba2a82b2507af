# docker compose -f docker-compose.yml -f deploy/docker-compose.gpu.yml up --build
# Needs the NVIDIA Container Toolkit, and driver 580 or newer. Without a working GPU these services stop with an error.
x-gpu: &gpu
  build: {target: gpu}
  environment:
    PASBR_DEVICE: cuda
    PASBR_ENGINE: ${PASBR_ENGINE:-torch}
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  train: *gpu
  api: *gpu
  retrain: *gpu
