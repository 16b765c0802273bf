"""Whole delays miss nothing in a closed model (Henzinger, Manna and Pnueli, "What good are digital clocks?", 1992).

Take a dense run, pick a threshold, and round the time of each event up or down by its fraction. That keeps the order of
the events, and every constraint written with <=, >= or ==. The moments at which a predicate is tested, or passes from
one of its disjuncts to another, count as events.

The threshold is free, so at *one* moment all clocks can be rounded up, or all down. A target may therefore be strict in
one direction. That choice cannot also serve a second moment of the run, nor keep a clock's value.

A stopwatch that nothing compares has no say in which runs there are. Its value is a sum of delays, and a run is an
average of its roundings, so whole delays also give its least and greatest value. The same goes for a cost.

It does not keep a state stuck: exits.py and convexity.py deal with that.
"""

from tacheck.model import code as c
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.failures import shield_of
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.proof.terms import Argument, about
from tacheck.verify.query.question import (
    Lasso,
    Optimise,
    Reach,
    TimeLock,
    Values,
    counts_cost,
    expressions_of,
    measures_time,
)
from tacheck.verify.query.spec import Spec
from tacheck.verify.query.strictness import first_strict, is_one_way


def _open(predicate: c.Expr | None) -> str | None:
    doubt = "the query's bound {text} can make a moment between whole time units matter"
    return about(strict.span, doubt) if (strict := first_strict(predicate)) else None


def one_way_target(facts: Facts, spec: Spec) -> str | None:
    target = expressions_of(spec.question).target
    return None if is_one_way(target) else _open(target)


def closed_where_measured(facts: Facts, spec: Spec) -> str | None:
    is_measured = measures_time(spec.question) or counts_cost(spec.question)
    return _open(expressions_of(spec.question).target) if is_measured else None


def closed_trigger(facts: Facts, spec: Spec) -> str | None:
    return _open(spec.question.trigger) if isinstance(spec.question, Lasso) else None


def closed_stay(facts: Facts, spec: Spec) -> str | None:
    return _open(spec.question.stay) if isinstance(spec.question, Lasso) else None


def no_shielded_failure(facts: Facts, spec: Spec) -> str | None:
    doubt = "a part of the query that may fail is only evaluated where {text} is false"
    return about(shield.span, doubt) if (shield := shield_of(spec.question)) else None


def no_list_of_clock_values(facts: Facts, spec: Spec) -> str | None:
    is_listed = isinstance(spec.question, Values) and measures_time(spec.question)
    return "whole delays do not show which values lie between two whole ones" if is_listed else None


def no_compared_stopwatch(facts: Facts, spec: Spec) -> str | None:
    if not facts.stopwatch:
        return None
    asked = (atom for e in spec.predicates for atom in Folder(facts.network).atoms(e))
    compared = {clock for atom in (*facts.usage.atoms, *asked) for clock in (*atom.left, *atom.right)}
    rates = (rate.span for clock, rate in facts.usage.stopwatches.items() if clock in compared)
    return about(next(rates, None), facts.features[Feature.STOPWATCHES].words)


OF_THE_QUERY = (
    one_way_target,
    closed_where_measured,
    closed_trigger,
    closed_stay,
    no_shielded_failure,
    no_list_of_clock_values,
)
ARGUMENT = Argument(
    "by digitization, as the model is closed and so whole delays miss no run",
    Support((Reach, Optimise, Values, Lasso, TimeLock), Feature.PRIORITIES | Feature.STOPWATCHES, prices=True),
    (no_compared_stopwatch, *OF_THE_QUERY),
)
