#!/usr/bin/env python3
"""Where both actions start."""

import os
import signal
import sys

from gate.github.main import main

if __name__ == "__main__":
    # A step can inherit an ignored SIGINT, and cancelling must reach the gate either way.
    for cancel in (signal.SIGINT, signal.SIGTERM):
        signal.signal(cancel, signal.default_int_handler)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.exit(main(dict(os.environ)))
