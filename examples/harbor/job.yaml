agents:
  - import_path: agent:SupportAgent
    kwargs: { refund_days: 30 }
environment:
  import_path: local_environment:LocalEnvironment
datasets:
  - path: tasks
