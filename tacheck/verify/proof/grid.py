"""In a closed model, a grid of m(n + 1) points to the time unit decides any question about m moments of one run.

The values of n clocks at m moments are differences of at most m(n + 1) times. The constraints of a path, which are
closed and have whole constants, tell such times apart only by their integer parts and the order of their fractions; so
they can be moved to that grid. Digitization, with the grid's step for a time unit, then moves all other events there,
and leaves these where they are. A predicate, `deadlock` included, is true or false for a whole region, so at those
moments it may be of any kind.

A target is one moment. A leads-to has two: its trigger, and where the run gets stuck.

Half units do for a time-lock if no two clocks are compared. It then shows in a state that only depends on each clock's
integer part and on whether it has a fraction (traps.py); and the average of the run rounded up and the run rounded down
ends in such a state.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.proof.digitization import closed_stay
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Question, Reach, TimeLock, Values, measures_time
from tacheck.verify.query.spec import Spec


def fineness_for(facts: Facts, question: Question) -> int:
    if isinstance(question, TimeLock) and not any(atom.is_diagonal for atom in facts.usage.atoms):
        return 1
    moments = 2 if isinstance(question, Lasso) and question.trigger else 1
    clocks = len(facts.network.clocks) + measures_time(question)
    return (moments * (clocks + 1) - 1).bit_length()


def fine_enough(facts: Facts, spec: Spec) -> str | None:
    return "the grid is too coarse" if spec.fineness < fineness_for(facts, spec.question) else None


ARGUMENT = Argument(
    "by a finer grid, on which a closed model reaches every region that it reaches at all",
    Support((Reach, Optimise, Values, Lasso, TimeLock), Feature.PRIORITIES),
    (closed_stay, fine_enough),
)
