"""The integer constants that each process has for itself: parameters, and what is derived from them.

A variable that nothing writes counts as a constant. Models often leave out the `const` of an identity.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Network
from tacheck.model.types import Int
from tacheck.verify.analysis.effects import Effects, Literals, in_any_order


class Constants(Literals):
    def __init__(self, network: Network, processes: Iterable[c.Instance]):
        effects = Effects()
        updates = (effects.of_updates(edge.effects) for template in network.templates for edge in template.edges)
        self._memory, self.written = network.constants, in_any_order(updates).written
        self.values: defaultdict[c.Variable, dict[c.Instance, int]] = defaultdict(dict)
        for process in processes:
            for variable, address in process.addresses.items():
                if not isinstance(variable.type, Int) or variable in self.written:
                    continue
                if variable.space is Space.CONSTANT:
                    self.values[variable][process] = network.constants[address]
                elif address > process.slot:  # a reference is to something that was there before the process
                    self.values[variable][process] = network.slots[address].initial
        self.ranges = {variable: (min(own.values()), max(own.values())) for variable, own in self.values.items()}
        self.unique = {variable for variable, own in self.values.items() if len(set(own.values())) == len(own)}

    def of(self, variable: c.Variable) -> int | None:
        """Its value, if that is the same in every process."""
        if variable in self.ranges:
            low, high = self.ranges[variable]
            return low if low == high else None
        if variable.space is Space.CONSTANT and variable.address is not None and isinstance(variable.type, Int):
            return self._memory[variable.address]
        return None

    def value(self, e: c.Expr | None) -> int | None:
        if isinstance(e, c.Read) and not e.owner:
            return self.of(e.variable)
        return super().value(e)
