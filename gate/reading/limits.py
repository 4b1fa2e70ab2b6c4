"""The largest inputs that the gate accepts. Each is well above real use."""

MIB = 1024 * 1024

DESCRIPTION = MIB // 2  # GitHub itself stops at 256 KiB.
CONFIG = MIB
TASKS = 64 * MIB
DIFF = 64 * MIB  # Only files that modules split into sections or definitions are read.
RESULT_LINE = 16 * MIB
RESULT_FILE = 1024 * MIB
RUNNER_OUTPUT = 256 * MIB
NESTING = 64
ALIAS_EXPANSION = 32 * MIB


def in_words(size: int) -> str:
    return f"{size // MIB:,} MiB" if size >= MIB else f"{size // 1024} KiB"
