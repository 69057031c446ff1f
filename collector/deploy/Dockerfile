# From the repository's root: docker build -f collector/deploy/Dockerfile -t hushbeat-collector .
# This image has the C compiler, perl and make that the collector's own copy of OpenSSL needs.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path collector --root /installed && mkdir /data

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /installed/bin/hushbeat-collector /usr/local/bin/
COPY --from=build --chown=nonroot:nonroot /data /data
# It refuses to start on this address without a read or admin token.
ENV HUSHBEAT_LISTEN=0.0.0.0:8787 HUSHBEAT_DATABASE=sqlite:///data/hushbeat.db
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["/usr/local/bin/hushbeat-collector"]
CMD ["serve"]
