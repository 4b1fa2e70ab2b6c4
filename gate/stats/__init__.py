"""Tests, intervals and power. No I/O."""
