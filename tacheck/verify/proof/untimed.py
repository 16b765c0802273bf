"""Where neither the model nor the query compares a clock with anything, no answer depends on how long a delay is."""

from tacheck.model import code as c
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.proof.terms import Premise
from tacheck.verify.query.spec import Spec

CLAUSE = "by an exhaustive search of an untimed model, in which nothing depends on a clock"


def untimed_model(facts: Facts, spec: Spec) -> str | None:
    return "the model has clock constraints" if facts.usage.atoms else None


def untimed_query(facts: Facts, spec: Spec) -> str | None:
    question = spec.question
    is_timed = any(isinstance(node, c.Constraint) for node in c.walk(question.target, question.stay))
    return "the query is about clocks" if is_timed or question.measures_time else None


PREMISES: list[Premise] = [untimed_model, untimed_query]
