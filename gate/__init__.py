"""Prediction Gate: did anything break, is the gain real, did each prediction hold?"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gate.engine.compare import compare

__all__ = ["compare"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `gate --help` does not pay for the engine.
    if name == "compare":
        from gate.engine.compare import compare

        return compare
    raise AttributeError(f"module 'gate' has no attribute {name!r}")
