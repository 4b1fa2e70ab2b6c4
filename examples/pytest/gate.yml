modules:
  refunds: ["agent/support.py::refund", agent/policy.json]
  tracking: ["agent/support.py::track"]
suite:
  runner: pytest
  paths: ["evals/**"]
  # setup: pip install -r requirements.txt   # where pytest is not installed already
