"""Whole delays miss nothing in a closed model (Henzinger, Manna and Pnueli, "What good are digital clocks?", 1992).

Take a dense run, pick a threshold, and round the time of each event up or down by its fraction. That keeps the order of
the events, and every constraint written with <=, >= or ==. The moments at which a predicate is tested, or passes from
one of its disjuncts to another, count as events.

The threshold is free, so at *one* moment all clocks can be rounded up, or all down. A target may therefore be strict in
one direction. That choice cannot also serve a second moment of the run, nor keep a clock's value.

A stopwatch that nothing compares has no say in which runs there are. Its value is a sum of delays, and a run is an
average of its roundings, so whole delays also give its least and greatest value.

It does not keep a state stuck: exits.py and convexity.py deal with that.
"""

from tacheck.model import code as c
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.proof.terms import (
    STOPWATCH,
    Premise,
    about,
    no_guarded_receiver,
    no_list_of_clock_values,
    no_stopwatch,
)
from tacheck.verify.query.spec import Spec
from tacheck.verify.query.strictness import first_strict, is_one_way

CLAUSE = "by digitization, as the model is closed and so whole delays miss no run"


def no_strict_bound(facts: Facts, spec: Spec) -> str | None:
    if not facts.strict:
        return None
    what, span = facts.strict
    return about(span, f"the {what} {{text}} on line {{line}} is strict")


def no_timed_blocker(facts: Facts, spec: Spec) -> str | None:
    return about(facts.timed_blocker, "the edge on line {line} blocks others by priority, depending on a clock")


def _open(predicate: c.Expr | None) -> str | None:
    doubt = "the query's bound {text} can make a moment between whole time units matter"
    return about(strict.span, doubt) if (strict := first_strict(predicate)) else None


def one_way_target(facts: Facts, spec: Spec) -> str | None:
    return None if is_one_way(spec.question.target) else _open(spec.question.target)


def closed_where_measured(facts: Facts, spec: Spec) -> str | None:
    return _open(spec.question.target) if spec.question.measures_time else None


def closed_trigger(facts: Facts, spec: Spec) -> str | None:
    return _open(spec.question.target) if spec.question.stay else None


def closed_stay(facts: Facts, spec: Spec) -> str | None:
    return _open(spec.question.stay)


def no_compared_stopwatch(facts: Facts, spec: Spec) -> str | None:
    if not facts.stopwatch:
        return None
    asked = (atom for e in spec.predicates for atom in Folder(facts.network).atoms(e))
    compared = {clock for atom in (*facts.usage.atoms, *asked) for clock in (*atom.left, *atom.right)}
    rates = (rate.span for clock, rate in facts.usage.stopwatches.items() if clock in compared)
    return about(next(rates, None), STOPWATCH)


_CLOSED_CONSTRAINTS: list[Premise] = [no_strict_bound, no_guarded_receiver, no_timed_blocker]
CLOSED_MODEL: list[Premise] = [no_stopwatch, *_CLOSED_CONSTRAINTS]
PREMISES: list[Premise] = [
    no_compared_stopwatch,
    *_CLOSED_CONSTRAINTS,
    one_way_target,
    closed_where_measured,
    closed_trigger,
    closed_stay,
    no_list_of_clock_values,
]
