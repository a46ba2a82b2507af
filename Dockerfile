# docker build -t pasbr .                      for a CPU
# docker build -t pasbr-gpu --target gpu .     for an NVIDIA GPU
FROM python:3.11-slim AS base
ENV VIRTUAL_ENV=/opt/pasbr PATH=/opt/pasbr/bin:$PATH PASBR_HOME=/var/lib/pasbr PASBR_HOST=0.0.0.0

FROM base AS tools
ENV UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN python -m pip install --no-cache-dir uv && python -m venv --without-pip "$VIRTUAL_ENV"

# Dependencies come before the source, so that a change to the code does not download PyTorch again.
FROM tools AS build-cpu
ENV UV_TORCH_BACKEND=cpu
RUN uv pip install -c constraints.txt -r pyproject.toml --extra s3
COPY . .
RUN uv pip install --no-deps .

# PyTorch's wheel brings the CUDA libraries, and ONNX Runtime uses the same ones.
FROM tools AS build-gpu
RUN uv pip install -c constraints.txt -r pyproject.toml --extra s3
# The two packages install the same module, so one must make way for the other.
RUN uv pip uninstall onnxruntime && uv pip install "onnxruntime-gpu$(grep -oP '^onnxruntime\K==.*' constraints.txt)"
COPY . .
RUN uv pip install --no-deps .

FROM base AS runtime
RUN useradd --uid 10001 --create-home pasbr && install -d -o pasbr -g pasbr "$PASBR_HOME"
COPY --chmod=755 deploy/first-model.sh /usr/local/bin/pasbr-first-model
USER 10001
WORKDIR /home/pasbr
VOLUME /var/lib/pasbr
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready', timeout=5)"]
CMD ["pasbr", "serve"]

# Its CUDA 13 needs NVIDIA driver 580 or newer on the host.
FROM runtime AS gpu
# GKE mounts the driver's libraries here, and leaves it to the image to look for them.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
COPY --from=build-gpu /opt/pasbr /opt/pasbr

FROM runtime AS cpu
COPY --from=build-cpu /opt/pasbr /opt/pasbr
