"""All that the rest of tacheck knows of an engine: it explores a Spec, and reports Evidence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from tacheck.model.interpreter.window import Time
from tacheck.model.network import Edge, Process
from tacheck.model.runs.path import Outcome, Path
from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import ClockBounds, Learned
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Spec

Fired = set[tuple[Process, Edge]]


class Declined(Exception):
    """A search that several questions share has nothing to say on this one, which needs a search of its own."""


class Best(NamedTuple):
    value: int
    attained: bool


class Interval(NamedTuple):
    """Of values. Each end is twice an integer part, plus 1 for all the fractions after it. `high` may be endless."""

    low: int
    high: int | None


class Repeat(NamedTuple):
    """All the states with one value of the measured clock are there again `after` some units; and perhaps no others."""

    after: int
    is_exact: bool


class Evidence(NamedTuple):
    """What was explored, under which reductions, and what was seen. Its functions need the exploration to be open."""

    spec: Spec
    bounds: ClockBounds
    outcome: Outcome
    path: Callable[[], Path]  # to the outcome, or to the best target
    best: Best | None = None
    saw_time_stop: bool = False  # or so it seemed
    has_exits: bool = False  # see proof/exits.py
    has_common_exits: Callable[[], bool] = lambda: False  # see proof/convexity.py
    depth: int | None = None  # the most actions that it needed, if it knows; see proof/depth.py
    used_symmetry: bool = False
    used_persistence: bool = False
    starts_symmetric: bool = False  # ... and it leaves the initial state as it is
    saw_dead_end: bool = False  # a state in which time does stop
    item_has_held: bool = True  # see Question
    has_escapes: bool = False  # see proof/escapes.py
    has_exits_everywhere: bool = False  # for a time-lock: also where time does not stop
    values: Callable[[], Iterable[Interval]] = tuple  # if all are sought: those up to the cap, in any order
    repeat: Callable[[int], Repeat | None] = lambda _: None  # from that value; see proof/intervals.py
    fired: Callable[[], Fired] = set  # so far, if the question notes them; with symmetry, they and all their images


class Exploration(Protocol):
    @property
    def effort(self) -> int:
        """The work done, which is the same on every run. One unit is about as long as storing one small state."""

    @property
    def states(self) -> int: ...

    def run(self, until_effort: int) -> Evidence:
        """PAUSED, and ready to go on, once it has spent that much in all. Raises LimitReached, Declined."""

    def clock_values_per_state(self) -> float:
        """Roughly how many valuations of the clocks it has met for each assignment of locations and variables."""

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        """The cells of some stored states, with the clocks that have one value there."""


class Engine(Protocol):
    """Of one network."""

    def accepts(self, spec: Spec) -> bool: ...

    def share(self, clock_values_per_state: float) -> float:
        """How much effort it deserves beside another engine, on a model of that kind."""

    def explore(self, spec: Spec, learned: Learned, budget: Budget) -> Exploration: ...

    def close(self, exploration: Exploration) -> None:
        """The query has no more use for it."""

    def forget(self, question: Question) -> None:
        """It has its answer, and has left any company that it was in."""
