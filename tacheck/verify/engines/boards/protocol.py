"""All that the solver of games knows of an engine. Its sets of states and of moves are unions of regions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tacheck.model import code as c
from tacheck.model.network import Action
from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import ClockBounds, Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.boards.zones import Limit, Zones
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.query.spec import Spec

States: TypeAlias = Any  # of a board's own type, which has `&`, `|`, `-` and a truth value
Moves: TypeAlias = Any  # likewise, of pairs: a state, and an action that is possible there


class Sides(NamedTuple):
    """What the controller and the environment may do. The environment is `forced` to act in some states, and in
    `dead` ones nothing can happen. Time does not go on from the `halts`, nor into the `fence`.
    """

    mine: Moves
    theirs: Moves
    forced: States
    dead: States
    halts: States
    fence: States


class Way(NamedTuple):
    """An action in one place: the clock values at which it is taken, and the place that it leads to."""

    action: Action
    values: Set
    target: int


class Setting(NamedTuple):
    """Nothing is explored from where `alive` is false, and where `lost` holds the controller has lost for good.

    `spend` is told of all effort, and may suspend the work.
    """

    program: Program
    facts: Facts
    spec: Spec
    bounds: ClockBounds
    alive: c.Expr
    lost: c.Expr
    learned: Learned
    budget: Budget
    is_whole: bool
    spend: Callable[[int], None] = lambda effort: None


class Board(Protocol):
    """A *place* is the number of an assignment of locations and variables; `cells` has a row for each.

    In `unknown` states an evaluation fails, or they have not been explored. Its methods raise Exceeded.
    """

    name: str  # of its engine
    setting: Setting
    sides: Sides
    everything: States
    nothing: States
    unknown: States

    @property
    def stopped(self) -> States:
        """No time can pass."""

    @property
    def cells(self) -> NDArray[np.int32]: ...

    @property
    def zones(self) -> Zones: ...

    @property
    def size(self) -> int:
        """How many states or sets it stores."""

    def grow(self, *, fully: bool) -> bool:
        """Explores further, which voids all sets. Gives whether it is complete."""

    def close(self) -> None: ...

    # Sets

    def where(self, predicate: c.Expr) -> tuple[States, States]:
        """Where it holds, and where it fails."""

    def values(self, item: c.Expr, places: NDArray[np.intp]) -> NDArray[np.int64]:
        """Of an integer; FAILED where it fails."""

    def among(self, places: NDArray[np.bool_] | None, limits: Sequence[Limit] = ()) -> States: ...

    def has_start(self, states: States) -> bool: ...

    def into(self, moves: Moves, states: States) -> Moves: ...

    def out_of(self, moves: Moves, states: States) -> Moves: ...

    def by(self, moves: Moves, action: Action) -> Moves: ...

    def sources(self, moves: Moves) -> States: ...

    def passing(self, states: States) -> States:
        """Some from which a delay goes on to the next region within them: all from which it starts a time unit."""

    # Fixpoints

    def attract(self, goal: States, safe: States, sides: Sides) -> tuple[States, Moves]:
        """Where the controller can force the goal, through safe states; and the moves that bring it nearer."""

    def keep(self, goal: States, safe: States, sides: Sides) -> tuple[States, Moves]:
        """Where it can stay safe, for ever or until the goal; and the environment's moves that bring a loss nearer."""

    def reached(self, starts: States | None, sides: Sides, ends: States) -> States:
        """From those or the start, and not beyond the ends. It may lack some that need many ever smaller delays."""

    # One place

    def places(self, states: States) -> NDArray[np.intp]: ...

    def place_of(self, cells: Sequence[int]) -> int | None: ...

    def local(self, states: States, place: int) -> Set: ...

    def ways(self, moves: Moves, place: int) -> Iterable[Way]: ...
