"""Turns what a runner reports into a graded trial."""

from gate.suite.graders.grader import Grader
from gate.suite.graders.marks import Graded, Mark

__all__ = ["Graded", "Grader", "Mark"]
