"""Events in; comment, check and outputs out."""
