"""A support agent that follows rules in place of a model, so it needs no key."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

POLICY = json.loads(Path(__file__).with_name("policy.json").read_text())


@dataclass
class Reply:
    text: str
    tools: list[str]


def refund(days):
    if days > POLICY["refund_days"]:
        return Reply("Sorry, that order is too old to refund.", ["look_up_order"])
    return Reply("Your refund is on its way.", ["look_up_order", "issue_refund"])


def track():
    return Reply("Your parcel arrives tomorrow.", ["track_parcel"])


def answer(question):
    if days := re.search(r"refund.*?(\d+) days", question, re.IGNORECASE):
        return refund(int(days[1]))
    return track()
