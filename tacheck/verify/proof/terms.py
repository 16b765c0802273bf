"""The terms in which arguments are stated."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tacheck.base.errors import Span
from tacheck.model.runs.run import Run
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.protocol import Best, Interval
from tacheck.verify.query.question import Aim
from tacheck.verify.query.spec import Spec


class Proof(NamedTuple):
    """Why an answer holds in dense time: a clause for each argument, which starts with its name."""

    clauses: tuple[str, ...]

    def __str__(self) -> str:
        text = "; ".join(self.clauses)
        return f"{text[0].upper()}{text[1:]}."


def together(proofs: Iterable[Proof | None]) -> Proof | None:
    """Of several answers at once; None unless each is proven."""
    every = list(proofs)
    if None in every:
        return None
    return Proof(tuple(dict.fromkeys(clause for proof in every if proof for clause in proof.clauses)))


class Conclusion(NamedTuple):
    """The answer to a question: without a `run` there is none. It has a `proof`, or else holds for whole delays.

    The run is always real. What `doubt` speaks of is its absence, or that it is the `best`.
    """

    run: Run | None
    proof: Proof | None
    doubt: str | None = None
    best: Best | None = None
    unbounded: bool = False
    saw_time_stop: bool = False
    needs_fractions: bool = False  # whole delays give another answer
    saw_dead_end: bool = False  # time can stop
    item_never_holds: bool = False  # as far as the proof goes
    values: tuple[Interval, ...] | None = None  # if all were sought; there is then no run
    period: int | None = None  # they are only the first, and go on with gaps for ever


# Gives the reason why it does not hold, or None.
Premise = Callable[[Facts, Spec], str | None]


def first_doubt(premises: Iterable[Premise], facts: Facts, spec: Spec) -> str | None:
    return next(filter(None, (premise(facts, spec) for premise in premises)), None)


def about(span: Span | None, doubt: str) -> str | None:
    return doubt.format(text=span.text, line=span.line) if span else None


# Premises of more than one argument

STOPWATCH = "{text} on line {line} makes a stopwatch"


def no_stopwatch(facts: Facts, spec: Spec) -> str | None:
    return about(facts.stopwatch, STOPWATCH)


def no_guarded_receiver(facts: Facts, spec: Spec) -> str | None:
    doubt = "a broadcast is missed where {text} on line {line} is false, which is a strict bound"
    return about(facts.guarded_receiver, doubt)


def no_list_of_clock_values(facts: Facts, spec: Spec) -> str | None:
    is_listed = spec.question.aim is Aim.VALUES and spec.question.measures_time
    return "whole delays do not show which values lie between two whole ones" if is_listed else None


def no_priorities(facts: Facts, spec: Spec) -> str | None:
    return "an edge can block another without touching its variables" if facts.network.has_priorities else None
