"""Trace formats, read into one trajectory model."""

from gate.suite.traces.assembly import assemble
from gate.suite.traces.files import read_trajectories, read_trajectory

__all__ = ["assemble", "read_trajectories", "read_trajectory"]
