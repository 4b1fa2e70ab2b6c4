"""Tells what an exception says about the agent, from its type and message.

A void trial runs again, so calling the agent's own crash an error would retry it until it passed.
Calling an outage a failure would blame the agent for it. Frameworks do one or the other.
"""

import re

from gate.model.trial import Result

NOT_LOADED = "The file did not load, so its tests are missing."
"""The error of a result that stands for a whole file of tests."""

_LONGEST = 2000

_ASSERTION = re.compile(
    r"(?:[\w.]*(?:Assertion|Comparison)\w*|assert|Failed|(?:Error: )?expect(?:ed)?)\b"
)
_EXCEPTION = re.compile(r"[\w.$]*(?:Error|Exception|Timeout|Exhausted|Unavailable)\b")
_OUTAGE = re.compile(
    r"""
    rate.?limit | too.many.requests | quota | overloaded | throttl | resource.?exhausted
    | credit.balance | service.?unavailable | bad.gateway | gateway.time | internal.?server
    | (?:api|read|connect|pool|request).?time(?:d.)?out | deadline.?exceeded
    | connect(?:ion)?.?(?:error|exception|refused|reset|aborted) | remote.?(?:protocol|disconnect)
    | fetch.failed | socket.hang.up | name.resolution | gaierror | no.space.left
    | \bE(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN)\b
    | api.?key | authentication.?error | unauthorized | credentials
    | (?:(?<!key)error|status|code|http|provider)\W{1,3}(?:401|408|429|50[0234]|529)\b
    | ModuleNotFoundError | ImportError | cannot.find.(?:module|package)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BUG = re.compile(
    r"\b(?:Type|Key|Index|Attribute|Name|Value|UnboundLocal|ZeroDivision|Recursion|Assertion"
    r"|JSONDecode|Validation|Reference|Range)Error\b"
)


def headline(text: str) -> str:
    """The message without the stack that follows it."""
    text = text.strip()
    if len(text) > _LONGEST:
        text = text[: _LONGEST - 1] + "…"  # By this mark, a secret that was cut is still masked.
    return re.split(r"\n\s*(?:at |Traceback |Stack Trace)", text)[0].strip()


def is_assertion(raised: str) -> bool:
    return _ASSERTION.match(raised) is not None


def is_outage(raised: str) -> bool:
    """Whether `Type: message` blames a service, the network, a key or the installation."""
    return not is_assertion(raised) and _OUTAGE.search(headline(raised)) is not None


def from_failure(task: str, text: str) -> Result:
    """For test frameworks, which call any exception in a test a failure."""
    text = headline(text)
    if _EXCEPTION.match(text) and is_outage(text):
        return Result(task, error=text)
    return Result(task, passed=False, detail=text)


def from_agent_error(task: str, text: str) -> Result:
    """For eval frameworks, which call any exception in the agent an error."""
    text = headline(text) or "The agent raised an error."
    if _BUG.search(text.partition("\n")[0]) and not is_outage(text):
        return Result(task, passed=False, detail=text)
    return Result(task, error=text)


def worst(results: list[Result]) -> Result:
    """One result for several that share a task. A failure is never hidden behind a void."""
    return min(
        results, key=lambda result: (result.passed is not False, not result.error, result.skipped)
    )
