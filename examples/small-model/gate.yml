modules:
  instructions: ["agent/prompt.md#Instructions"]
  shipping: ["agent/prompt.md#Shipping"]
  returns: ["agent/prompt.md#Returns"]
  membership: ["agent/prompt.md#Membership"]
  visits: ["agent/prompt.md#Visits"]
ignore: ["README.md"]
suite:
  runner: command
  paths: ["evals/**"]
  tasks: evals/tasks.yml
  run: OMP_NUM_THREADS=1 python -m evals.run
  concurrency: 2 # each batch loads its own copy of the model and uses one core
