"""The full run: every task against the approved baseline, and who is to blame."""
