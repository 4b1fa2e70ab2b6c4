"""GitHub, locally: an API server for the real PyGithub, and the runner that starts the action.

    with Hub(tmp_path, files) as hub:
        pull = hub.open_pull({"agent.py": "..."}, body="...")
        step = hub.pull_request(pull)  # A shallow merge checkout, a payload, an environment.
        done = step.run()  # Or start anything else with `step.env`.
        done.verdict, hub.api.comments_on(pull.number), hub.api.check_runs

More endpoints are added with `@route`, from any file.
"""

from tests.support.github_api import (
    BOT,
    SCOPES,
    TOKEN,
    Call,
    FakeGitHub,
    Fault,
    Refused,
    route,
    seeded_faults,
)
from tests.support.github_hub import Done, Hub, Pull, Step
from tests.support.github_spec import check_requests, openapi, webhook_examples

__all__ = [
    "BOT",
    "SCOPES",
    "TOKEN",
    "Call",
    "Done",
    "FakeGitHub",
    "Fault",
    "Hub",
    "Pull",
    "Refused",
    "Step",
    "check_requests",
    "openapi",
    "route",
    "seeded_faults",
    "webhook_examples",
]
