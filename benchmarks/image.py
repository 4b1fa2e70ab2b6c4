"""The image's build time and size: `python -m benchmarks.image [--runs N] [--file DOCKERFILE]`.

Needs root, buildah, debootstrap and micromamba. Every build starts with no layer or package cache.
"""

import argparse
import os
import statistics
import time
from pathlib import Path

from tests.packaging import image

TAG = "localhost/prediction-gate:benchmark"


def megabytes(tag: str) -> int:
    return int(image.run(tag, ["du", "-sxB1000000", "/"]).stdout.split()[0])


def timed_build(dockerfile: Path) -> tuple[float, float]:
    """Seconds on the clock and of CPU, which depends less on what else the machine is doing."""
    start, before = time.monotonic(), os.times()
    image.build(TAG, dockerfile)
    after = os.times()
    cpu = (after.children_user + after.children_system) - (
        before.children_user + before.children_system
    )
    return time.monotonic() - start, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--file", type=Path, default=image.ROOT / "Dockerfile")
    options = parser.parse_args()

    image.make_base()
    walls, cpus = zip(*(timed_build(options.file) for _ in range(options.runs)), strict=True)
    base, whole = megabytes(image.BASE), megabytes(TAG)
    image.remove(TAG)
    for name, seconds in (("clock", walls), ("CPU", cpus)):
        spread = f"{min(seconds):.0f} to {max(seconds):.0f}"
        print(f"Build, {name}: median {statistics.median(seconds):.0f} s ({spread})")
    print(f"Size on disk: {whole} MB, of which the Dockerfile adds {whole - base} MB")


if __name__ == "__main__":
    main()
