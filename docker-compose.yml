# Put SIGFACTOR_API_KEY and REDIS_PASSWORD in .env, each from `openssl rand -hex 32`.
# Any other SIGFACTOR_ setting may go there too.
name: sigfactor

x-sigfactor: &sigfactor
  build: .
  init: true
  env_file: [{path: .env, required: false}]
  restart: unless-stopped
  volumes:
    - blobs:/data
  depends_on:
    redis:
      condition: service_healthy

x-environment: &environment
  SIGFACTOR_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis:6379/0

x-worker: &worker
  <<: *sigfactor
  environment: *environment
  healthcheck:
    test: [CMD, sigfactor, worker, --check]
    interval: 30s
    start_period: 180s

services:
  api:
    <<: *sigfactor
    command: [api]
    environment:
      <<: *environment
      SIGFACTOR_API_KEY: ${SIGFACTOR_API_KEY:?set SIGFACTOR_API_KEY in .env}
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 180s

  short-worker:
    <<: *worker
    command: [worker, --queue, short]

  long-worker:
    <<: *worker
    command: [worker, --queue, long]

  redis:
    image: redis:8
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --aof-use-rdb-preamble
      - "no"
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  blobs:
  redis:
