"""From a diff and a description to a manifest and the selected tasks."""
