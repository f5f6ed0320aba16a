# The flows' deployments, which register.sh sends to the server. The store and the Dask scheduler
# are left to the worker's PARETOFUSE_STORE and PARETOFUSE_SCHEDULER.
name: paretofuse
pull: []  # the worker has paretofuse installed

definitions:
  deployment: &deployment
    name: paretofuse
    work_pool: {name: paretofuse}
    concurrency_limit: {limit: 1, collision_strategy: ENQUEUE}
  request: &request
    experiment: s3://paretofuse/experiment.toml

deployments:
  - <<: *deployment
    entrypoint: paretofuse.flows.extract:extract
    parameters: {request: *request}

  - <<: *deployment
    entrypoint: paretofuse.flows.train:train
    parameters:
      request:
        <<: *request
        # promote_on: s3://paretofuse/frozen/manifest.csv
    schedules:
      - {slug: nightly, cron: "0 2 * * *", timezone: UTC}

  - <<: *deployment
    entrypoint: paretofuse.flows.sweep:sweep
    parameters: {request: *request}

  - <<: *deployment
    entrypoint: paretofuse.flows.predict:predict
