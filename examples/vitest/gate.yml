suite:
  runner: junit
  paths: ["evals/**"]
  # setup: npm install   # where Vitest is not installed already
