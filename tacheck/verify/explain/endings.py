"""Says how a run ends: stuck, waiting for ever, or in a cycle."""

from __future__ import annotations

from collections.abc import Iterator

from tacheck.model.interpreter.semantics import Moment, location
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Kind, Query
from tacheck.model.runs.path import Outcome
from tacheck.model.runs.run import Run
from tacheck.verify.explain.blocked import blocked_edges
from tacheck.verify.explain.holds import time_limit, when_time_stops
from tacheck.verify.result import Explanation

_NOT_DIVERGENT = "With --divergent, only runs in which time grows without bound count."


def deadlock(end: Moment, now: Time) -> Explanation:
    processes, cells = end.network.processes, end.state.cells
    blocked = tuple(blocked_edges(end, processes))
    if not end.delays.is_endless:
        when = when_time_stops(end, now)
        return Explanation("time stopped", f"No edge can be taken, and time stops {when}: {time_limit(end)}.", blocked)
    if all(edge.to is None for edge in blocked):
        done = " && ".join(f"{process.name}.{location(process, cells).name}" for process in processes[:6])
        message = f"Every process has finished, which counts as a deadlock. To allow it, ask: A[] deadlock imply {done}"
        return Explanation("finished", message + " && ..." * (len(processes) > 6), blocked)
    message = " ".join(["No edge can ever be taken again, though time goes on.", *_invariant_to_add(end)])
    return Explanation("waiting for ever", message, blocked)


def _invariant_to_add(end: Moment) -> Iterator[str]:
    for offer in end.offers:
        for bound in offer.bounds:
            if bound.node.left and not bound.node.right and end.window([bound]).is_empty:
                process = offer.move.process
                invariant = f"{bound.node.left.span.text} {'<' if bound.strict else '<='} {bound.value}"
                place = f"{process.name}.{location(process, end.state.cells).name}"
                yield f"A guard does not force a move: the invariant {invariant} on {place} would."
                return


def endless(run: Run, end: Moment, query: Query, *, divergent: bool) -> Explanation:
    since = "From the start" if not run.onset else f"From step {run.onset} on"
    holds = "stays true" if query.kind is Kind.POTENTIALLY_ALWAYS else "never holds"
    what = f"{since}, {query.written.span.text} {holds}"
    if run.loop is not None:
        first, last = run.loop + 1, len(run.steps)
        steps = f"step {first} repeats" if first == last else f"steps {first} to {last} repeat"
        if not any(step.delay for step in run.steps[run.loop :]):
            message = f"{what}: {steps} for ever, in a cycle in which no time passes. That is a Zeno run."
            return Explanation("cycle without time", f"{message} {_NOT_DIVERGENT}")
        if run.is_whole or divergent:
            return Explanation("cycle", f"{what}: {steps} for ever in a cycle.")
        message = f"{what}: {steps} for ever in a cycle, perhaps with ever smaller delays."
        return Explanation("cycle", f"{message} {_NOT_DIVERGENT}")
    if run.ending is Outcome.WAITS:
        return Explanation(
            "waiting for ever", f"{what}: the run ends by waiting for ever, as no invariant forces a move."
        )
    stuck = deadlock(end, run.duration)
    return Explanation(stuck.kind, f"{what}. {stuck.message} {_NOT_DIVERGENT}", stuck.blocked)
