"""Reading < and > as <= and >=, in the model and in the query, only adds runs; and the result is closed.

So what whole delays do not find there (digitization.py) is not in the model either. A constraint that allows something
by being false would take runs away when it is closed.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.proof.terms import Premise, no_list_of_clock_values, no_stopwatch
from tacheck.verify.query.spec import Spec

CLAUSE = "by the closure, in which whole delays cover every real run"


def nothing_negated(facts: Facts, spec: Spec) -> str | None:
    return "a broadcast or a priority depends on a clock constraint being false" if facts.negated else None


PREMISES: list[Premise] = [no_stopwatch, nothing_negated, no_list_of_clock_values]
