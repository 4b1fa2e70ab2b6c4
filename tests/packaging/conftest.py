import contextlib
import ctypes
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.packaging.image import ROOT
from tests.support.repos import Project

_CLONE_NEWNET = 0x40000000


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The project as a clone would have it, in a repository of its own outside the checkout."""
    copy = tmp_path_factory.mktemp("source")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]
    for name in filter(lambda name: (ROOT / name).exists(), names):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    return Project(copy, {}).root


@pytest.fixture
def loopback_only():
    """`unshare -n` for a `with` block: the servers and processes that it starts see only loopback.

    act and promptfoo both contact their makers, whatever their settings say.
    """

    @contextlib.contextmanager
    def cut_off():
        libc = ctypes.CDLL(None)
        with Path("/proc/thread-self/ns/net").open() as outside:
            assert libc.unshare(_CLONE_NEWNET) == 0, "Cutting off the network needs root."
            try:
                subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
                assert not subprocess.check_output(["ip", "route"])
                yield
            finally:
                assert libc.setns(outside.fileno(), _CLONE_NEWNET) == 0

    return cut_off
