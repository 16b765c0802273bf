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
from tacheck.verify.query.spec import Reduction, Spec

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


# What a search has found for each kind of question, beside its outcome


class Noted(NamedTuple):
    """For Reach and Lasso."""

    premise_has_held: bool = True


class Optimum(NamedTuple):
    """For Optimise. While the search is paused, the best so far."""

    best: Best | None = None
    length: Callable[[], int] = int  # of the path to it, if that can be told far sooner than the path


class Listing(NamedTuple):
    """For Values: those up to the cap, in any order; and how they repeat from a value on (proof/intervals.py)."""

    values: Callable[[], Iterable[Interval]] = tuple
    repeat: Callable[[int], Repeat | None] = lambda _: None


class Escapes(NamedTuple):
    """For TimeLock; see proof/escapes.py."""

    are_found: bool = False
    has_exits_everywhere: bool = False  # also where time does not stop


Finding = Noted | Optimum | Listing | Escapes


class Exits(NamedTuple):
    """That no state is stuck, whatever values its clocks have: see proof/exits.py and proof/convexity.py."""

    are_found: bool = False
    are_common: Callable[[], bool] = lambda: False


class Delays(NamedTuple):
    """What has held in every state so far; see punctuality.py, one_processor.py and untaken.py in proof/."""

    are_forced: bool = False
    have_one_free_clock: bool = False
    need_no_strict_bound: bool = False
    take_no_strict_edge: bool = False  # only once the search is exhausted


class Seen(NamedTuple):
    """By the way."""

    time_stop: bool = False  # or so it seemed
    dead_end: bool = False  # a state in which time does stop
    fired: Callable[[], Fired] = set  # so far, if the question notes them; with symmetry, they and all their images
    images_are_real: bool = True  # no symmetry was used that moves the initial state


class Evidence(NamedTuple):
    """What was explored, and what was seen. Its functions need the exploration to be open."""

    spec: Spec
    bounds: ClockBounds
    outcome: Outcome
    path: Callable[[], Path]  # to the outcome, or to the best target
    finding: Finding
    seen: Seen = Seen()
    exits: Exits = Exits()
    delays: Delays = Delays()
    depth: int | None = None  # the most actions that it needed, if it knows; see proof/depth.py
    used: Reduction = Reduction.NONE  # of those that a proof names

    @property
    def best(self) -> Best | None:
        return self.finding.best if isinstance(self.finding, Optimum) else None


class Exploration(Protocol):
    @property
    def effort(self) -> int:
        """The work done; see tuning.py."""

    @property
    def states(self) -> int: ...

    def run(self, until_effort: int) -> Evidence:
        """PAUSED, and ready to go on, once it has spent that much in all. Raises LimitReached, Declined."""

    def spread(self) -> float | None:
        """Roughly how many clock values it has stored for each assignment of locations and variables; None for sets."""

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        """The cells of some stored states, with the clocks that have one value there."""

    def close(self) -> None:
        """The query has no more use for it."""


class Engine(Protocol):
    """Of one network."""

    def accepts(self, spec: Spec) -> bool:
        """Only the kinds of question and the features of a model that it lists as its Support."""

    def explore(self, spec: Spec, learned: Learned, budget: Budget) -> Exploration: ...

    def forget(self, question: Question) -> None:
        """It has its answer, and has left any batch that it was in."""
