"""Follows the set of states that fit a log from row to row, and remembers each step, so that most cost a look-up.

It starts with plain steps, which serve again only for the same gap. If they keep costing effort, it turns to general
ones (ages.py), and stays with those for as long as they save more than they cost.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from tacheck.tools.conform.ages import fixed, general_step
from tacheck.tools.conform.rows import SILENCE, Label
from tacheck.tools.conform.steps import AGES, NEVER, States, Stepper, TooDear
from tacheck.verify.engines.sets.diagrams import Set

KEPT_ROWS = 1_000
FIRST_STAKE = 1_000_000  # steps on diagrams: what plain steps spend before general ones may spend as much

_MOST_REMEMBERED = 200_000  # sets and steps; then all are forgotten
_MOST_GRAPH_BYTES = 100 << 20
_MOST_CASES = 24  # for one situation and label
_LONG = 16  # times the largest constant: a longer gap is taken in pieces
_ENTRY_BYTES = 300

Four = tuple[int, ...]  # a number for each slot of an age
Entry = tuple[int, int, Label]  # a row, with its time in points
_NONE: Four = (0,) * AGES
_SILENT: Label = (SILENCE, ())


class Situation:
    """A set of states, and the steps from it that are known. `kept` is 1 for each age that it reads, and else 0."""

    __slots__ = ("cases", "kept", "known", "states")

    def __init__(self, states: States, kept: Four):
        self.states, self.kept = states, kept
        self.known: dict[tuple[Label, int, Four], Situation] = {}
        self.cases: dict[Label, list[tuple[int, Situation, Set]]] = {}  # the set keeps its node, which comes first


class Before(NamedTuple):
    """A row, the time of the one before it, and the states just after that."""

    row: Entry
    since: int
    states: States


class Follower:
    """`recent` has the last rows that were tried; if one does not fit, it is the last."""

    def __init__(self, stepper: Stepper):
        self._stepper, self._situations = stepper, dict[object, Situation]()
        self.rows = 0  # that fit
        self.remembered = self._pieces = self._deepest = 0
        self._now, self._ages, self._here = 0, _NONE, self._situation(stepper.initial())
        self._recent: deque[tuple[Entry, int, Situation, Four]] = deque(maxlen=KEPT_ROWS)
        self._has = stepper.diagrams.membership(stepper.ages[0])
        self._is_general, self._stake, self._turned_at = False, FIRST_STAKE, 0
        self._spent = self._saved = 0  # since it turned: steps on diagrams, and rows that general steps served
        self._plain_cost = 0.0  # of a row, when the steps were last plain

    @property
    def depth(self) -> int:
        """No state so far takes more moves than this, if each row and each piece of a long gap counts as one."""
        return (self.rows + self._pieces + 1) * self._deepest

    def recent(self, count: int) -> list[Before]:
        rows = list(self._recent)[-count:]
        return [Before(row, since, self._fixed(here, ages).states) for row, since, here, ages in rows]

    def follow(self, rows: Iterable[Entry]) -> bool:
        """Whether all fit. This loop is where a long log spends its time."""
        here, ages, now, count, note = self._here, self._ages, self._now, self.rows, self._recent.append
        has = self._has = self._stepper.diagrams.membership(self._stepper.ages[0])  # there may be faster code by now
        for row in rows:
            note((row, now, here, ages))
            _, time, label = row
            gap, now = time - now, time
            if there := here.known.get((label, gap, ages)):
                here, ages = there, _NONE
            else:
                a, b, c, d = ages
                a, b, c, d = a + gap, b + gap, c + gap, d + gap
                for domain, there, _ in here.cases.get(label, ()):
                    if has(domain, a, b, c, d):
                        keeps_a, keeps_b, keeps_c, keeps_d = there.kept
                        here, ages = there, (a * keeps_a, b * keeps_b, c * keeps_c, d * keeps_d)
                        self._saved += 1
                        break
                else:
                    self.rows = count
                    here, ages = self._across(here, ages, label, gap)
                    if not here.states:
                        return False
            count += 1
        self._here, self._ages, self._now, self.rows = here, ages, now, count
        return True

    def _across(self, here: Situation, ages: Four, label: Label, gap: int) -> tuple[Situation, Four]:
        """A row without an event or a value asks nothing, so a long gap may have some. Their rounds are skipped."""
        piece, seen = _LONG * self._stepper.span, dict[object, int]()
        while gap > piece and here.states:
            self._stepper.budget.check_time()
            if len(seen) > _MOST_REMEMBERED:
                seen.clear()
            if lap := seen.setdefault((here, ages), gap) - gap:
                skipped = (gap - 1) // lap * lap
                gap, self._pieces = gap - skipped, self._pieces + skipped // piece
                seen.clear()
            else:
                here, ages = self._step(here, ages, _SILENT, piece)
                gap, self._pieces = gap - piece, self._pieces + 1
        return self._step(here, ages, label, gap) if here.states else (here, ages)

    def _step(self, here: Situation, ages: Four, label: Label, gap: int) -> tuple[Situation, Four]:
        if there := here.known.get((label, gap, ages)):
            return there, _NONE
        older = [age + gap for age in ages]
        cases = here.cases.get(label, [])
        if not (there := next((there for domain, there, _ in cases if self._has(domain, *older)), None)):
            stepper = self._stepper
            if self.remembered > _MOST_REMEMBERED or stepper.graph.bytes > _MOST_GRAPH_BYTES or self._is_cramped():
                self._forget()
            before = stepper.diagrams.steps
            may_try = (
                self._is_general and len(cases) < _MOST_CASES and 2 * max(older) + stepper.span < stepper.room // 2
            )
            there = (may_try and self._general(here, ages, label, gap)) or self._plain(here, ages, label, gap)
            self._account(stepper.diagrams.steps - before)
        return there, tuple([age * keeps for age, keeps in zip(older, there.kept, strict=True)])

    def _plain(self, here: Situation, ages: Four, label: Label, gap: int) -> Situation:
        source = self._fixed(here, ages)
        if not (there := source.known.get((label, gap, _NONE))):
            states, depth = self._stepper.step(source.states, label, gap)
            there = source.known[label, gap, _NONE] = self._situation(states)
            self._deepest = max(self._deepest, depth)
        here.known[label, gap, ages] = there
        self._remember(2)
        return there

    def _general(self, here: Situation, ages: Four, label: Label, gap: int) -> Situation | None:
        """None if it costs too much, or leaves no slot free for the next gap."""
        stepper, case = self._stepper, None
        stepper.diagrams.allowed = stepper.diagrams.steps + self._credit
        with suppress(TooDear):
            case = general_step(stepper, here.states, self._by_slot(here, ages), label, gap)
        stepper.diagrams.allowed = NEVER
        if not case or not case.states or len(case.kept) == AGES:
            return None
        there = self._situation(case.states, tuple(int(slot in case.kept) for slot in stepper.ages))
        here.cases.setdefault(label, []).append((case.domain.node, there, case.domain))
        self._deepest = max(self._deepest, case.depth)
        self._remember(2)
        return there

    # Effort

    @property
    def _credit(self) -> int:
        return self._stake + int(self._plain_cost * self._saved) - self._spent

    def _account(self, steps: int) -> None:
        self._spent += steps
        if self._credit <= 0 if self._is_general else self._spent >= self._stake:
            if self._is_general:
                self._stake *= 4
            else:
                self._plain_cost = self._spent / (self.rows - self._turned_at + 1)
            self._is_general, self._spent, self._saved, self._turned_at = not self._is_general, 0, 0, self.rows

    # Memory

    def _by_slot(self, here: Situation, ages: Four) -> dict[int, int]:
        return {slot: age for slot, age, keeps in zip(self._stepper.ages, ages, here.kept, strict=True) if keeps}

    def _fixed(self, here: Situation, ages: Four) -> Situation:
        return self._situation(fixed(self._stepper, here.states, self._by_slot(here, ages))) if any(here.kept) else here

    def _situation(self, states: States, kept: Four = _NONE) -> Situation:
        key = frozenset(states.items()), kept
        if key not in self._situations:
            self._situations[key] = Situation(states, kept)
            self._remember(2 + len(states))
        return self._situations[key]

    def _remember(self, count: int) -> None:
        self.remembered += count
        self._stepper.budget.pool.used += count * _ENTRY_BYTES

    def _is_cramped(self) -> bool:
        pool = self._stepper.budget.pool
        return 4 * (self.remembered * _ENTRY_BYTES + self._stepper.graph.bytes) > pool.limit

    def _forget(self) -> None:
        for situation in self._situations.values():
            situation.known.clear()
            situation.cases.clear()
        self._situations.clear()
        self._remember(-self.remembered)
        self._stepper.forget_nodes()

    def close(self) -> None:
        self._forget()
        self._stepper.close()
