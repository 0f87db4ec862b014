FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY src src
COPY benches benches
RUN cargo install --locked --path . --root /out

FROM debian:bookworm-slim
# A mounted vault belongs to the host's user, which git refuses unless it is told otherwise.
# /data is open to all so that `docker run --user` can name that user.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory /vault \
    && useradd --uid 1000 --home-dir /data hive \
    && install -d -m 1777 /data \
    && install -d -o hive /vault
COPY --from=build /out/bin/hive-vault /usr/local/bin/hive-vault
ENV HOME=/data HIVE_VAULT_PATH=/vault
USER hive
VOLUME /data
ENTRYPOINT ["hive-vault"]
