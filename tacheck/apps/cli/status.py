"""The exit codes."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING

from tacheck.base.errors import Error, RunError
from tacheck.verify.result import Result, Verdict

if TYPE_CHECKING:
    from tacheck.tools.expected import Expectation


class Status(IntEnum):
    SATISFIED = 0
    NOT_SATISFIED = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    MODEL_FAILED = 4
    BUG = 70
    INTERRUPTED = 130


_WORST_FIRST = [Status.BAD_INPUT, Status.MODEL_FAILED, Status.UNKNOWN, Status.NOT_SATISFIED, Status.SATISFIED]


def status_of_error(error: Error | None) -> Status:
    return Status.MODEL_FAILED if isinstance(error, RunError) else Status.BAD_INPUT


def status_of(result: Result, expected: Expectation | None = None) -> Status:
    if expected and result._is_answered:
        return Status.SATISFIED if expected.is_met_by(result) else Status.NOT_SATISFIED
    if result.verdict is Verdict.ERROR:
        return status_of_error(result.error)
    return Status[result.verdict.name]


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=_WORST_FIRST.index, default=Status.SATISFIED)
