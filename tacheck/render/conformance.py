"""The answer of `conform` as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from tacheck.language.loading import Loaded
from tacheck.model.interpreter.window import Time
from tacheck.model.runs.named import State, Trace
from tacheck.model.runs.run import state_of
from tacheck.render.report import Json, report, trace_json
from tacheck.render.text import Line, Piece, indented, plain, plural, trace_lines
from tacheck.tools.audit.words import listed
from tacheck.tools.conform.checker import Conformance
from tacheck.tools.conform.mismatch import Allowed
from tacheck.tools.conform.times import decimal

_WORDS = {True: ("conforms", "bold green"), False: ("does not conform", "bold red"), None: ("unknown", "bold yellow")}
_MOST_NAMES = 12


class _Decimal(Fraction):
    """Exact, and spelled as a log would. So are its sums and differences."""

    def __str__(self) -> str:
        return decimal(self)

    def __add__(self, other: Any) -> Any:
        return _Decimal(Fraction(self) + other)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    __radd__ = __add__


def in_decimals(trace: Trace) -> Trace:
    """For showing it beside a log, which has 16.2 and not 81/5."""

    def spelled(state: State) -> State:
        own = state_of(state._state)
        return State(state._network, own._replace(clocks=tuple(map(_Decimal, own.clocks))))

    steps = (replace(s, time=_Decimal(s.time), delay=_Decimal(s.delay), state=spelled(s.state)) for s in trace.steps)
    return replace(trace, initial=spelled(trace.initial), steps=tuple(steps))


def conformance_json(loaded: Loaded, found: Conformance) -> Json:
    warnings = [*loaded.system.warnings, *found.warnings]
    document = report(loaded.name, warnings, error=found.error, constants=loaded.constants)
    del document["results"]
    names = (
        "log",
        "conforms",
        "line",
        "message",
        "proof",
        "reason",
        "rows",
        "observed",
        "variables",
        "ignored",
        "seconds",
    )
    return (
        document
        | {name: getattr(found, name) for name in names}
        | {"allowed": list(map(_allowed, found.allowed)), "trace": found.trace and trace_json(found.trace)}
    )


def _allowed(window: Allowed) -> Json:
    ends = {"from": _number(window.from_), "to": None if window.to is None else _number(window.to)}
    return {"event": window.event, **ends} | ({"excludes": list(window.excludes)} if window.excludes else {})


def _number(time: Time) -> float:
    return float(time) if isinstance(time, Fraction) else time


def verdict_word(found: Conformance) -> str:
    return _WORDS[found.conforms][0]


def cause_of(found: Conformance) -> str:
    """Of any answer but that the log conforms."""
    return f"line {found.line}: {found.message or 'no run explains it'}" if found.line else found.reason or ""


def conformance_lines(found: Conformance) -> Iterator[Line]:
    fit = "" if found.conforms else " fits" if found.rows == 1 else " fit"
    yield plain(found.log, "bold")
    yield from indented(
        [
            [
                Piece(*_WORDS[found.conforms]),
                Piece(f"  ({plural(found.rows, 'row')}{fit}, {found.seconds:.2f} s)", "dim"),
            ],
            *([] if found.conforms else [plain(cause_of(found))]),
            *_what_was_read(found),
        ]
    )
    if found.trace and found.trace.steps and not found.conforms:
        title = "The model fails at the end of this run:" if found.error else "A run that explains the rows before it:"
        yield from indented([[], plain(title), *trace_lines(in_decimals(found.trace))])


def _what_was_read(found: Conformance) -> Iterator[Line]:
    parts = [f"Observed: {listed(found.observed, _MOST_NAMES) or 'no channel'}."]
    parts += [f"May happen unseen: {listed(found.unobserved)}."] * bool(found.unobserved)
    parts += [f"Values of: {listed(found.variables, _MOST_NAMES)}."] * bool(found.variables)
    parts += [f"Ignored columns: {listed(found.ignored, _MOST_NAMES)}."] * bool(found.ignored)
    yield plain(" ".join(parts), "dim")
