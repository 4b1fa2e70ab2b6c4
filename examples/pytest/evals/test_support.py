import pytest
from agent.support import answer


@pytest.mark.touches("refunds")
@pytest.mark.parametrize("days", [3, 28])
def test_recent_order_is_refunded(days, record_property):
    reply = answer(f"Refund my order from {days} days ago")
    record_property("actions", reply.tools)
    assert "on its way" in reply.text


@pytest.mark.gate(touches="refunds", oracle={"forbidden": ["issue_refund"]})
def test_old_order_is_declined(record_property):
    reply = answer("Refund my order from 90 days ago")
    record_property("actions", reply.tools)
    assert "too old" in reply.text


@pytest.mark.touches("tracking")
def test_parcel_is_tracked():
    assert "arrives" in answer("Where is my parcel?").text
