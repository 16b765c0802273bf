"""How a query is to be answered."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import Literal, get_args

from tacheck.base.errors import InvalidError
from tacheck.verify.query.sampling import Sampling

TraceKind = Literal["some", "shortest", "fastest", "cheapest", "none"]
Order = Literal["bfs", "dfs", "random"]
TimeMode = Literal["auto", "integer", "dense"]
EngineName = Literal["auto", "states", "sets", "boxes"]


def parse_size(size: int | str) -> int:
    if isinstance(size, int):
        return size
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?)\s*([kmgt]?)(?:i?b)?", str(size).strip().lower())
    if not found or float(found[1]) == 0:
        raise InvalidError(f"'{size}' is not a size", hint="write it as in 500M or 2G")
    return int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " "))


def require_positive(name: str, value: object, *, whole: bool = True) -> None:
    if not (isinstance(value, int | float) and value > 0 and (isinstance(value, int) or not whole)):
        raise InvalidError(f"{name} must be a {'whole ' * whole}number above 0, not {value!r}")


@dataclass(frozen=True)
class Options(Sampling):
    """The last two are for tests and measurements. Unless `reduced`, there is no reduction, and only exhaustive
    searches run. `without` names methods, or rows of the portfolio, to leave out.
    """

    trace: TraceKind = "some"
    order: Order = "bfs"
    time: TimeMode = "auto"
    seed: int = 0
    timeout: float | None = None
    max_states: int | None = None
    max_memory: int | None = None
    threads: int | None = None
    engine: EngineName = "auto"
    divergent: bool = False
    strategy: Literal["brief", "rules", "places"] = "brief"  # what to work out of one, however large it is
    reduced: bool = True
    without: frozenset[str] = field(default_factory=lambda: frozenset(os.environ.get("TACHECK_WITHOUT", "").split(",")))

    @property
    def is_dense(self) -> bool:
        """Whether only what is proven for dense time counts as an answer."""
        return self.time != "integer"

    def uses(self, method: Literal["guidance", "sharing"]) -> bool:
        return self.reduced and method not in self.without

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in (("trace", TraceKind), ("order", Order), ("time", TimeMode), ("engine", EngineName)):
            if getattr(self, name) not in get_args(choices):
                raise InvalidError(f"{name} must be one of {', '.join(get_args(choices))}, not {getattr(self, name)!r}")
        for name in ("timeout", "max_states", "max_memory", "threads"):
            if getattr(self, name) is not None:
                require_positive(name, getattr(self, name), whole=name != "timeout")
        if not isinstance(self.seed, int):
            raise InvalidError(f"seed must be a whole number, not {self.seed!r}")
