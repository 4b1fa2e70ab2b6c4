"""One run spread over several jobs: split the tasks, run each shard, join them.

Shards only pay for trials ahead of time. The joining job puts the whole engine to all the tasks,
answers its requests from the shards, and runs what they did not. So the verdict is that of one job.
"""
