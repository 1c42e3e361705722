# A standalone broker with the daemon beside it. After "make dist":
#   docker compose --file docker/compose.yaml up --build
name: filterd
services:
  daemon:
    build:
      context: ../dist
      dockerfile: ../docker/daemon.Dockerfile
    command: [serve, --listen, "unix:///run/filterd/filterd.sock", --socket-mode, "0660", --metrics-address, "0.0.0.0:9650"]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    ports: ["127.0.0.1:9650:9650"]
    volumes: ["socket:/run/filterd"]
  broker:
    build:
      context: ../dist
      dockerfile: ../docker/broker.Dockerfile
    command: [sh, -c, "bin/apply-config-from-env.py conf/standalone.conf && exec bin/pulsar standalone --no-functions-worker --no-stream-storage"]
    environment:
      PULSAR_PREFIX_filterdAddress: unix:///run/filterd/filterd.sock
      PULSAR_PREFIX_advertisedAddress: localhost
    # The first image to mount the volume gives it its owner.
    depends_on: [daemon]
    ports: ["127.0.0.1:6650:6650", "127.0.0.1:8080:8080"]
    volumes: ["socket:/run/filterd"]
volumes:
  socket:
