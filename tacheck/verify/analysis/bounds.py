"""For each clock and location: the largest constants that the clock can still be compared with before it is set.

Above both its lower and its upper bound a clock's exact value no longer matters, so it is capped. With neither it is
inactive. The bounds are those of Behrmann, Bouyer, Larsen and Pelanek, "Lower and upper bounds in zone-based
abstractions of timed automata", 2006.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import gcd
from types import MappingProxyType
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.model.network import Process
from tacheck.verify.analysis.ceilings import Ceiling, inherited_ceilings
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.failures import turns_on_clocks
from tacheck.verify.analysis.usage import Atom, Folder, Place, ProcessUsage, likeliest
from tacheck.verify.query.question import (
    Lasso,
    Objective,
    Question,
    TimeLock,
    Values,
    expressions_of,
    maximises,
    measure_of,
    measures_time,
    timed_parts,
)
from tacheck.verify.query.spec import Clocks, Reduction, Spec

NONE = -1
ENDLESS = 2**45

Site = c.Constraint | c.SetClock
Limits = dict[int, tuple[int, int]]  # lower and upper bound by clock


class Learned:
    """What the bounds that vary have been seen to be.

    Their declared range, often a plain int, would make far too high a cap. So a search assumes the values seen so
    far, checks the assumption at each use, and starts again with a higher one when it fails.
    """

    def __init__(self) -> None:
        self._largest: dict[str, int] = {}
        self.divisor = 0
        self.values: dict[str, list[int]] = {}  # likewise, by kind of cell: those that were not expected there
        self.late_surprises = self.wasted = 0

    @staticmethod
    def _key(site: Site) -> str:
        return (site.bound if isinstance(site, c.Constraint) else site.value).span.text

    def largest(self, site: Site) -> int:
        return self._largest.get(self._key(site), 0)

    def learn(self, site: Site, value: int) -> None:
        if abs(value) > (known := self.largest(site)):
            self._largest[self._key(site)] = max(abs(value), known + known // 2)
        self.divisor = gcd(self.divisor, value)


class ClockBounds(NamedTuple):
    """Bounds count in multiples of `unit`. The clock after the network's last one is not the model's: it measures
    the time since the start, or if time must diverge, shows `progress`.
    """

    unit: int
    clocks: list[int]  # all that the search must follow
    everywhere: Limits
    by_location: dict[Process, list[Limits]]
    ceilings: dict[Process, list[dict[int, Ceiling]]]  # in the model's own time units
    differences: set[int]  # clocks that are compared with each other
    gap: int  # beyond this, a difference of two of them no longer matters
    assumed: dict[Site, int]  # the largest value allowed for each bound that varies
    largest: int  # no constraint tells values above this apart, in the model's own time units
    measured: int | None
    measured_only_grows: bool
    progress: int | None = None
    compared: frozenset[tuple[int, int]] = frozenset()  # the pairs among `differences`, each in order
    widest: int = 0  # the largest constant that a difference is compared with
    starts: Mapping[int, int] = MappingProxyType({})  # of the clocks that do not start at 0
    stopwatches: frozenset[int] = frozenset()

    def at(self, cells: Sequence[int]) -> Limits:
        """The largest over the query and all processes."""
        limits = dict(self.everywhere)
        for process, own in self.by_location.items():
            for clock, pair in own[cells[process.slot]].items():
                _raise(limits, clock, *pair)
        return limits


def clock_bounds(facts: Facts, spec: Spec, learned: Learned) -> ClockBounds:
    return _Calculation(facts, spec, learned).result()


def measured_clock(facts: Facts, question: Question) -> int | None:
    measure = measure_of(question)
    if measure is None or not measures_time(question):
        return None
    return len(facts.network.clocks) if isinstance(measure, Objective) else Folder(facts.network).value(measure)


def _raise(limits: Limits, clock: int, lower: int, upper: int) -> bool:
    old = limits.get(clock, (NONE, NONE))
    new = (max(old[0], lower), max(old[1], upper))
    if new != old:
        limits[clock] = new
    return new != old


class _Calculation:
    def __init__(self, facts: Facts, spec: Spec, learned: Learned):
        self.usage, self.spec, self.learned = facts.usage, spec, learned
        self._has_dominance, self._still_strict = spec.allows(Reduction.DOMINANCE), spec.still_strict
        shielded = (expressions_of(each) for each in spec.questions if turns_on_clocks(each))
        self.negated = facts.negated.union(*(timed_parts(e) for own in shielded for e in own))
        self.folder, question = Folder(self.usage.network), spec.question
        self.query_atoms = [atom for e in spec.predicates for atom in self.folder.atoms(e)]
        self.atoms = [*self._kept(self.usage.atoms), *self.query_atoms]
        self.usage.refuse_stopped_differences(self.atoms)
        self.measures = {each: clock for each in spec.questions if (clock := measured_clock(facts, each)) is not None}
        self.measured = self.measures.get(question)
        judged = self.usage.atoms if spec.seeks_exits else []  # exits are judged by the ignored ones too
        clocks = {clock for atom in (*self.atoms, *judged) for clock in (*atom.left, *atom.right)}
        may_converge = isinstance(question, TimeLock) and spec.clocks is Clocks.REGIONS
        may_converge = may_converge and not spec.allows(Reduction.DOMINANCE) and facts.has_strict_ceiling
        must_diverge = isinstance(question, Lasso) and question.divergent
        self.progress = len(self.usage.network.clocks) if must_diverge or may_converge else None
        self.clocks = clocks | {clock for clock in (*self.measures.values(), self.progress) if clock is not None}
        self.assignments = [a for a in self.usage.assignments if not self.clocks.isdisjoint(a.clocks)]
        self.starts = {clock: value for clock, value in self.usage.network.clock_starts.items() if clock in self.clocks}

        constants = [atom.bound for atom in self.atoms] + [assignment.value for assignment in self.assignments]
        constants += self.starts.values()
        self.unit = (gcd(learned.divisor, *filter(None, constants)) or 1) if spec.allows(Reduction.SCALING) else 1
        self.unit = spec.relaxation.step or self.unit
        self.differences = {clock for atom in self.atoms if atom.is_diagonal for clock in (*atom.left, *atom.right)}
        cap = spec.cap if self.measured in self.differences else 0
        self.gap = -(-max(cap, self._largest(self.differences)) // self.unit)

    def _kept(self, atoms: Iterable[Atom]) -> Iterator[Atom]:
        return (atom for atom in atoms if atom.node not in self.spec.relaxation.ignored)

    def _size(self, atom: Atom) -> int:
        """The constant that the clock is compared with."""
        if atom.bound is None:
            return self.learned.largest(atom.node)
        return abs(atom.bound) if atom.is_diagonal else atom.bound if atom.left else -atom.bound

    def _largest(self, clocks: set[int]) -> int:
        """After `y = c`, whether `x - y <= k` depends on x up to c + k."""
        sizes = [self._size(atom) for atom in self.atoms if not clocks.isdisjoint([*atom.left, *atom.right])]
        values = [
            self.learned.largest(assignment.node) if assignment.value is None else assignment.value
            for assignment in self.assignments
            if not self.differences.isdisjoint(assignment.clocks)
        ]
        values += (value for clock, value in self.starts.items() if clock in self.differences)
        return max([0, *sizes]) + max([0, *values])

    def _add(self, limits: Limits, atom: Atom) -> None:
        both_ways = not self._has_dominance or atom.node in self.negated
        constant = -(-self._size(atom) // self.unit)
        # In whole units x >= 5 is x > 4, and x < 5 is x <= 4: the last value that differs from all later ones is 4.
        strict = atom.node.strict and (not self.spec.relaxation.closed or atom.node in self._still_strict)
        if self.spec.clocks is Clocks.INTEGER and strict == bool(atom.left):
            constant -= 1
        for clock in (*atom.left, *atom.right):
            if clock in self.differences:
                _raise(limits, clock, self.gap, self.gap)
            else:
                lower, upper = both_ways or bool(atom.right), both_ways or bool(atom.left)
                _raise(limits, clock, constant if lower else NONE, constant if upper else NONE)

    def _own(self, process: Process, use: ProcessUsage) -> list[Limits]:
        limits: list[Limits] = [{} for _ in process.template.locations]
        for location, atoms in enumerate(use.invariants):
            for atom in self._kept(atoms):
                self._add(limits[location], atom)
        for edge, atoms in use.guards.items():
            for atom in self._kept(atoms):
                self._add(limits[edge.source], atom)
        return limits

    def result(self) -> ClockBounds:
        usage = self.usage
        everywhere: Limits = {}
        by_location = {process: self._own(process, use) for process, use in usage.processes.items()}

        def limits_at(place: Place | None) -> Limits:
            return by_location[place[0]][place[1]] if place else everywhere

        for atom in self.query_atoms:
            self._add(limits_at(atom.only_at), atom)
        only_grows = all(self.measured not in assignment.clocks for assignment in self.assignments)
        for question, measured in self.measures.items():
            cap = -(-self.spec.cap // self.unit)
            if measured in self.differences:
                _raise(everywhere, measured, self.gap, self.gap)
            elif maximises(question) or isinstance(question, Values):
                target, _, item = expressions_of(question)
                assert target
                place = likeliest(self.folder.required_locations(target), item or target)
                _raise(limits_at(place), measured, cap, NONE if maximises(question) else cap)
            else:
                _raise(everywhere, measured, NONE, ENDLESS)
        if self.progress is not None:
            unit = int(self.spec.clocks is Clocks.REGIONS)  # as `_add` would have it for `>= 1`
            _raise(everywhere, self.progress, unit, unit)
        for process, limits in by_location.items():
            _propagate(process, usage.processes[process], limits)

        assumed: dict[Site, int] = {a.node: self.learned.largest(a.node) for a in self.atoms if a.bound is None}
        for node, clocks, _ in (assignment for assignment in self.assignments if assignment.value is None):
            largest = ENDLESS if self.differences.isdisjoint(clocks) else self.learned.largest(node)
            assumed[node] = min(assumed.get(node, ENDLESS), largest)
        ceilings = {process: inherited_ceilings(usage, process) for process in usage.processes if self.spec.seeks_exits}
        diagonals = [atom for atom in self.atoms if atom.is_diagonal]
        return ClockBounds(
            self.unit,
            sorted(self.clocks),
            everywhere,
            {process: limits for process, limits in by_location.items() if any(limits)},
            {process: own for process, own in ceilings.items() if any(own)},
            self.differences,
            self.gap,
            assumed,
            self._largest(self.clocks),
            self.measured,
            only_grows,
            self.progress,
            frozenset((min(x, y), max(x, y)) for atom in diagonals for x in atom.left for y in atom.right if x != y),
            -(-max(map(self._size, diagonals), default=0) // self.unit),
            {clock: value // self.unit for clock, value in self.starts.items()},
            frozenset(usage.stopwatches),
        )


def _propagate(process: Process, use: ProcessUsage, limits: list[Limits]) -> None:
    """A bound also holds in every location from which its own can be reached without setting the clock."""
    entering: list[list[tuple[int, set[int]]]] = [[] for _ in limits]
    for edge in process.template.edges:
        entering[edge.target].append((edge.source, use.resets[edge]))
    seeds = [(max(pair), location, clock) for location, own in enumerate(limits) for clock, pair in own.items()]
    waiting = [(location, clock) for _, location, clock in sorted(seeds)]  # the largest first: it settles the most
    while waiting:
        location, clock = waiting.pop()
        for source, resets in entering[location]:
            if clock not in resets and _raise(limits[source], clock, *limits[location][clock]):
                waiting.append((source, clock))
