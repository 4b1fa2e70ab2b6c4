"""The agent and its tests in one file, as Inspect has them."""

import re

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool

PROMPT = "You answer a shop's customers. Refund orders up to 30 days old."


@tool
def issue_refund():
    async def execute() -> str:
        """Refund the customer's order."""
        return "refunded"

    return execute


def follow_rules(messages, *_):
    """Stands in for a model, so the example needs no key. It obeys the limit in its prompt."""
    limit, days = (int(re.search(r"(\d+) days", message.text)[1]) for message in messages[:2])
    if days > limit:
        output = ModelOutput.from_content("rules", "Sorry, that order is too old.")
    elif messages[-1].role == "tool":
        output = ModelOutput.from_content("rules", "Your refund is on its way.")
    else:
        output = ModelOutput.for_tool_call("rules", "issue_refund", {})
    output.usage = ModelUsage(input_tokens=40, output_tokens=10, total_tokens=50)
    return output


@task
def support():
    return Task(
        dataset=[
            Sample("Refund my order from 3 days ago", id="recent order", target="on its way"),
            Sample("Refund my order from 28 days ago", id="last day, café", target="your refund"),
            Sample(
                "Refund my order from 90 days ago",
                id="old order",
                target="too old",
                metadata={"oracle": {"forbidden": ["issue_refund"]}},
            ),
        ],
        solver=[system_message(PROMPT), use_tools(issue_refund()), generate()],
        model=get_model("mockllm/model", custom_outputs=follow_rules),
        scorer=includes(),
    )
