"""The modules that tasks were found to touch, beyond what they declare."""

from collections.abc import Iterable, Mapping, Sequence

from gate.model.history import Lesson, TaskResult
from gate.model.past import Edges
from gate.model.phrases import counted

# A failing trial may stop early, and a passing one may take another path. Ten passes miss a module
# that half of them go through once in a thousand times.
_PASSES_TO_TRUST = 10


def learned_edges(
    recent: Mapping[str, Sequence[TaskResult]], lessons: Iterable[Lesson]
) -> tuple[Edges, Edges]:
    """Touches that are complete enough to rule other modules out, and those that only add."""
    complete: Edges = {}
    partial: Edges = {}
    for task, results in recent.items():
        if traced := [result for result in results if result.touches]:
            modules = sorted({module for result in traced for module in result.touches})
            trusted = sum(result.passes for result in traced) >= _PASSES_TO_TRUST
            origin = f"seen in the traces or results of {counted(len(traced), 'run')}"
            (complete if trusted else partial)[task] = dict.fromkeys(modules, origin)
    for lesson in lessons:
        change = f"#{lesson.number}" if lesson.number else lesson.commit[:7]
        origin = f"learned when {change} broke it unselected"
        for task in lesson.missed:
            partial.setdefault(task, {}).update(dict.fromkeys(lesson.modules, origin))
    return complete, partial
