# longarm's images. Build them from the top of the repository:
#
#   docker build -f deploy/Dockerfile --target coordinator -t longarm .
#   docker build -f deploy/Dockerfile --target executor -t longarm-executor .
#   docker build -f deploy/Dockerfile -t longarm-standalone .
#
# Railway builds the last stage, and refuses VOLUME and ordinary cache mounts, so there are none.

ARG BUILDER=docker.io/library/rust:1.95-slim-trixie
ARG BASE=docker.io/library/debian:trixie-slim
# `source` compiles the binaries, and `prebuilt` takes them from target/release.
ARG BINARIES=source

FROM ${BUILDER} AS source
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p longarm -p longarm-executor \
    && mkdir /binaries \
    && mv target/release/longarm target/release/longarm-executor /binaries/ \
    && rm -rf target

FROM scratch AS prebuilt
COPY target/release/longarm target/release/longarm-executor /binaries/

# Podman 4.3 does not see an argument's default when it decides which stages are needed.
FROM ${BINARIES:-source} AS binaries

FROM ${BASE} AS base
COPY deploy/image/ /usr/local/lib/longarm/
# Each list of packages may be emptied where BASE has them already.
ARG BASE_PACKAGES="ca-certificates tini tzdata"
RUN sh /usr/local/lib/longarm/install-packages ${BASE_PACKAGES} \
    && echo 'longarm:x:10001:10001::/home/longarm:/bin/bash' >> /etc/passwd \
    && echo 'longarm:x:10001:' >> /etc/group \
    && install -d -o 10001 -g 10001 -m 700 /home/longarm /var/lib/longarm /var/lib/longarm-executor
ENV LANG=C.UTF-8 \
    LONGARM_HOME=/var/lib/longarm \
    LONGARM_EXECUTOR_HOME=/var/lib/longarm-executor
WORKDIR /home/longarm

FROM base AS tools
ARG TOOL_PACKAGES="build-essential curl file git jq less nodejs npm openssh-client patch procps python3 python3-pip python3-venv ripgrep unzip wget xz-utils zip"
ARG EXTRA_PACKAGES=""
RUN sh /usr/local/lib/longarm/install-packages ${TOOL_PACKAGES} ${EXTRA_PACKAGES}

FROM tools AS executor
COPY --from=binaries /binaries/longarm-executor /usr/local/bin/
USER 10001:10001
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["longarm-executor", "status"]
ENTRYPOINT ["sh", "/usr/local/lib/longarm/entrypoint", "longarm-executor"]
CMD ["run"]

# For an outside PostgreSQL and executors elsewhere.
FROM base AS coordinator
COPY --from=binaries /binaries/longarm /usr/local/bin/
ENV LONGARM_LISTEN__ALL_INTERFACES=true
USER 10001:10001
EXPOSE 7420 7421
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s CMD ["longarm", "status"]
ENTRYPOINT ["sh", "/usr/local/lib/longarm/entrypoint", "longarm"]
CMD ["serve"]

# The coordinator with PostgreSQL's programs for its embedded database, and tools for its local executor.
FROM tools AS standalone
ARG DATABASE_PACKAGES="postgresql-17 postgresql-17-pgvector"
RUN sh /usr/local/lib/longarm/install-packages ${DATABASE_PACKAGES}
COPY --from=binaries /binaries/ /usr/local/bin/
ENV LONGARM_LISTEN__ALL_INTERFACES=true
USER 10001:10001
EXPOSE 7420 7421
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s CMD ["longarm", "status"]
ENTRYPOINT ["sh", "/usr/local/lib/longarm/entrypoint", "longarm"]
CMD ["serve"]
