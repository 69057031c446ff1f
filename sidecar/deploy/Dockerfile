# From the repository's root: docker build -f sidecar/deploy/Dockerfile -t hushbeat .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path sidecar --root /installed

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /installed/bin/hushbeat /usr/local/bin/
ENTRYPOINT ["/usr/local/bin/hushbeat"]
