"""How high a clock can be in an urgent or committed location: no higher than where the process came from."""

from __future__ import annotations

from tacheck.model.network import Process
from tacheck.verify.analysis.usage import Atom, Usage

Ceiling = tuple[int, bool]  # a value, and whether it is allowed itself


def _stated(atoms: list[Atom], clock: int) -> Ceiling | None:
    found = [
        (atom.bound, not atom.node.strict)
        for atom in atoms
        if atom.is_certain and atom.bound is not None and list(atom.left) == [clock] and not atom.right
    ]
    return min(found, default=None)


def inherited_ceilings(usage: Usage, process: Process) -> list[dict[int, Ceiling]]:
    """For each location. Only for the clocks that the process's own invariants bound."""
    use, template = usage.processes[process], process.template
    frozen = {index for index, location in enumerate(template.locations) if location.urgent or location.committed}
    ceilings: list[dict[int, Ceiling]] = [{} for _ in template.locations]
    for clock in {atom.left[0] for atoms in use.invariants for atom in atoms if len(atom.left) == 1} if frozen else ():
        values = [assignment.value for assignment in usage.assignments if clock in assignment.clocks]
        values.append(usage.network.clock_starts.get(clock, 0))
        if None in values:
            continue
        known = dict.fromkeys(frozen, (max([0, *filter(None, values)]), True))
        changed = True
        while changed:
            changed = False
            for edge in template.edges:
                if edge.target in known and clock not in use.resets[edge]:
                    before = [known.get(edge.source), _stated(use.invariants[edge.source] + use.guards[edge], clock)]
                    ceiling = min(filter(None, before), default=None)
                    if ceiling is None:
                        del known[edge.target]
                    elif ceiling > known[edge.target]:
                        known[edge.target] = ceiling
                    else:
                        continue
                    changed = True
        for location, ceiling in known.items():
            ceilings[location][clock] = ceiling
    return ceilings
