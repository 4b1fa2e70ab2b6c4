#!/usr/bin/env python3
"""Where both actions start."""

import os
import signal
import sys

from gate.github.main import main

CANCELLING = (signal.SIGINT, signal.SIGTERM)


def cancel(*_: object) -> None:
    """The runner sends both, seconds apart. The second must not cut short the tidying up."""
    for number in CANCELLING:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    for number in CANCELLING:
        signal.signal(number, cancel)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.exit(main(dict(os.environ)))
