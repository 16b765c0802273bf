"""A random run in the user's names. Its times, clocks and doubles are floats."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from tacheck.model import code as c
from tacheck.model.interpreter import semantics
from tacheck.model.network import Move, Network
from tacheck.model.runs import named
from tacheck.model.types import REAL_CLOCK, is_real
from tacheck.statistical.runs.kernel.run import Run
from tacheck.statistical.runs.native import Player


class _State(named.State):
    @cached_property
    def clocks(self) -> dict[str, Any]:
        return dict(zip(self._network.clocks, self._state.clocks, strict=True))


class Tracer:
    """Its states are of a network that has the clocks apart from the cells, as all that shows a trace expects."""

    def __init__(self, network: Network):
        self._network, slots, self._named = network, network.slots, named.move_namer()
        self._clocks = [number for number, slot in enumerate(slots) if slot.type == REAL_CLOCK]
        self._others = [number for number, slot in enumerate(slots) if slot.type != REAL_CLOCK]
        places = list(accumulate((slot.type != REAL_CLOCK for slot in slots), initial=0))
        self._shown = network.but(
            processes=tuple(process.but(slot=places[process.slot]) for process in network.processes),
            slots=tuple(slots[number] for number in self._others),
            clocks=tuple(slots[number].name for number in self._clocks),
        )

    def _state(self, cells: list[Any]) -> named.State:
        slots = self._network.slots
        others: Any = tuple(float(cells[n]) if is_real(slots[n].type) else cells[n] for n in self._others)
        return _State(self._shown, semantics.State(others, tuple(cells[n] + 0.0 for n in self._clocks)))

    def _move(self, move: Move, cells: list[Any]) -> named.Move:
        """The move in the user's names. Its target is where the process ends up, past any branchpoint."""
        return replace(self._named(*move), to=semantics.location(move.process, cells).name)

    def _clocks_set(self, action: tuple[Move, ...], run: Run) -> tuple[str, ...]:
        """Those that an update names outright, and any others that have changed."""
        changed = (slot for clock, slot in enumerate(self._clocks) if run.reals[slot] != run.origins[clock])
        slots = (
            move.process.address_of(update.target.variable)
            for move in action
            for update in move.edge.updates
            if isinstance(update, c.Assign) and isinstance(update.target, c.Read) and update.type == REAL_CLOCK
        )
        return tuple(dict.fromkeys(self._network.slots[slot].name for slot in (*slots, *changed)))

    def trace(self, player: Player, skipped: int, rounds: int) -> named.Trace:
        """Plays a started run for that many `rounds`, and gives its steps after the first `skipped`."""
        run, steps = player.run, list[named.Step]()
        player.play(rounds, skipped)
        before: Any = run.now
        run.is_traced = True
        initial = self._state(player.cells())
        while player.play(rounds, (count := run.steps) + 1) and run.steps > count:
            cells, (action, channel), now = player.cells(), player.taken(), run.now
            moves = tuple(self._move(move, cells) for move in action)
            name = None if channel is None else self._network.channels[channel].name
            clocks = self._clocks_set(action, run)
            steps.append(named.Step(now, now - before, name, moves, self._state(cells), clocks))  # type: ignore[arg-type]
            before = now
        return named.Trace(initial, tuple(steps))

    def closed(self, trace: named.Trace, now: Any, cells: list[Any]) -> named.Trace:
        """With the delay that ends it, if there is one."""
        before = trace.steps[-1].time if trace.steps else 0.0
        if now <= before:
            return trace
        return replace(trace, steps=(*trace.steps, named.Step(now, now - before, None, (), self._state(cells))))
