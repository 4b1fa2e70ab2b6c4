"""Running a plan's trials, under whichever suite can judge the change."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gate.bench.bench import Bench, Place, Placement
from gate.bench.retrying import until_scored
from gate.engine.judge import judge, prepare
from gate.model.evidence import Evidence
from gate.model.judgement import Judgement, Obstacle
from gate.model.past import TaskPast
from gate.model.report import Acceptance
from gate.model.subject import Subject
from gate.model.task import Task
from gate.model.trial import Request
from gate.pipeline.planning import Plan
from gate.pipeline.rehearsal import Rehearsal
from gate.suite.compose import compose
from gate.suite.lab.site import Lab


@dataclass
class Examination:
    plan: Plan
    lab: Lab
    bench: Bench
    evidence: Evidence
    acceptances: Sequence[Acceptance]
    graded_by: Literal["base", "each", "head"] = "base"
    subjects: dict[str, Subject] = field(default_factory=dict)
    """What the engine knew of each task in the judgement that stands."""

    @property
    def _suite_accepted(self) -> bool:
        return bool(self.plan.proposed) and any(given.kind == "suite" for given in self.acceptances)

    def prepare(self, share: Collection[str]) -> None:
        """A shard's part: the trials that `conclude` will want of these tasks."""
        plan = self.plan
        if self._suite_accepted or plan.suites.base_fault:
            self.graded_by, tasks = "each", list(plan.proposed.values())
            run = self.bench.runner(self._own_suites(), "own")
        else:
            tasks = [plan.tasks[name] for name in plan.selection.reasons]
            run = self.bench.runner(self._official())
        prepare(
            list(map(self._subject, tasks)),
            share,
            run,
            policy=plan.suites.official.config.policy,
            predictions=plan.predictions,
            seed=self.evidence.seed,
        )

    def conclude(self) -> Judgement:
        plan = self.plan
        if self._suite_accepted:
            return self._judge_own_suites()
        if fault := plan.suites.base_fault:
            return _awaiting(self._judge_own_suites(), f"Base's suite does not load ({fault})")
        if not plan.selection.reasons:
            return self._rehearse()
        judgement = self._judge_official()
        if not (plan.manifest.suite_edits and plan.proposed):
            return judgement
        official = self.graded_by, self.subjects
        if instead := self._second_opinion(judgement):
            return instead
        self.graded_by, self.subjects = official
        return judgement

    def _second_opinion(self, official: Judgement) -> Judgement | None:
        """What the edited suite shows, where that must stand in place of the official judgement."""
        if _only_errors(official):
            own = self._judge_own_suites()
            sound = not own.obstacles and not _only_errors(own)
            return _awaiting(own, "Base's suite cannot run this change") if sound else None
        if _blocks(official):
            return None
        if self.plan.changes_agent:
            official.cautions += self._try_edited_runner(official)
            return None
        # Only predictions or added tasks were selected, and they must not crowd out the rehearsal.
        rehearsal = self._rehearse()
        official.cautions += rehearsal.cautions
        return rehearsal if _blocks(rehearsal) else None

    def _rehearse(self) -> Judgement:
        self.graded_by, rehearsal = "head", Rehearsal.of(self.plan)
        tasks = [self.plan.proposed[name] for name in rehearsal.tasks]
        return rehearsal.annotate(self._judge(tasks, self._own_suites(rehearsal.edited), "edit"))

    def _try_edited_runner(self, judgement: Judgement) -> list[str]:
        """It grades nothing here, but once merged it grades every later change."""
        plan = self.plan
        sound = [t.id for t in judgement.tasks if t.head.trials and t.id in plan.proposed]
        # A framework has already shown that it loads, by listing its tasks.
        if plan.suites.official.config.suite.runner != "command" or plan.only_definitions_edited:
            return []
        run = self.bench.runner(self._own_suites(), "edit")
        trials = until_scored(run, [Request(task, "head", "try") for task in sound[:1]])
        if trials and trials[-1].status == "void":
            return [
                f"The edited suite does not run, and will block later changes. {trials[-1].detail}"
            ]
        return []

    def _judge_official(self) -> Judgement:
        plan, place = self.plan, self._official()
        smoke = plan.suites.official.config.suite.smoke
        if smoke and smoke in plan.tasks:
            run = self.bench.runner(place, "smoke")
            if run([Request(smoke, "head", "first")])[0].status == "void":
                judgement = self._judge([plan.tasks[smoke]], place, "smoke")
                if _only_errors(judgement):
                    judgement.cautions.append(
                        f"The smoke task `{smoke}` failed to run, so the rest did not."
                    )
                    return judgement
        return self._judge((plan.tasks[name] for name in plan.selection.reasons), place)

    def _judge_own_suites(self) -> Judgement:
        self.graded_by = "each"
        return self._judge(self.plan.proposed.values(), self._own_suites(), "own")

    def _judge(self, tasks: Iterable[Task], place: Place, label: str = "") -> Judgement:
        self.subjects = subjects = {task.id: self._subject(task) for task in tasks}
        judgement = judge(
            list(subjects.values()),
            self.bench.runner(place, label),
            policy=self.plan.suites.official.config.policy,
            predictions=[p for p in self.plan.predictions if p.task in subjects],
            accepted={name for acceptance in self.acceptances for name in acceptance.names},
            seed=self.evidence.seed,
            second_looks=self.evidence.second_looks,
            witnessed=self.bench.violating(label),
        )
        if any(task.state == "new" for task in judgement.tasks):
            # Head ran them. That base has nothing to compare is what being new means.
            judgement.obstacles = [o for o in judgement.obstacles if o.kind != "no_tasks"]
        return judgement

    def _subject(self, task: Task) -> Subject:
        new = self.graded_by != "base" or task.id in self.plan.new
        past = (not new and self.plan.past.tasks.get(task.id)) or _NO_PAST
        return Subject(
            id=task.id,
            history=(past.passes, past.trials) if past.trials else None,
            usual_cost_usd=past.cost_usd,
            usual_seconds=past.seconds,
            cluster=task.cluster,
            set=task.set,
            critical=task.critical,
            new=new,
            stale=past.stale,
            dead=self.plan.past.tasks.get(task.id, _NO_PAST).dead,
        )

    def _official(self) -> Place:
        """Both sides under base's suite. Added tasks may need what head's suite brings."""
        plan, suite, proposed = self.plan, self.plan.suites.official, self.plan.suites.proposed
        sites = added = [self.lab.site(commit, suite) for commit in plan.sides]
        if plan.new and proposed and not plan.only_definitions_edited:
            commits = compose(plan.revisions.base, proposed), plan.revisions.head
            added = [self.lab.site(commit, proposed) for commit in commits]

        def place(request: Request) -> Placement:
            pair = added if request.task in plan.new else sites
            return Placement(pair[request.side == "head"], plan.tasks[request.task])

        return place

    def _own_suites(self, uncompared: Collection[str] = ()) -> Place:
        plan, suites = self.plan, self.plan.suites

        def place(request: Request) -> Placement | None:
            if request.side == "head":
                return Placement(head, plan.proposed[request.task])
            if suites.base_fault or request.task in plan.new or request.task in uncompared:
                return None
            return Placement(base, plan.tasks[request.task])

        base = self.lab.site(plan.sides[0], suites.official)
        head = self.lab.site(plan.revisions.head, suites.proposed or suites.official)
        return place


_NO_PAST = TaskPast()


def _blocks(judgement: Judgement) -> bool:
    return bool(judgement.obstacles) or any(not finding.accepted for finding in judgement.findings)


def _only_errors(judgement: Judgement) -> bool:
    """Trials could not run, and nothing worse was found in those that could."""
    blocking = {finding.kind for finding in judgement.findings if not finding.accepted}
    stuck = {obstacle.kind for obstacle in judgement.obstacles} & {"errors", "no_tasks"}
    return blocking <= {"errors"} and bool(blocking or stuck)


def _awaiting(judgement: Judgement, cause: str) -> Judgement:
    message = f"{cause}, so its own suite ran instead. A maintainer must accept that suite."
    judgement.obstacles.append(Obstacle(kind="suite", message=message))
    return judgement
