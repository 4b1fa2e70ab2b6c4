suite:
  runner: inspect
  paths: ["evals/**"]
  # setup: pip install -r requirements.txt   # where Inspect is not installed already
