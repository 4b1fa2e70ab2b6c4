"""Running trials: checkouts, runners, result and trace formats, graders."""
