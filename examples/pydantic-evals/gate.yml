suite:
  runner: command
  paths: ["evals/**"]
  tasks: evals/tasks.yml
  run: python -m evals.run
  # setup: pip install -r requirements.txt   # where pydantic-evals is not installed already
