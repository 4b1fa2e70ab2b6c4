"""Inspect's logs, as JSON or as `.eval` archives. A task is one sample, named `task:sample`."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from gate.errors import BadInput
from gate.model.trial import Result
from gate.reading import limits
from gate.reading.documents import parse_json
from gate.reading.text import check_size, decode
from gate.suite.formats.exceptions import from_agent_error, headline
from gate.suite.formats.inspect_events import Sample, trajectory
from gate.suite.formats.parsing import Foreign, shaped
from gate.suite.formats.reported import add_agent_report
from gate.suite.formats.scores import from_scores

_ZSTANDARD = 93


class _Spec(Foreign):
    task: str


class _Log(Foreign):
    eval: _Spec
    samples: list[Sample] | None = None


def from_document(
    document: Any, place: Path, scorer: str | None = None, root: Path | None = None
) -> list[Result]:
    """The log's own totals are ignored: they leave out the samples that ended in an error."""
    log = shaped(_Log, document, place)
    return [_result(log.eval.task, sample, scorer, root) for sample in log.samples or ()]


def read_archive(path: Path, scorer: str | None = None, root: Path | None = None) -> list[Result]:
    members = _members(path)
    task = shaped(_Log, next(members, None), path).eval.task
    return [_result(task, shaped(Sample, member, path), scorer, root) for member in members]


def _members(path: Path) -> Iterator[Any]:
    """The header, then each sample."""
    from zstandard import ZstdError

    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            # A member that was written twice counts once, in its last version.
            entries = {entry.filename: entry for entry in archive.infolist()}
            # A run that was cut short has only its journal's header.
            header = entries.get("header.json") or entries["_journal/start.json"]
            samples = [entry for name, entry in entries.items() if name.startswith("samples/")]
            wanted = [header, *(entry for entry in samples if entry.filename.endswith(".json"))]
            check_size(sum(entry.file_size for entry in wanted), limits.RESULT_FILE, str(path))
            for entry in wanted:
                place = f"{path}: {entry.filename}"
                yield parse_json(decode(_unpack(file, archive, entry), place), place)
    except (
        *(zipfile.BadZipFile, ZstdError, zlib.error, struct.error),
        *(OSError, EOFError, KeyError, ValueError, RuntimeError),
    ) as error:
        problem = f"this is not a whole Inspect log ({error})."
        raise BadInput(str(path), problem, "Check that the run finished.") from None


def _unpack(file: IO[bytes], archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """`zipfile` reads Zstandard only from Python 3.14."""
    from zstandard import ZstdDecompressor

    if entry.compress_type != _ZSTANDARD:
        return archive.read(entry)
    file.seek(entry.header_offset)
    name_length, extra_length = struct.unpack("<26xHH", file.read(30))
    file.seek(name_length + extra_length, 1)
    packed = file.read(min(entry.compress_size, limits.RESULT_FILE))
    return ZstdDecompressor().stream_reader(packed, read_across_frames=True).read(entry.file_size)


def _result(task: str, sample: Sample, scorer: str | None, root: Path | None) -> Result:
    result = _outcome(f"{task}:{sample.id}", sample, scorer)
    result.trajectory = trajectory(sample)
    result.answer = result.trajectory.answer
    result.seconds = sample.total_time
    result.cost_usd = result.trajectory.usage.cost_usd
    result.tokens = sum(usage.total_tokens for usage in sample.model_usage.values()) or None
    return add_agent_report(result, sample.store, root)


def _outcome(task: str, sample: Sample, scorer: str | None) -> Result:
    if any(event.cache == "read" for event in sample.events):
        return Result(task, error="Inspect replayed this answer from its cache.")
    if sample.error:
        if any(event.starts_scoring for event in sample.events):
            return Result(task, error=f"The scorer failed: {headline(sample.error.message)}")
        return from_agent_error(task, sample.error.message)
    scores = sample.scores or {}
    result = from_scores(task, {name: score.value for name, score in scores.items()}, scorer)
    if result.score is not None and result.score < 1:
        deciding = scores.get((scorer or "").partition(".")[0]) or next(iter(scores.values()))
        limit = f"It reached its {sample.limit.type} limit." if sample.limit else ""
        result.detail = limit or headline(deciding.explanation or "")
    return result
