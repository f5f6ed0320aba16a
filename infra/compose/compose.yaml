# The whole service on one host. Run ./make-secrets.sh once, then `docker compose up -d --build`.
name: paretofuse

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # rotates, unlike the default

x-paretofuse: &paretofuse
  <<: *service
  image: paretofuse
  pull_policy: never  # it is built here, and a registry's image of that name would be a stranger's

x-health: &health
  interval: 15s
  timeout: 10s
  start_period: 2m

x-s3: &s3
  AWS_ENDPOINT_URL: http://seaweedfs:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_ACCESS_KEY_ID: run
  AWS_SECRET_ACCESS_KEY: ${S3_RUN_SECRET:?run make-secrets.sh}

x-prefect: &prefect
  PREFECT_API_URL: http://prefect-server:4200/api
  PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?run make-secrets.sh}

x-dask: &dask
  DASK_DISTRIBUTED__COMM__TLS__CA_FILE: /run/secrets/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__SCHEDULER__CERT: /run/secrets/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT: /run/secrets/dask.pem
  DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT: /run/secrets/dask.pem

services:
  postgres:
    <<: *service
    image: postgres:17
    user: postgres
    command: [postgres, -p, "5432"]
    environment:
      POSTGRES_USER: prefect
      POSTGRES_DB: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-secrets.sh}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, prefect]

  seaweedfs:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    user: "1000:1000"
    entrypoint: [sh, /opt/seaweedfs/start.sh]
    command:
      - -dir=/data
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -filer.port=8888
      - -master.port=9333
      - -volume.port=8080
    environment:
      S3_ADMIN_SECRET: ${S3_ADMIN_SECRET:?run make-secrets.sh}
      S3_RUN_SECRET: ${S3_RUN_SECRET:?run make-secrets.sh}
      GRPC_PEM: /run/secrets/seaweedfs.pem
    secrets: [seaweedfs.pem]
    volumes: ["seaweedfs:/data", "../seaweedfs:/opt/seaweedfs:ro"]
    ports: ["${PUBLISH_ON:-127.0.0.1}:8333:8333"]
    stop_grace_period: 1m
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8333/healthz"]

  create-bucket:
    <<: *paretofuse
    restart: on-failure:3
    command: [python, /opt/deploy/create_bucket.py, paretofuse]
    environment:
      <<: *s3
      AWS_ACCESS_KEY_ID: admin
      AWS_SECRET_ACCESS_KEY: ${S3_ADMIN_SECRET:?run make-secrets.sh}
    depends_on:
      seaweedfs: {condition: service_healthy}

  prefect-server:
    <<: *paretofuse
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?run make-secrets.sh}
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?run make-secrets.sh}
      # In memory, a restart would forget a run's lease on its deployment's one slot.
      PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE: prefect.server.concurrency.lease_storage.filesystem
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/paretofuse/ui
    volumes: ["prefect:/home/paretofuse"]
    networks: [default, database]
    ports: ["${PUBLISH_ON:-127.0.0.1}:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, /opt/deploy/probe.py, "http://127.0.0.1:4200/api/health"]

  prefect-worker:
    <<: *paretofuse
    command: [prefect, worker, start, --pool, paretofuse, --type, process, --with-healthcheck]
    environment:
      <<: [*s3, *prefect, *dask]
      PARETOFUSE_STORE: s3://paretofuse/store
      PARETOFUSE_SCHEDULER: tls://dask-scheduler:8786
      PREFECT_WORKER_WEBSERVER_HOST: 127.0.0.1
      PREFECT_WORKER_WEBSERVER_PORT: "8081"
    secrets: [dask.pem]
    depends_on:
      prefect-server: {condition: service_healthy}
      dask-scheduler: {condition: service_healthy}
      create-bucket: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, /opt/deploy/probe.py, "http://127.0.0.1:8081/health"]

  register:
    <<: *paretofuse
    restart: on-failure:3
    command: [sh, /opt/deploy/register.sh]
    environment: *prefect
    # Mounted, so that a changed schedule needs no new image.
    volumes: ["../../deploy:/opt/deploy:ro"]
    depends_on:
      prefect-worker: {condition: service_healthy}

  # Dask's HTTP pages have no password, so they stay on each container's loopback.
  dask-scheduler:
    <<: *paretofuse
    command:
      - dask
      - scheduler
      - --protocol=tls
      - --host=0.0.0.0
      - --port=8786
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8787
    environment: *dask
    secrets: [dask.pem]
    healthcheck:
      <<: *health
      test: [CMD, python, /opt/deploy/probe.py, "http://127.0.0.1:8787/health"]

  dask-worker:
    <<: *paretofuse
    command:
      - dask
      - worker
      - tls://dask-scheduler:8786
      - --nthreads=1
      - --memory-limit=0  # Dask cannot spill what a stage holds, and would pause for good
      - --no-dashboard
      - --dashboard-address=127.0.0.1:8790
    environment:
      <<: [*s3, *dask]
    secrets: [dask.pem]
    deploy:
      replicas: ${DASK_WORKERS:-2}
    depends_on:
      dask-scheduler: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, /opt/deploy/probe.py, "http://127.0.0.1:8790/health"]

networks:
  database: {internal: true}

secrets:
  dask.pem: {file: tls/dask.pem}
  seaweedfs.pem: {file: tls/seaweedfs.pem}

volumes:
  postgres:
  prefect:
  seaweedfs:
