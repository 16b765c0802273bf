"""Where neither the model nor the query compares a clock with anything, no answer depends on how long a delay is."""

from tacheck.model import code as c
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import (
    Lasso,
    Optimise,
    Reach,
    TimeLock,
    Values,
    expressions_of,
    measures_time,
    timed_parts,
)
from tacheck.verify.query.spec import Spec


def untimed_model(facts: Facts, spec: Spec) -> str | None:
    return "the model has clock constraints" if facts.usage.atoms else None


def untimed_query(facts: Facts, spec: Spec) -> str | None:
    parts = (part for e in expressions_of(spec.question) for part in timed_parts(e))
    is_timed = any(isinstance(part, c.Constraint) for part in parts) or measures_time(spec.question)
    return "the query is about clocks" if is_timed else None


ARGUMENT = Argument(
    "by an exhaustive search of an untimed model, in which nothing depends on a clock",
    Support((Reach, Optimise, Values, Lasso, TimeLock), DECIDABLE | Feature.STOPWATCHES),
    (untimed_model, untimed_query),
)
