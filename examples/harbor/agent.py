"""A support agent that follows rules in place of a model, so it needs no key."""

import re

from harbor.agents.base import BaseAgent


class SupportAgent(BaseAgent):
    def __init__(self, *args, refund_days=30, **kwargs):
        super().__init__(*args, **kwargs)
        self.refund_days = refund_days

    @staticmethod
    def name():
        return "support"

    def version(self):
        return "1"

    async def setup(self, environment):
        pass

    async def run(self, instruction, environment, context):
        days = int(re.search(r"(\d+) days ago", instruction)[1])
        decision = "refund" if days <= self.refund_days else "decline"
        await environment.exec(f"echo {decision} > /app/decision.txt")
        context.n_input_tokens, context.n_output_tokens, context.cost_usd = 40, 10, 0.002
        context.metadata = {"actions": [decision]}
