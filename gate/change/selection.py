"""Which tasks a change can affect, and why. When in doubt, a task runs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from gate.model.config import Module
from gate.model.judgement import Prediction
from gate.model.report import Manifest, Reason
from gate.model.task import REGRESSION_SET, Task

Edges = Mapping[str, Mapping[str, str]]
"""Task, then a module that it touches, then where that is known from."""


@dataclass(frozen=True)
class Selection:
    reasons: dict[str, Reason]
    """The selected tasks, in the suite's order."""
    scope: str


def select(
    tasks: Sequence[Task],
    manifest: Manifest,
    modules: Mapping[str, Module],
    *,
    predictions: Sequence[Prediction] = (),
    new: Collection[str] = (),
    more_touches: Edges | None = None,
) -> Selection:
    """`more_touches` only ever add tasks: the fail-safe rules look at declared `touches` alone."""
    changed = set(manifest.changed_modules)
    everything = _why_everything(tasks, manifest, modules)
    predicted = {prediction.task: prediction.expect for prediction in predictions}
    guarded = [m for m in sorted(changed) if _kind(modules, m) in ("skill", "knowledge")]
    anything = bool(changed or everything or predicted or new)

    def reason_for(task: Task) -> Reason | None:
        edges = {**(more_touches or {}).get(task.id, {}), **dict.fromkeys(task.touches, "")}
        if met := [module for module in edges if module in changed]:
            named = [f"`{m}` ({edges[m]})" if edges[m] else f"`{m}`" for m in met]
            return Reason(text=f"touches {', '.join(named)}", modules=met)
        rules = [
            (task.id in new, "added by this change"),
            (task.id in predicted, f"named by a {predicted.get(task.id)} prediction"),
            (everything, everything),
            (guarded and task.set == REGRESSION_SET, "in the regression set"),
            (anything and task.critical, "critical"),
            (anything and not task.touches, "has no known touches"),
        ]
        return next((Reason(text=text) for applies, text in rules if applies), None)

    reasons = {task.id: reason for task in tasks if (reason := reason_for(task))}
    causes = [
        f"{listed(sorted(changed))} changed" if changed else "",
        "tasks were added" if new else "",
        "predictions name them" if predicted and not changed else "",
    ]
    return Selection(reasons, everything or " and ".join(filter(None, causes)))


def listed(names: Sequence[str], most: int = 3) -> str:
    shown = [f"`{name}`" for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _kind(modules: Mapping[str, Module], name: str) -> str | None:
    return modules[name].kind if name in modules else None


def _why_everything(
    tasks: Sequence[Task], manifest: Manifest, modules: Mapping[str, Module]
) -> str:
    if manifest.unmapped:
        return f"{listed(manifest.unmapped, 1)} changed outside any module"
    touched = {module for task in tasks for module in task.touches}
    for name in manifest.changed_modules:
        if (kind := _kind(modules, name)) in ("model", "harness"):
            return f"the {kind} (`{name}`) changed"
        if name not in touched:
            return f"`{name}` changed, and no task declares that it touches it"
    return ""
