"""When no run on a grid explains a log, no run in dense time does.

Count time in *parts*, which divide the model's unit, every logged time and the tolerance. The log is then one more
timed automaton, with whole constants: a chain with one clock, which must take each row within the tolerance of its
time, and which takes part in every step on an observed channel. Its constraints are closed, and it has no say in
urgency or priorities. Whether a run explains the rows up to a line is whether the product reaches that place in the
chain, and following the sets row by row is an exhaustive search of the product. So the usual arguments apply:

- In a closed model, digitization.py moves any run to the whole parts.
- In any other, depth.py does, if a part has more points than the search took steps. Strict bounds use up one point for
  each step, so no fixed grid would do for every log. Where that takes too many bits, closure.py may do: what the
  closed model cannot explain on whole parts, the model cannot.
- With a stopwatch that something compares, neither holds. But let there be no tolerance, and let every hidden step that
  the search took be possible at one moment only. By induction each step of a dense run is then at a whole part: the
  clocks are whole before it, so its window has whole ends, and the grid has a point in it. The search took it, so the
  window is one moment.

A run on the grid is a real one, so a log that conforms needs no argument.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature
from tacheck.verify.proof import closure, depth, digitization
from tacheck.verify.proof.terms import Proof
from tacheck.verify.query.spec import Spec

_LEAST_FINENESS = 2  # so that a window which is more than a moment has two points
_MOST_WITH_STOPWATCHES = 10  # no grid is fine enough for them, so this is only one more try for a run

_PUNCTUAL = "by punctuality, as every step that the log does not show is possible at one moment only"


def fineness_for(facts: Facts, spec: Spec, steps: int) -> int:
    """For a search of that many steps, or with 0 for a first try. Halves tell 1 and 2 from all between them."""
    if not digitization.ARGUMENT.doubt(facts, spec):
        return 1
    if digitization.no_compared_stopwatch(facts, spec):
        return _MOST_WITH_STOPWATCHES if steps else _LEAST_FINENESS
    return (steps + depth.OTHER_EVENTS).bit_length() if steps else _LEAST_FINENESS


def if_closure_has_no_run(facts: Facts, spec: Spec) -> Proof | None:
    return None if closure.ARGUMENT.doubt(facts, spec) else Proof((closure.ARGUMENT.clause,))


def no_run(facts: Facts, spec: Spec, steps: int, *, is_punctual: bool) -> Proof | str | None:
    """The proof, or why there can be none; None if it takes a finer grid."""
    if not digitization.ARGUMENT.doubt(facts, spec):
        return Proof((digitization.ARGUMENT.clause,))
    stopwatch = digitization.no_compared_stopwatch(facts, spec)
    support = depth.ARGUMENT.support._replace(features=depth.ARGUMENT.support.features | Feature.STOPWATCHES)
    if objection := support.objection(facts.features, spec.question):
        return objection
    if stopwatch and is_punctual:
        return Proof((_PUNCTUAL,))
    if spec.fineness < fineness_for(facts, spec, steps):
        return None
    return stopwatch or Proof((depth.ARGUMENT.clause,))
