"""One module a command, named as the command and exposing it as `command`."""
