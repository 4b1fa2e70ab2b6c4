"""A support agent that follows rules in place of a model, so it needs no key."""

import re

REFUND_DAYS = 30


def answer(question):
    days = int(re.search(r"(\d+) days ago", question)[1])
    return "refund" if days <= REFUND_DAYS else "decline"
