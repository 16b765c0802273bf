"""Reads a trace that `--json` wrote, and takes its steps again on the interpreter.

A step is whichever action moves the same processes in the same way and leads to the same state. Select values and
lines only break ties: a file may lack the first, and the model may have been edited since.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from tacheck.base.errors import InvalidError, Source, Span
from tacheck.model.interpreter import semantics
from tacheck.model.interpreter.semantics import Moment, Semantics, Transition
from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.network import Action, Network
from tacheck.model.runs.named import State, selected
from tacheck.model.runs.run import Taken
from tacheck.native.budget import Budget
from tacheck.verify.explain.blocked import blocked_edges
from tacheck.verify.explain.holds import time_limit

_MOST_BYTES = 1_000_000_000
_PARTS = {"locations": "process", "variables": "variable", "clocks": "clock"}
_WRITERS = "`check --json`, `simulate --json` and `Trace.save` write one"


class Saved(NamedTuple):
    """`constants` is None in a file from before they were recorded."""

    trace: Any
    constants: dict[str, Any] | None


class Misfit(Exception):
    """The trace is no run of this model. The message says where and why."""


class _Shift(NamedTuple):
    process: str
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.process}: {self.source} -> {self.target}"


def read_saved(path: Path, number: int | None) -> Saved:
    """`number` chooses among the results of a check or the findings of an audit, from 1."""
    document = _document(path)
    match document:
        case {"format": 1, "results": [*entries]} | {"format": 1, "findings": [*entries]}:
            pass
        case {"format": 1, "trace": _}:
            entries = [document]
        case _:
            raise InvalidError("this is not a saved trace", hint=_WRITERS, file=str(path))
    traced = {n: entry for n, entry in enumerate(entries, 1) if isinstance(entry, dict) and entry.get("trace")}
    if not traced:
        raise InvalidError("there is no trace in it", hint="no answer came with a run", file=str(path))
    if number not in traced and (number is not None or len(traced) > 1):
        listed = ", ".join(f"{n} ({entry.get('query') or entry.get('kind') or 'a run'})" for n, entry in traced.items())
        trouble = "it has several traces" if number is None else f"it has no trace for result {number}"
        raise InvalidError(trouble, hint=f"choose with --result among {listed}", file=str(path))
    constants = document.get("constants")
    return Saved(traced[number or min(traced)]["trace"], constants if isinstance(constants, dict) else None)


def _document(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InvalidError(f"past the limit of {_MOST_BYTES:,} bytes in a saved trace", file=str(path))
        # In a thread with a large stack. On Windows, deep brackets would overflow the main thread's.
        return Budget().supervise(lambda: json.loads(data))
    except OSError as error:
        raise InvalidError(f"cannot read it: {error.strerror}", file=str(path)) from None
    except json.JSONDecodeError as error:
        span = Span(Source(str(path), error.doc), error.pos, error.pos)
        raise InvalidError(f"this is not JSON: {error.msg.lower()}", span, hint=_WRITERS) from None
    except (ValueError, RecursionError):
        raise InvalidError("this is not a saved trace", hint=_WRITERS, file=str(path)) from None


def retrace(network: Network, trace: Any) -> list[Taken]:
    """Raises Misfit."""
    rules, taken = Semantics(network), list[Taken]()
    state, where = rules.initial(), "at the start"
    try:
        if not isinstance(trace, dict) or not isinstance(trace.get("steps"), list):
            raise Misfit("the file has no list of steps")
        _compare(network, state, trace.get("initial"))
        for number, step in enumerate(trace["steps"], 1):
            where = f"at step {number}"
            delay, transition, state = _follow(rules.at(state), step)
            taken.append(Taken(delay, transition, state))
    except Misfit as misfit:
        raise Misfit(f"{where}, {misfit}") from None
    return taken


def _time(value: object) -> Time:
    if type(value) is int and value >= 0:
        return value
    if isinstance(value, str) and re.fullmatch(r"[0-9]{1,4000}(/[1-9][0-9]{0,4000})?", value):
        return tidy(Fraction(value))
    if isinstance(value, float):
        raise Misfit(f"{value} is a decimal, as in the run of a statistical query; only exact runs can be continued")
    raise Misfit(f"{json.dumps(value)[:40]} in the file is not a time")


def _shift(move: Any) -> _Shift:
    match move:
        case {"process": str(process), "from": str(source), "to": str(target)}:
            return _Shift(process, source, target)
    raise Misfit("a move in the file lacks its process or its locations")


def _shifts(action: Action) -> list[_Shift]:
    return [
        _Shift(process.name, process.template.locations[edge.source].name, process.template.locations[edge.target].name)
        for process, edge, _ in action
    ]


def _follow(moment: Moment, step: Any) -> tuple[Time, Transition | None, semantics.State]:
    if not isinstance(step, dict) or not isinstance(step.get("moves"), list):
        raise Misfit("the file has no list of moves")
    delay, shifts = _time(step.get("delay")), list(map(_shift, step["moves"]))
    if not moment.delays.admits(delay):
        raise Misfit(f"a delay of {delay} is too long: {time_limit(moment)}")
    if not shifts:
        _compare(moment.network, after := moment.after(delay), step.get("state"))
        return delay, None, after
    alike = moment.unprioritised(lambda action, _: _shifts(action) == shifts)
    if moment.network.has_priorities:
        alike = [piece for transition in alike for piece in moment.transitions(transition.action)]
    if not alike:
        raise Misfit(f"it cannot take {', '.join(map(str, shifts))}{next(_obstacles(moment, shifts), '')}")
    timely = [transition for transition in alike if transition.window.admits(delay)]
    if not timely:
        raise Misfit(f"{', '.join(map(str, shifts))} needs a delay of {alike[0].window}, not {delay}")
    if len(timely) > 1:
        timely.sort(key=lambda transition: _unlikeness(moment.network, transition, step))
    misfits = []
    for transition in timely:
        try:
            _compare(moment.network, after := moment.after(delay, transition), step.get("state"))
            return delay, transition, after
        except Misfit as misfit:
            misfits.append(misfit)
    raise misfits[0]


def _unlikeness(network: Network, transition: Transition, step: Mapping[str, Any]) -> tuple[bool, ...]:
    channel = None if transition.channel is None else network.channels[transition.channel].name
    chosen = [selected(edge, selection) for _, edge, selection in transition.action]
    lines = [move.edge.span.line for move in transition.action]
    saved = {key: [move.get(key) for move in step["moves"]] for key in ("select", "line")}
    return channel != step.get("channel"), chosen != saved["select"], lines != saved["line"]


def _obstacles(moment: Moment, shifts: list[_Shift]) -> Iterator[str]:
    processes = [process for process in moment.network.processes if any(process.name == s.process for s in shifts)]
    for edge in blocked_edges(moment, processes):
        if (edge.process, edge.from_, edge.to) in shifts:
            yield f": on line {edge.line}, {edge.reason}"


def _compare(network: Network, state: semantics.State, saved: Any) -> None:
    named = State(network, state)
    for part, noun in _PARTS.items():
        if not isinstance(saved, dict) or not isinstance(theirs := saved.get(part), dict):
            raise Misfit(f"the state in the file has no {part}")
        ours = getattr(named, part)
        if ours == theirs:
            continue
        for name in {**theirs, **ours}:
            if name not in ours or name not in theirs:
                raise Misfit(f"the {'trace' if name in ours else 'model'} has no {noun} {name}")
            if ours[name] != (_time(theirs[name]) if part == "clocks" else theirs[name]):
                here, there = (str(v).lower() if isinstance(v, bool) else v for v in (ours[name], theirs[name]))
                verb = "is in" if part == "locations" else "is"
                raise Misfit(f"{name} {verb} {here} in the model, but {there} in the trace")
