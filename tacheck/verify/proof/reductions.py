"""What each reduction needs, for a search that finds nothing to have missed nothing.

Caps, scaling, symmetry and forgotten variables merge states that behave alike, and need no premise. Dominance and
relaxation keep what a state can do, but not what it cannot; conclude.py asks for exits where that matters.
"""

from __future__ import annotations

from tacheck.model.types import Other
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.proof import digitization, exits, persistence
from tacheck.verify.proof.terms import Premise, first_doubt, no_priorities, no_stopwatch
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Clocks, Spec

CLAUSE = "by relaxation, as that is so even with some clock constraints left out"


def untimed_stay(facts: Facts, spec: Spec) -> str | None:
    stay = spec.question.stay
    return "waiting may pass a moment that the run must avoid" if stay and stay.type is Other.TIMED else None


def order_does_not_count(facts: Facts, spec: Spec) -> str | None:
    return "every state is kept, but not every path" if spec.question.stay or spec.question.time_lock else None


def nothing_negated_is_ignored(facts: Facts, spec: Spec) -> str | None:
    return "a constraint that allows something by being false is ignored" if spec.ignored & facts.negated else None


def never(facts: Facts, spec: Spec) -> str | None:
    return "the inside of each window is left out"


# By the field of Spec that asks for the reduction
PREMISES: dict[str, list[Premise]] = {
    "skipping": [no_stopwatch, untimed_stay],
    "commutes": [no_priorities, order_does_not_count],
    "persistence": persistence.PREMISES,
    "ignored": [nothing_negated_is_ignored],
    "ends_only": [never],
}


def doubt(facts: Facts, spec: Spec) -> str | None:
    used = [premise for name, premises in PREMISES.items() if getattr(spec, name) for premise in premises]
    return first_doubt([*used, *(exits.PREMISES if spec.seeks_exits else ())], facts, spec)


def most_reduced(facts: Facts, question: Question, clocks: Clocks) -> Spec:
    """Whole delays are only scaled where that keeps the answer, as it does if they give the dense one."""
    spec = Spec(question, clocks, dominance=True, forgets=True, symmetry=True)
    return spec._replace(
        scaled=clocks is not Clocks.INTEGER or not first_doubt(digitization.PREMISES, facts, spec),
        skipping=not first_doubt(PREMISES["skipping"], facts, spec),
        commutes=not first_doubt(PREMISES["commutes"], facts, spec),
        persistence=not first_doubt(persistence.PREMISES, facts, spec),
        seeks_exits=question.seeks_dead_ends and not first_doubt(exits.PREMISES, facts, spec),
    )


def common_to(facts: Facts, spec: Spec) -> Spec:
    """With only those reductions that every question of its company allows."""
    allowed = [most_reduced(facts, question, spec.clocks) for question in spec.company]
    return spec._replace(
        scaled=spec.scaled and all(each.scaled for each in allowed),
        skipping=spec.skipping and all(each.skipping for each in allowed),
        commutes=spec.commutes and all(each.commutes for each in allowed),
        persistence=spec.persistence and all(each.persistence for each in allowed),
        seeks_exits=any(each.seeks_exits for each in allowed),
    )
