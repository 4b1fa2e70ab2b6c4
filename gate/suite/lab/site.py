"""A site is one commit, checked out and set up once. It lends each batch clean files."""

import contextlib
import itertools
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import TracebackType

from gate.errors import CouldNotRun
from gate.git import Repo
from gate.suite.lab.checkout import check_out, copy_in, included_files
from gate.suite.lab.copies import WorkingCopy, copy_checkout, remove
from gate.suite.lab.environment import OuterPython, in_venv, without_credentials
from gate.suite.lab.processes import Patience, Processes
from gate.suite.runners.protocol import Exit
from gate.suite.version import SuiteVersion

LAB_PREFIX = "gate-lab-"
_SETUP_TRIES = 3  # A download that fails once must not be blamed on the change.


class Lab:
    """Owns the folders and processes of a run, and leaves none behind."""

    def __init__(self, repo: Repo, environ: Mapping[str, str]) -> None:
        self.repo = repo
        self.environ = environ
        self.processes = Processes()
        self._folder = tempfile.TemporaryDirectory(prefix=LAB_PREFIX, ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name).resolve()
        self._sites: dict[tuple[str, str], Site] = {}

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.processes.stop_all()
        self._folder.cleanup()

    @cached_property
    def python(self) -> OuterPython:
        return OuterPython.find(without_credentials(self.environ, ()), self.repo.root)

    @property
    def suites(self) -> list[SuiteVersion]:
        """Those whose code may have run."""
        return [site.suite for site in self._sites.values()]

    def site(
        self, commit: str, suite: SuiteVersion, env: Mapping[str, str] | None = None
    ) -> "Site":
        """Nothing is checked out or set up until a batch needs it."""
        key = (commit, repr((suite.config.suite, env)))
        if key not in self._sites:
            folder = self.folder / str(len(self._sites))
            self._sites[key] = Site(self, commit, suite, env or {}, folder)
        return self._sites[key]


@dataclass
class Bay:
    """The `Workspace` that a runner gets."""

    site: "Site"
    root: Path
    scratch: Path
    patience: Patience
    exits: list[Exit] = field(default_factory=list)

    def files(self) -> list[str]:
        return self.site.suite_files

    def execute(self, command: str, env: Mapping[str, str] | None = None) -> Exit:
        lab = self.site.lab
        whole = {**lab.python.aimed_at(self.root, self.site.env), **(env or {})}
        self.exits.append(lab.processes.run(command, self.root, whole, self.patience))
        return self.exits[-1]


class Site:
    def __init__(
        self, lab: Lab, commit: str, suite: SuiteVersion, env: Mapping[str, str], folder: Path
    ) -> None:
        self.lab = lab
        self.commit = commit
        self.suite = suite
        self._settings = suite.config.suite
        self._folder = folder
        self.env = {**without_credentials(lab.environ, self._settings.secrets), **env}
        self._lock = threading.Lock()
        self._template: Path | None = None
        self._failures: list[CouldNotRun] = []
        self._worth_retrying = True
        self._used: queue.SimpleQueue[WorkingCopy] = queue.SimpleQueue()
        self._copy_seconds: float | None = None
        self._numbers = itertools.count()

    @cached_property
    def suite_files(self) -> list[str]:
        files = self.lab.repo.files(self.commit)
        return [path for path in files if self.suite.ownership.under_suite_paths(path)]

    @contextlib.contextmanager
    def workspace(
        self,
        scratch: Path | None = None,
        trials: int = 1,
        seconds_left: float | None = None,
        idle_seconds: float | None = None,
    ) -> Iterator[Bay]:
        """Clean files for one batch of `trials`, which is stopped when `seconds_left` are over."""
        started = time.monotonic()
        try:
            copy = self._clean_copy(seconds_left)
        except OSError as error:
            raise CouldNotRun("A checkout could not be made.", str(error)) from None
        folder = scratch or Path(tempfile.mkdtemp(dir=self._folder))
        if seconds_left is not None:
            seconds_left -= time.monotonic() - started
        patience = self._patience(trials, seconds_left, lambda: _bytes_in(folder))
        if idle_seconds and idle_seconds < patience.idle_seconds:
            patience = replace(patience, idle_seconds=idle_seconds)
        try:
            yield Bay(self, copy.root, folder, patience)
        finally:
            self._used.put(copy)

    def _patience(
        self, trials: int, seconds_left: float | None, progress: Callable[[], object] = int
    ) -> Patience:
        idle = self._settings.timeout_minutes * 60
        total = idle * trials
        return Patience(idle, total if seconds_left is None else min(total, seconds_left), progress)

    def _clean_copy(self, seconds_left: float | None) -> WorkingCopy:
        with self._lock:
            if self._settings.setup:
                self._set_up(seconds_left)
            if self._copy_seconds is None:
                started = time.monotonic()
                first = self._new_copy()
                self._copy_seconds = time.monotonic() - started
                return first
        # In a large repository, a busy copy may be free again before a new one would be ready.
        with contextlib.suppress(queue.Empty):
            copy = self._used.get(timeout=self._copy_seconds)
            if copy.restore():
                return copy
            remove(copy.root)
        return self._new_copy()

    def _new_copy(self) -> WorkingCopy:
        if self._template is None:
            return WorkingCopy(self._check_out())
        root = self._new_root()
        copy_checkout(self._template, root)
        return WorkingCopy(root)

    def _new_root(self) -> Path:
        return self._folder / str(next(self._numbers)) / self.lab.repo.root.name

    def _check_out(self) -> Path:
        repo, root = self.lab.repo, self._new_root()
        check_out(repo, self.commit, root, downloads=self._folder)
        copy_in(repo.root, included_files(repo, self._settings.include), root)
        return root

    def _set_up(self, seconds_left: float | None) -> None:
        while self._template is None:
            if len(self._failures) == _SETUP_TRIES or not self._worth_retrying:
                raise self._failures[-1]
            if self._failures:
                self.lab.processes.cancelled.wait(self._settings.retry_seconds)
            try:
                self._template = self._try_set_up(self._patience(1, seconds_left))
            except CouldNotRun as failure:
                self._failures.append(failure)

    def _try_set_up(self, patience: Patience) -> Path:
        python, root = self.lab.python, self._check_out()
        venv = root.with_name(f"{root.name}.venv")
        python.create_venv(venv)
        env = in_venv(venv, self.env)
        done = self.lab.processes.run(
            f"set -e\n{self._settings.setup}",
            root,
            python.aimed_at(root, env),
            patience,
            keep_daemons=True,
        )
        if done.code:
            self._worth_retrying = not done.timed_out
            raise CouldNotRun(f"`suite.setup` failed with exit code {done.code}.", done.tail)
        python.fall_back(venv)
        self.env = env
        return root


def _bytes_in(folder: Path) -> int | None:
    try:
        return sum(path.lstat().st_size + 1 for path in folder.rglob("*"))
    except OSError:  # The runner removed something while it was being counted.
        return None
