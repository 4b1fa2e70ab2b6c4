suite:
  runner: promptfoo
  paths: [promptfooconfig.yaml]
  # setup: npm install   # where promptfoo is not installed already
