"""The terms in which arguments are stated."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from tacheck.base.errors import Span
from tacheck.model.runs.run import Run
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Occurrence, Support
from tacheck.verify.engines.protocol import Best, Interval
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
    premise_never_holds: bool = False  # as far as the proof goes
    values: tuple[Interval, ...] | None = None  # if all were sought; there is then no run
    period: int | None = None  # they are only the first, and go on with gaps for ever
    search: str | None = None  # the row of the portfolio that came to it


# Gives the reason why it does not hold, or None.
Premise = Callable[[Facts, Spec], str | None]


class Argument(NamedTuple):
    """`clause` is how a proof names it."""

    clause: str
    support: Support
    premises: tuple[Premise, ...] = ()

    def doubt(self, facts: Facts, spec: Spec) -> str | None:
        """Why it does not apply; None if it does."""
        doubts = (premise(facts, spec) for premise in self.premises)
        return self.support.objection(facts.features, spec.question) or next(filter(None, doubts), None)


def about(span: Span | None, doubt: str) -> str | None:
    return str(Occurrence(doubt, span)) if span else None
