"""Which trial to run next, and the verdict. No I/O."""
