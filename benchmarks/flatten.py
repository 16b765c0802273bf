"""Writes any small model for TChecker, as one automaton with a location for each assignment of locations and variables.

TChecker has no urgent channels, broadcasts of UPPAAL's kind or functions. This spares it all discrete work besides.
"""

from contextlib import suppress

from tacheck.base.errors import RunError
from tacheck.language.loading import formula_of, load_text
from tacheck.language.typecheck.queries import check_formula
from tacheck.model.interpreter.semantics import Semantics


def _conjunction(bounds):
    def spelled(bound):
        if bound.left is None:
            return f"x{bound.right}{'>' if bound.strict else '>='}{-bound.value}"
        right = "" if bound.right is None else f"-x{bound.right}"
        return f"x{bound.left}{right}{'<' if bound.strict else '<='}{bound.value}"

    return "&&".join(map(spelled, bounds))


def _attributes(**values):
    return "{" + " : ".join(f"{key}:{'' if value is True else value}" for key, value in values.items() if value) + "}"


def flattened(text, formula):
    """The states that an E<> or A[] query without clocks seeks have the label `target`."""
    system = load_text(text, {}).system
    semantics, target = Semantics(system.network), check_formula(formula_of(formula), system).query.target
    initial = semantics.initial()
    numbers, waiting, locations, edges = {initial.cells: 0}, [initial.cells], [], []
    for cells in waiting:
        moment = semantics.at(initial._replace(cells=cells))
        attributes = _attributes(
            initial=not numbers[cells],
            urgent=moment.is_frozen,
            invariant=_conjunction(moment.invariants),
            labels="target" * moment.holds(target),
        )
        locations.append(f"location:P:l{numbers[cells]}{attributes}")
        for offers, _ in moment.candidates():
            with suppress(RunError):  # in a state that the clocks rule out
                after, clocks_set = semantics.update(cells, tuple(offer.move for offer in offers))
                if moment.respects_commitment(offers) and semantics.invariants(after)[0] is not None:
                    if after not in numbers:
                        numbers[after] = len(numbers)
                        waiting.append(after)
                    guard = _conjunction(bound for offer in offers for bound in offer.bounds)
                    resets = ";".join(f"x{clock}={value}" for clock, value in clocks_set.items())
                    edges.append(
                        f"edge:P:l{numbers[cells]}:l{numbers[after]}:e{_attributes(provided=guard, do=resets)}"
                    )
    clocks = [f"clock:1:x{clock}" for clock in range(len(initial.clocks))]
    # TChecker refuses a label that no location has.
    return "\n".join(
        ["system:s", "event:e", *clocks, "process:P", "location:P:none{labels:target}", *locations, *edges, ""]
    )
