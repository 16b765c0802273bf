"""The answer of `cover` as text and as JSON, and its runs as logs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tacheck.language.loading import Loaded
from tacheck.model.runs.named import Trace
from tacheck.render.report import Json, report, trace_json
from tacheck.render.spreadsheet import csv_bytes
from tacheck.render.text import Line, Piece, indented, plain, plural, trace_lines
from tacheck.tools.conform.times import decimal
from tacheck.tools.cover.coverer import Cover, Untaken

_MOST_EDGES = 30
_MOST_RUNS = 10
_STYLES = {True: "bold green", False: "bold yellow"}


def cover_json(loaded: Loaded, found: Cover, files: Sequence[str]) -> Json:
    warnings = [*loaded.system.warnings, *found.warnings]
    document = report(loaded.name, warnings, error=found.error, constants=loaded.constants)
    del document["results"]
    if found.error:
        document["error"]["trace"] = found.error.trace and trace_json(found.error.trace)
    return document | {
        "edges": found.edges,
        "covered": found.covered,
        "unreachable": [{"subject": edge.subject, "line": edge.line} for edge in found.unreachable],
        "unknown": [{"subject": edge.subject, "line": edge.line} for edge in found.unknown],
        "proofs": _proofs(found),
        "reason": found.reason,
        "traces": list(map(trace_json, found.traces)),
        "files": list(files),
        "seconds": found.seconds,
    }


def _proofs(found: Cover) -> list[str]:
    return list(dict.fromkeys(edge.proof for edge in found.unreachable if edge.proof))


def cover_lines(found: Cover, *, with_runs: bool) -> Iterator[Line]:
    shown = found.traces[:_MOST_RUNS] if with_runs else ()
    for number, trace in enumerate(shown):
        yield plain(f"Run {number}", "bold")
        yield from (*indented(trace_lines(trace)), [])
    if shown and (more := len(found.traces) - len(shown)):
        yield from (plain(f"... and {plural(more, 'more run')}; -o and --json have them all", "dim"), [])
    yield from _edge_lines("No run can take:", found.unreachable)
    yield from _edge_lines(f"Not decided, as {found.reason}:", found.unknown)
    if found.error and found.error.trace:
        yield plain("The model fails at the end of this run:", "bold red")
        yield from (*indented(trace_lines(found.error.trace)), [])
    steps, left = sum(len(trace.steps) for trace in found.traces), (found.unreachable, found.unknown)
    counts = (f"; {len(own):,} {word}" for own, word in zip(left, ("unreachable", "unknown"), strict=True) if own)
    yield [
        Piece(f"{found.covered:,} of {plural(found.edges, 'edge')} covered", _STYLES[found.complete]),
        Piece(f" by {plural(len(found.traces), 'run')} with {plural(steps, 'step')}{''.join(counts)}"),
        Piece(f"  ({found.seconds:.2f} s)", "dim"),
    ]


def _edge_lines(title: str, edges: Sequence[Untaken]) -> Iterator[Line]:
    if edges:
        yield plain(title, "bold")
        yield from indented(
            [Piece(edge.subject), Piece(f"  (line {edge.line})", "dim")] for edge in edges[:_MOST_EDGES]
        )
        if (more := len(edges) - _MOST_EDGES) > 0:
            yield plain(f"   ... and {plural(more, 'more edge')}; --json has them all", "dim")
        yield []


def log_of(trace: Trace) -> bytes:
    """A row for the start, the end, and each step with a channel or a change; and in it, the values that change."""
    states = [trace.initial.variables, *(step.state.variables for step in trace.steps)]
    changes = [{name: value for name, value in new.items() if value != old[name]} for old, new in pairwise(states)]
    network = trace.initial._network  # to follow a mere counter through hidden steps can take very long
    counters = {network.slots[slot].name for slot in network.counters}
    changed = {name for own in changes for name in own} - {"time", "event", *counters}
    names = [name for name in states[0] if name in changed]
    rows: list[list[str | float]] = [["time", "event", *names], [0, "", *(int(states[0][name]) for name in names)]]
    for step, own in zip(trace.steps, changes, strict=True):
        if step.channel or own or step is trace.steps[-1]:
            time = step.time if isinstance(step.time, int) else decimal(step.time)
            rows.append([time, step.channel or "", *(int(own[name]) if name in own else "" for name in names)])
    return csv_bytes(rows)
