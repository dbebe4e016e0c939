# docker build -f deploy/Dockerfile -t knaster .
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
ARG KNASTER_MICROMAMBA_RELEASES
WORKDIR /src
COPY . .
# The cache keeps the toolchain and the objects for the next build.
RUN --mount=type=cache,target=/root/.cache,sharing=locked ./dev tools/dist && ./dev bazel shutdown \
    && rm -r dist/knaster/include

# `--build-context release=dist/knaster` puts a finished tree in this stage's place, and nothing is compiled.
FROM scratch AS release
COPY --from=build /src/dist/knaster /

FROM ${BASE}
# The authorities are for the command, as when it moves a workspace to a daemon with a public certificate.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /var/lib/knaster --no-create-home --shell /usr/sbin/nologin knaster \
    && install -d -o knaster -g knaster -m 700 /var/lib/knaster
COPY --from=release / /opt/knaster
COPY deploy/knaster-rebalance /opt/knaster/bin/
# The tree has the CUDA runtime and NVRTC, and --gpus adds the driver. NVIDIA_VISIBLE_DEVICES stays unset: `all` would
# hand every GPU of a node to a pod that asked for none.
ENV PATH=/opt/knaster/bin:$PATH NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the driver here, and does not tell the loader. The tree's own libraries still come first.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
VOLUME /var/lib/knaster
EXPOSE 7470 7471
# The health port is plaintext, whatever TLS or token the container's environment gives the command.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["env", "-i", "/opt/knaster/bin/knaster", "--server", "127.0.0.1:7471", "--timeout", "4", "health"]
# It refuses to start until its arguments add TLS and tokens, or --insecure.
ENTRYPOINT ["knasterd", "--listen", "0.0.0.0:7470", "--health-listen", "0.0.0.0:7471", "--data-dir", "/var/lib/knaster"]
