"""The largest input that tacheck takes. docs/limits.md lists the same figures."""

import sys
from enum import Enum

from tacheck.base.errors import Span, UnsupportedError


class LimitError(UnsupportedError):
    _is_bad_input = True


class Limit(Enum):
    FILE_SIZE = (8_000_000, "bytes in a file")
    NESTING = (1_000, "levels of nesting")
    STATE_WIDTH = (100_000, "integers in a state")
    CLOCKS = (5_000, "clocks")
    CHANNELS = (1_000_000, "channels")
    CONSTANTS = (1_000_000, "integers in constants")
    LOCALS = (1_000_000, "integers in the local variables of functions")
    PROCESSES = (10_000, "processes")
    SELECT = (1_000_000, "select combinations on an edge")
    CONSTRAINTS = (100_000, "clock constraints in one condition")
    CONSTANT_STEPS = (1_000_000, "loop rounds and calls to work out a constant")

    def __init__(self, most: int, what: str):
        self.most = most
        self.what = what

    def error(self, span: Span | None, file: str | None = None) -> LimitError:
        return LimitError(f"past the limit of {self.most:,} {self.what}", span, file=file)

    def enforce(self, amount: int, span: Span | None, file: str | None = None) -> None:
        if amount > self.most:
            raise self.error(span, file)


def allow_deep_nesting() -> None:
    """Every pass recurses on expressions, with up to a dozen Python frames for each level."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 16 * Limit.NESTING.most))
