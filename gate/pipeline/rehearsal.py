"""A change to the suite alone has no agent to compare. Does the new suite load and run?"""

from dataclasses import dataclass

from gate.model.judgement import Judgement
from gate.model.phrases import counted, listed
from gate.pipeline.planning import Plan


@dataclass(frozen=True)
class Rehearsal:
    edited: set[str]
    """Tasks whose own definition changed. They must run, and may fail: stricter is honest."""
    tasks: list[str]
    """Those, and after an edit to shared code all the others, which must not get worse."""

    @classmethod
    def of(cls, plan: Plan) -> "Rehearsal":
        edited = {
            name
            for name, task in plan.proposed.items()
            if plan.suites.adopted or task.fingerprint() != plan.tasks[name].fingerprint()
        }
        # A framework's tasks are defined in its files, so an edit there may be to just one.
        explained = (edited or plan.new) and plan.suites.official.config.suite.runner != "command"
        shared = not (explained or plan.only_definitions_edited)
        existing = [name for name in plan.proposed if name not in plan.new]
        return cls(edited, [name for name in existing if shared or name in edited])

    def annotate(self, judgement: Judgement) -> Judgement:
        judgement.statistics = None  # A kinder grader is no gain.
        ran = [task for task in judgement.tasks if task.id in self.edited and task.head.trials]
        if failing := [task.id for task in ran if task.head.passes < task.head.trials]:
            many = counted(len(failing), "task")
            judgement.cautions.append(
                f"Under the edited suite, {many} failed: {listed(failing, 5)}."
            )
        return judgement
