"""The verdict rules."""

from gate.model.judgement import Judgement, Verdict


def verdict_of(judgement: Judgement) -> Verdict:
    """What is known to be broken outranks what could not be finished."""
    if any(not finding.accepted for finding in judgement.findings):
        return Verdict.ROLLBACK
    if judgement.obstacles:
        return Verdict.INCONCLUSIVE
    gain = judgement.statistics is not None and judgement.statistics.gain
    promised = [p for p in judgement.predictions if p.expect != "risk"]
    if gain and all(prediction.outcome == "held" for prediction in promised):
        return Verdict.PASS
    return Verdict.PASS_NO_GAIN
