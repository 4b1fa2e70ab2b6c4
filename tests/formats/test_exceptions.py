import pytest

from gate.redact import Redactor
from gate.suite.formats.exceptions import from_agent_error, from_failure


@pytest.mark.parametrize(
    "text",
    [
        "openai.RateLimitError: Error code: 429",
        "anthropic.InternalServerError: Overloaded",
        "httpx.ReadTimeout: ",
        "TypeError: fetch failed",
        "KeyError: 'OPENAI_API_KEY'",
        "HTTPError: 503 Server Error",
        "ModuleNotFoundError: No module named 'openai'",
    ],
)
def test_an_outage_is_an_error_whatever_the_framework_calls_it(text):
    assert from_failure("t", text).error
    assert from_agent_error("t", text).error


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'order'",
        "KeyError: 429",
        "ValueError: order 503 is unknown",
        "TypeError: x is not a function\n    at call (/app/rateLimiter.js:429:1)",
        "AssertionError: the answer must not mention a rate limit",
    ],
)
def test_the_agents_own_crash_is_a_failure_whatever_the_framework_calls_it(text):
    assert from_failure("t", text).passed is False
    assert from_agent_error("t", text).passed is False


@pytest.mark.parametrize(
    "text", ["assert 429 == 200", "Error: expect(received).toBe('unauthorized')", "quota was wrong"]
)
def test_a_wrong_answer_about_outages_is_a_failure(text):
    assert from_failure("t", text).passed is False


def test_a_secret_that_is_cut_with_a_long_message_is_still_masked():
    secret = "sk-0123456789abcdef"
    detail = from_failure("t", "x" * 1985 + secret).detail
    assert Redactor({"API_KEY": secret}).text(detail).endswith("x***…")
