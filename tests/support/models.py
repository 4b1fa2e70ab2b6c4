"""Real small language models, in an environment of their own under `.tools/`."""

import contextlib
import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

HOME = Path(__file__).parents[2] / ".tools" / "models"
PACKAGES = ["torch==2.13.0", "transformers[serving]", "requests"]


def install():
    """The Python of an environment with torch and transformers, built on first use."""
    python, stamp = HOME / "bin" / "python", HOME / "installed"
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != str(PACKAGES):
            subprocess.run([sys.executable, "-m", "venv", HOME], check=True)
            # pip, because a machine's pip settings may point at a CPU build that uv would miss.
            subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True)
            stamp.write_text(str(PACKAGES))
    return python


@pytest.fixture(scope="session")
def model_python():
    return install()


@contextlib.contextmanager
def serve(model, log):
    """Runs `transformers serve` on a free local port, and gives its OpenAI-compatible address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [install().with_name("transformers"), "serve", model, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    # On a busy machine, torch's threads spend their time waiting for each other.
    env = {"OMP_NUM_THREADS": "1", **os.environ, **quiet}
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, env=env, process_group=0)
    try:
        _wait_for(f"http://127.0.0.1:{port}/health", server, log)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        # The server runs the model in a child process.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _wait_for(url, server, log):
    deadline = time.monotonic() + 600
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=5):
            return
        time.sleep(0.5)
    raise AssertionError(f"The model server did not start:\n{log.read_text()[-3000:]}")
