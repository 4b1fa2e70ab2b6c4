suite:
  runner: harbor
  paths: ["tasks/**", job.yaml, local_environment.py]
  # setup: pip install -r requirements.txt   # where Harbor is not installed already
