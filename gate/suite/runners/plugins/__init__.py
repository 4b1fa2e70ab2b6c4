"""Files that run inside a framework, where the gate is not installed."""
