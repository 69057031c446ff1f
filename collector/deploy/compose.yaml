# The collector on PostgreSQL. Give the variables in the environment, or in a .env file here.
name: hushbeat

services:
  collector:
    build:
      context: ../..
      dockerfile: collector/deploy/Dockerfile
    environment:
      HUSHBEAT_DATABASE: postgres://hushbeat@database/hushbeat
      # Apart from the URL, where some characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      HUSHBEAT_ADMIN_TOKEN: ${HUSHBEAT_ADMIN_TOKEN:?choose an admin token}
      HUSHBEAT_READ_TOKEN: ${HUSHBEAT_READ_TOKEN:-}
      HUSHBEAT_INGEST_TOKEN: ${HUSHBEAT_INGEST_TOKEN:-}
      # A proxy on the host arrives from one of Docker's own networks.
      HUSHBEAT_TRUSTED_PROXY: 172.16.0.0/12
    # Loopback only: a TLS proxy faces the network.
    ports: ["127.0.0.1:8787:8787"]
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: hushbeat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hushbeat]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  database:
