"""Cuts every run into *episodes*, and finds for each the values that it needs and gives, and the least that it costs.

An episode starts in a state *at rest*, of which it knows only what it reads. It draws in a process when that moves,
and ends when no clock that it has set is awaited any more. In many models that takes a few processes, whichever they
are, and the episodes are few. In the others they are soon too long, and are given up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from tacheck.model.network import Process
from tacheck.verify.analysis.estimates.ground import Act, Local, agree
from tacheck.verify.analysis.estimates.pairs import Pairs, bits
from tacheck.verify.analysis.estimates.trees import TooLarge, Values, Work
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature

_LONGEST = 16  # actions
_MOST_STAGES = 300_000
_STAGE_EFFORT = 60

Change = frozenset[tuple[int, int, int]]  # cells, each with its value before and after


class _Stage(NamedTuple):
    """An episode so far. Time is counted by what it costs, and for each clock that was set, `since` has that count at
    the time and the least rate from then on.
    """

    pre: Values
    now: Values  # all that is known
    drawn: Mapping[Process, Local]
    since: Mapping[int, tuple[int, int]]
    waited: int = 0
    paid: int = 0


class Episodes:
    """After `build`: the values that each cell has at rest, and the least cost of each change.

    The last piece of a run need not end at rest, but where it can be at the target. It is listed too.
    """

    def __init__(
        self, facts: Facts, pairs: Pairs, usable: Collection[int], goal: Mapping[int, set[int]], *, is_priced: bool
    ):
        self._facts, self._acts, self._usable, self._goal = facts, pairs.acts, usable, goal
        self._is_priced, self._stages = is_priced, 0
        self.rest = [{slot.initial} for slot in facts.network.slots]
        self.costs: dict[Change, int] = {}
        self.untracked: set[int] = set()  # the cells that an episode sets without knowing their value
        self._awaited: dict[Process, list[set[int]]] = {}
        self._needing = defaultdict[int, dict[int, int]](dict)  # sets of actions, by cell and value
        self._sending, self._hearing, self._committed = defaultdict[int, int](int), defaultdict[int, int](int), 0
        for number, act in enumerate(self._acts):
            for cell, value in act.pre.items():
                self._needing[cell][value] = self._needing[cell].get(value, 0) | 1 << number
            if act.broadcast is not None:
                (self._sending if act.heard_if is None else self._hearing)[act.broadcast] |= 1 << number
            if any(source.location.committed for source in act.sources):
                self._committed |= 1 << number
        self._free = {cell: ~sum(own.values()) for cell, own in self._needing.items()}
        self._slots = [process.slot for process in facts.network.processes if process.slot in self._needing]
        self._starting = (1 << len(self._acts)) - 1 - sum(self._hearing.values())

    def build(self) -> Work[None]:
        if Feature.GUARDED_RECEIVERS in self._facts.features:
            raise TooLarge
        before = None
        while before != (before := sum(map(len, self.rest))):
            self.costs, self.untracked = {}, set()
            yield from self._pass()

    def _pass(self) -> Work[None]:
        rest = [set(values) for values in self.rest]
        self._at_rest = {
            cell: self._free[cell] | sum(own.get(value, 0) for value in rest[cell])
            for cell, own in self._needing.items()
        }
        waiting, seen = [(_Stage({}, {}, {}, {}), 0)], set[object]()
        while waiting:
            stage, length = waiting.pop()
            if length > _LONGEST or self._stages > _MOST_STAGES:
                raise TooLarge
            for following in self._following(stage):
                self._stages += 1
                if self._stages % 64 == 0:
                    yield 64 * _STAGE_EFFORT
                pre, now, _, since, waited, paid = following
                key = frozenset(pre.items()), frozenset(now.items()), frozenset(since.items()), waited, paid
                if key in seen:
                    continue
                seen.add(key)
                if is_over := self._is_over(following):
                    for cell, value in now.items():
                        self.rest[cell].add(value)
                else:
                    waiting.append((following, length + 1))
                if is_over or all(value in self._goal.get(cell, (value,)) for cell, value in now.items()):
                    self._note(following, rest)

    def _note(self, stage: _Stage, rest: list[set[int]]) -> None:
        changes = []
        for cell, value in stage.now.items():
            if cell not in stage.pre and len(rest[cell]) > 1:
                self.untracked.add(cell)
            elif (old := stage.pre[cell] if cell in stage.pre else min(rest[cell])) != value:
                changes.append((cell, old, value))
        change, cost = frozenset(changes), stage.waited + stage.paid
        self.costs[change] = min(cost, self.costs.get(change, cost))

    def _possible(self, known: Values, cells: Iterable[int]) -> int:
        """The actions that these cells do not rule out."""
        found, needing, free, at_rest = -1, self._needing, self._free, self._at_rest
        for cell in cells:
            found &= free[cell] | needing[cell].get(known[cell], 0) if cell in known else at_rest[cell]
        return found

    def _following(self, stage: _Stage) -> Iterator[_Stage]:
        possible = self._possible(stage.now, self._needing)
        is_committed = any(local.location.committed for local in stage.drawn.values())
        allowed = self._committed if is_committed else -1
        for channel, hearing in self._hearing.items() if is_committed else ():
            allowed |= (
                self._sending[channel] if hearing & self._committed & self._possible(stage.now, self._slots) else 0
            )
        for number in bits(possible & self._starting & allowed):
            sent = self._after(stage, act := self._acts[number])
            for each in [sent] if act.broadcast is None else self._heard(stage, sent, act):
                yield self._with_rate(each)

    def _heard(self, before: _Stage, sent: _Stage, sender: Act) -> list[_Stage]:
        """Each other process hears it by any edge that may be enabled; or not at all, unless one is sure to be."""
        assert sender.broadcast is not None
        ways, known = [sent], {**sent.pre, **before.now}
        offers = [
            self._acts[number]
            for number in bits(self._hearing.get(sender.broadcast, 0) & self._possible(known, self._slots))
        ]
        offers.sort(key=lambda act: self._order(act.sources[0].process))
        for process, group in groupby(offers, key=lambda act: act.sources[0].process):
            own = [act for act in group if agree(act.heard_if or {}, known)]
            if process is sender.sources[0].process:
                continue
            is_sure = any((act.heard_if or {}).items() <= known.items() for act in own)
            heard = [self._after(way, act) for way in ways for act in own if agree(act.pre, way.now)]
            ways = heard + ways * (not is_sure)
            if len(ways) > _MOST_STAGES // 100:
                raise TooLarge
        return ways

    def _order(self, process: Process) -> int:
        return self._facts.network.processes.index(process)

    def _after(self, stage: _Stage, act: Act) -> _Stage:
        pre, now, drawn, since, waited, paid = stage
        read = {cell: value for cell, value in act.pre.items() if cell not in now}
        for clock, floor in act.floors.items():
            if clock in since:
                waited = max(waited, since[clock][0] + since[clock][1] * floor)
        if act.resets:
            since = {**since, **{clock: (waited, -1) for clock in act.resets if clock in self._usable}}
        paid += sum(act.prices) * self._is_priced
        drawn = {**drawn, **{target.process: target for target in act.targets}}
        return _Stage({**pre, **read}, {**now, **read, **act.post}, drawn, since, waited, paid)

    def _with_rate(self, stage: _Stage) -> _Stage:
        """No time passes in an urgent or committed location, but a search may let it. -1 is no rate yet."""
        rate = sum(local.rate for local in stage.drawn.values()) if self._is_priced else 1
        since = {clock: (at, rate if least < 0 else min(least, rate)) for clock, (at, least) in stage.since.items()}
        return stage._replace(since=since)

    def _is_over(self, stage: _Stage) -> bool:
        for process, local in stage.drawn.items():
            if process not in self._awaited:
                self._awaited[process] = self._awaited_by(process)
            is_hurried = local.location.urgent or local.location.committed
            if is_hurried or not self._awaited[process][local.values[process.slot]].isdisjoint(stage.since):
                return False
        return True

    def _awaited_by(self, process: Process) -> list[set[int]]:
        """By location: the clocks that the process may compare from below before it sets them."""
        use, awaited = self._facts.usage.processes[process], [set[int]() for _ in process.template.locations]
        before = None
        while before != (before := sum(map(len, awaited))):
            for edge in reversed(process.template.edges):
                awaited[edge.source] |= awaited[edge.target] - use.resets[edge]
                awaited[edge.source].update(clock for atom in use.guards[edge] for clock in atom.right)
        return awaited
