"""Notes on running batches, by which their finished trials outlive a kill -9 of the gate."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from gate.bench.matching import match_results
from gate.errors import GateError
from gate.model.trial import Request, Result
from gate.suite.formats import native
from gate.suite.lab.site import LAB_PREFIX, Bay
from gate.suite.runners.command import written_results

_NOTES = "running-*.json"


@contextlib.contextmanager
def noted(run_folder: Path, requests: Sequence[Request], bay: Bay) -> Iterator[None]:
    """The note only points at the results, which are not redacted yet."""
    note = run_folder / _NOTES.replace("*", bay.scratch.name)
    places = [str(path) for path in (bay.site.lab.folder, bay.scratch, bay.root)]
    run_folder.mkdir(parents=True, exist_ok=True)
    note.write_text(json.dumps([*places, requests]))
    try:
        yield
    finally:
        note.unlink(missing_ok=True)


def finished(requests: Sequence[Request], scratch: Path, root: Path) -> dict[Request, Result]:
    """What an unfinished batch had already written."""
    results = written_results(scratch / native.FILE_NAME, root)
    matched = match_results([request.task for request in requests], results, [])
    return {r: result for r in requests if isinstance(result := matched[r.task], Result)}


def count_finished(scratch: Path) -> int:
    with contextlib.suppress(OSError), (scratch / native.FILE_NAME).open("rb") as file:
        return file.read(2**22).count(b"\n")  # Enough for a progress bar.
    return 0


def salvage(run_folder: Path) -> dict[Request, Result]:
    """Collect what a killed run's batches left, and clear its checkouts away."""
    results: dict[Request, Result] = {}
    labs = set()
    for note in run_folder.glob(_NOTES):
        with contextlib.suppress(ValueError, TypeError, GateError):  # A torn note costs a re-run.
            lab, scratch, root, requests = json.loads(note.read_bytes())
            labs.add(Path(lab))
            results |= finished([Request(*row) for row in requests], Path(scratch), Path(root))
        note.unlink()
    for lab in labs:
        if lab.name.startswith(LAB_PREFIX):
            shutil.rmtree(lab, ignore_errors=True)
    return results
