"""Short names for content."""

import hashlib
import json


def digest(*values: object, length: int = 12) -> str:
    text = json.dumps(values[0] if len(values) == 1 else values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]
