"""Installs programs from conda-forge on a machine with no conda: `conda.py PREFIX NAME...`."""

import asyncio
import sys

import rattler


async def install(prefix: str, *names: str) -> None:
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], names, virtual_packages=machine)
    await rattler.install(packages, prefix, show_progress=False)


asyncio.run(install(*sys.argv[1:]))
