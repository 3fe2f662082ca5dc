# Two replicas behind nginx:  EARMARK_API_KEYS=... docker compose up --build --wait
name: earmark

x-hardened: &hardened
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  # Both stop as soon as their work is done. This is for the longest upload.
  stop_grace_period: 1h

x-replica: &replica
  <<: *hardened
  build: .
  environment:
    EARMARK_API_KEYS: ${EARMARK_API_KEYS:?set it to a secret, such as the output of openssl rand -hex 24}
    EARMARK_MODEL: ${EARMARK_MODEL:-}
    EARMARK_ALLOWED_ORIGINS: ${EARMARK_ALLOWED_ORIGINS:-}
  # The replica takes its threads and its limits from this quota.
  cpus: ${REPLICA_CPUS:-2}
  volumes:
    - models:/models
    # Uploads wait here, in files with no name.
    - /tmp

services:
  earmark-1: *replica
  earmark-2: *replica
  nginx:
    <<: *hardened
    image: nginxinc/nginx-unprivileged:1.28-alpine
    ports:
      # This is plain HTTP. Publish it beyond loopback only behind TLS.
      - ${PUBLISH:-127.0.0.1:8000}:8080
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
      - /tmp
    depends_on:
      earmark-1: {condition: service_healthy}
      earmark-2: {condition: service_healthy}

volumes:
  models:
