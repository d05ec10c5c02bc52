x-decile: &decile
  build: .
  init: true
  restart: unless-stopped
  volumes:
    - home:/data
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  daemon:
    <<: *decile
    command: [run]
    # Time to record the order in flight.
    stop_grace_period: 2m

  page:
    <<: *decile
    # Every address of the container, which only this machine's loopback reaches.
    command: [serve, --bind, 0.0.0.0, --port, "8642"]
    ports:
      - 127.0.0.1:8642:8642
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8642), 5)"]

volumes:
  home:
