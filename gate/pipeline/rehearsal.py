"""A change to the suite alone has no agent to compare. Does the new suite load and run?"""

from gate.bench.retrying import last_attempts, until_scored
from gate.model.judgement import Judgement, Obstacle, Tally, TaskOutcome
from gate.model.phrases import counted, listed
from gate.model.task import quarantined
from gate.model.trial import Request, RunRound, Trial
from gate.pipeline.planning import Plan


def rehearse(plan: Plan, run: RunRound) -> Judgement:
    """Run the edited tasks once. Failing is no fault here: a stricter task is an honest change."""
    requests = [Request(task, "head", "rehearse") for task in _edited_tasks(plan)]
    latest = last_attempts(until_scored(run, requests))
    judgement = Judgement(tasks=[_outcome(trial) for trial in latest])
    if stuck := [trial for trial in latest if trial.status in ("void", "unrun")]:
        tasks = [trial.request.task for trial in stuck]
        message = f"The edited suite could not run {listed(tasks)}. {stuck[0].detail}"
        obstacle = Obstacle(kind="errors", message=message, tasks=tasks, output=stuck[0].output)
        judgement.obstacles.append(obstacle)
    if failing := [task.id for task in judgement.tasks if task.state == "failing"]:
        many = counted(len(failing), "task")
        judgement.cautions.append(f"Under the edited suite, {many} failed: {listed(failing, 5)}.")
    return judgement


def _edited_tasks(plan: Plan) -> list[str]:
    """Where no task's own definition changed, the edit is to code that all of them share."""
    excused = quarantined(plan.proposed.values(), plan.suites.official.config.policy)
    excused |= {task for task, past in plan.past.tasks.items() if past.dead}
    tasks = [task for task in plan.proposed.values() if task.id not in excused]
    edited = [task for task in tasks if task.fingerprint() != plan.tasks[task.id].fingerprint()]
    shared = plan.suites.adopted or not (edited or plan.only_definitions_edited)
    return [task.id for task in (tasks if shared else edited)]


def _outcome(trial: Trial) -> TaskOutcome:
    scored = trial.status == "scored"
    return TaskOutcome(
        id=trial.request.task,
        state=("steady" if trial.score == 1 else "failing") if scored else "not_evaluated",
        base=Tally(),
        head=Tally(passes=trial.score, trials=int(scored)),
        detail=trial.detail,
    )
