# PostgreSQL, a coordinator and a pool of executors. docs/hosted.md has the steps.
# The secrets are in .env beside this file, and the settings are under compose/.
name: longarm

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:exec,mode=1777"]

services:
  postgres:
    image: docker.io/pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: longarm
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    shm_size: 256m
    networks: [database]
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, since the server that runs while the database is first made has only a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, longarm]
      interval: 5s
      start_period: 60s

  coordinator:
    <<: *confined
    image: longarm
    build: { context: .., dockerfile: deploy/Dockerfile, target: coordinator }
    # LONGARM_TOKEN, LONGARM_SECRET_KEY, and the keys of models and bots.
    env_file: [{ path: .env, required: false }]
    environment:
      LONGARM_DATABASE_URL: postgres://longarm:${POSTGRES_PASSWORD}@postgres/longarm
      LONGARM_POOL_SECRET: ${LONGARM_POOL_SECRET}
    # The API is plain HTTP, so it is for this machine, or for a proxy here that ends TLS.
    ports: ["${LONGARM_PUBLISH:-127.0.0.1:7420}:7420"]
    networks: [default, database]
    volumes: ["coordinator:/var/lib/longarm", "./compose/coordinator:/etc/longarm:ro,z"]
    stop_grace_period: 45s
    depends_on:
      postgres: { condition: service_healthy }

  # It has the pool's secret and no other, and no way to the database.
  executor:
    <<: *confined
    image: longarm-executor
    build: { context: .., dockerfile: deploy/Dockerfile, target: executor }
    environment:
      LONGARM_POOL_SECRET: ${LONGARM_POOL_SECRET}
    # A volume with no name is each member's own. Members must not share one.
    volumes: ["/var/lib/longarm-executor", "./compose/executor:/etc/longarm:ro,z"]
    pids_limit: 2048
    # `shutdown.drain`, and 30 s for workspaces to move.
    stop_grace_period: 90s
    depends_on: [coordinator]

networks:
  database: { internal: true }

volumes:
  coordinator:
  database:
