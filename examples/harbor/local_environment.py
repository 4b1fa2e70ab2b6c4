"""Stands in for Docker with a temporary folder. It isolates nothing, so keep it to this example."""

import asyncio
import os
import re
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

CONTAINER_PATH = re.compile(r"(?<![\w/.])/(?=(?:app|logs|tests|solution)\b)")


class LocalEnvironment(BaseEnvironment):
    @staticmethod
    def type():
        return "local"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        pass

    def _local(self, text):
        return CONTAINER_PATH.sub(f"{self.root}/", str(text))

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp())
        for folder in ("app", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self.root / folder).mkdir(parents=True)

    async def stop(self, delete):
        shutil.rmtree(self.root)

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._local(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._local(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._local(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._local(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        process = await asyncio.create_subprocess_exec(
            *("bash", "-c", self._local(command)),
            cwd=self._local(cwd or "/app"),
            env={**os.environ, **(env or {}), "ROOT": str(self.root)},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        return ExecResult(stdout=out.decode(), stderr=err.decode(), return_code=process.returncode)
