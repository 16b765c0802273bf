"""The integer constants that each process has for itself: parameters, and what is derived from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tacheck.network import code as c
from tacheck.network.model import Network
from tacheck.network.types import Int


class Constants:
    def __init__(self, network: Network, processes: Iterable[c.Instance]):
        self._memory = network.constants
        values: defaultdict[c.Variable, list[int]] = defaultdict(list)
        for process in processes:
            for variable, address in process.addresses.items():
                if variable.space is c.Space.CONSTANT and isinstance(variable.type, Int):
                    values[variable].append(network.constants[address])
        self.ranges = {variable: (min(own), max(own)) for variable, own in values.items()}
        self.unique = {variable for variable, own in values.items() if len(set(own)) == len(own)}

    def of(self, variable: c.Variable) -> int | None:
        """Its value, if that is the same in every process."""
        if variable.space is not c.Space.CONSTANT or not isinstance(variable.type, Int):
            return None
        if variable.address is not None:
            return self._memory[variable.address]
        low, high = self.ranges[variable]
        return low if low == high else None

    def value(self, e: c.Expr | None) -> int | None:
        if isinstance(e, c.Read) and not e.owner:
            return self.of(e.variable)
        return e.value if isinstance(e, c.Literal) else None

    def shifted(self, e: c.Expr) -> tuple[c.Expr, int] | None:
        """`a + 1`, `1 + a` or `a - 1` as `a` and the amount."""
        if isinstance(e, c.Binary) and e.op in ("+", "-"):
            if (amount := self.value(e.right)) is not None:
                return e.left, amount if e.op == "+" else -amount
            if e.op == "+" and (amount := self.value(e.left)) is not None:
                return e.right, amount
        return None
