"""Arithmetic wraps round at 32 bits, as UPPAAL's does. That is seldom meant, so a model gets one warning of it."""

from __future__ import annotations

from array import array

from tacheck.base.errors import Remark, Span

_NONE = 2**62


def overflow_warning(span: Span) -> Remark:
    return Remark(f"'{span.text}' goes beyond 32 bits, and wraps round as in UPPAAL", span)


class Overflows:
    """Of all the searches and runs of one model. Machine code lowers the word at `address` to a place's number."""

    def __init__(self) -> None:
        self._numbers: dict[Span, int] = {}
        self._first = array("q", [_NONE])
        self._is_told = False

    @property
    def address(self) -> int:
        return self._first.buffer_info()[0]

    def number(self, span: Span) -> int:
        return self._numbers.setdefault(span, len(self._numbers))

    def note(self, span: Span) -> None:
        self._first[0] = min(self._first[0], self.number(span))

    def news(self) -> tuple[Remark, ...]:
        """The warning, the first time that there is one to give."""
        if self._is_told or self._first[0] == _NONE:
            return ()
        self._is_told = True
        return (overflow_warning(list(self._numbers)[self._first[0]]),)
