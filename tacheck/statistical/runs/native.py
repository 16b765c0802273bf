"""Runs in machine code: the kernel, a model's code, and the tables that join them."""

from __future__ import annotations

import threading
import time
from array import array
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tacheck.model import code as c
from tacheck.model.network import Action, Edge, Location, Move, Network, Process, Template
from tacheck.native import signal
from tacheck.native.budget import Budget
from tacheck.native.jit import buffers
from tacheck.native.jit.memory import HALTED, Arena, Array, Struct, bits_of, signed
from tacheck.native.jit.tiers import Kernel, Tiered
from tacheck.native.kernel import hooks as integer_hooks
from tacheck.statistical.runs.codegen import RealModule, give_double
from tacheck.statistical.runs.experiment import Drawn, is_binary
from tacheck.statistical.runs.kernel import chance, hooks, race
from tacheck.statistical.runs.kernel.run import Code
from tacheck.statistical.runs.subject import Subject
from tacheck.statistical.runs.timing import Timing, channels_of, is_steady
from tacheck.verify.engines.frames import release_with
from tacheck.verify.engines.program import condition_code, effects_code, entry

_HOOKS: list[Any] = [
    integer_hooks.power, hooks.constrain, hooks.compare, hooks.track, hooks.rounding, hooks.clipped, hooks.report,
    chance.draw,
]  # fmt: skip
_ROUNDS = 100_000  # between two looks at whether there is faster code

_loading = threading.Lock()
_compiled = lru_cache(16)(Tiered.of)


@cache
def _kernel() -> Kernel:
    sources = [*Path(race.__file__).parent.glob("*.py"), Path(signal.__file__), Path(integer_hooks.__file__)]
    return Kernel("runs", [*_HOOKS, buffers.release, race.start, race.play, race.sample], sources, optimised=True)


class _Program:
    """Compiled once for all the queries of a model."""

    def __init__(
        self, network: Network, timing: Timing, updates: Mapping[str, Sequence[c.Expr]], drawn: Sequence[Drawn]
    ):
        self._arena, self._module, self._timing = Arena(), RealModule(network), timing
        self._links: list[tuple[Struct, str, str]] = []
        self.locations = {own: self._locations(own, members) for own, members in network.templates.items()}
        self.members = self._module.member_numbers
        self.updates = {name: effects_code(entry(self._module, ()), own) for name, own in updates.items()}
        self.draws = self._arena.structs(Code, len(drawn))
        for index, (process, variable, value) in enumerate(drawn):
            code = entry(self._module, network.templates[process.template] if process else ())
            code.fill(code.pointer(c.Read(value.span, variable.type, variable)), variable.type, value)
            self.draws[index].member = self.members[process.slot] if process else 0
            self._links.append((self.draws[index], "entry", self._module.define(code.text())))
        self.code = _compiled(self._module.text())
        self._linked = 0

    def _locations(self, template: Template, members: Sequence[Process]) -> Array[race.Location]:
        table = self._arena.structs(race.Location, len(template.locations))
        numbers = {edge: number for number, edge in enumerate(template.edges)}
        for index, (location, edges) in enumerate(zip(template.locations, template.leaving, strict=True)):
            row, inputs, outputs = table[index], [e for e in edges if e.receives], [e for e in edges if not e.receives]
            row.kind = _kind_of(location)
            row.inputs, row.input_count = self._edges(inputs, numbers, members), len(inputs)
            row.outputs, row.output_count = self._edges(outputs, numbers, members), len(outputs)
            row.lowest = min((channels_of(edge)[0] for edge in inputs), default=0)
            row.highest = max((channels_of(edge)[-1] for edge in inputs), default=-1)
            row.is_steady = is_steady(location, outputs)
            row.is_passive = row.kind == race.NORMAL and not (location.invariant or outputs)
            conditions = {
                "invariant": self._timing.guard(location.invariant),
                "rates": self._timing.rates(location.invariant),
            }
            for field, condition in conditions.items():
                if condition:
                    self._links.append((row, field, condition_code(entry(self._module, members), condition)))
            if location.rate:
                self._links.append((row, "rate", give_double(entry(self._module, members), location.rate)))
        return table

    def _edges(self, edges: list[Edge], numbers: Mapping[Edge, int], members: Sequence[Process]) -> Array[race.Edge]:
        table = self._arena.table(race.Edge, [_edge_row(edge, numbers[edge]) for edge in edges])
        for index, edge in enumerate(edges):
            if edge.guard or edge.channel:
                guard = condition_code(entry(self._module, members, edge), self._timing.guard(edge.guard), edge.channel)
                self._links.append((table[index], "guard", guard))
            if edge.updates:
                update = effects_code(entry(self._module, members, edge), edge.updates)
                self._links.append((table[index], "update", update))
            if edge.weight:
                weight = give_double(entry(self._module, members, edge), edge.weight)
                self._links.append((table[index], "weight", weight))
        return table

    def link(self) -> None:
        """Point the tables at the newest code."""
        with _loading:
            if self._linked != (version := self.code.version):
                for row, field, name in self._links:
                    setattr(row, field, self.code.address(name))
                self._linked = version


def _kind_of(location: Location) -> int:
    if location.branchpoint:
        return race.BRANCHPOINT
    return race.COMMITTED if location.committed else race.URGENT if location.urgent else race.NORMAL


def _edge_row(edge: Edge, number: int) -> tuple[int, ...]:
    channels = channels_of(edge)
    kind = race.BINARY if is_binary(edge) else race.BROADCAST if edge.channel else race.INTERNAL
    return 0, 0, 0, edge.target, edge.choices, kind, edge.is_urgent, number, channels[0], channels[-1]


@lru_cache(4)
def _program(
    network: Network, timing: Timing, updates: tuple[tuple[str, tuple[c.Expr, ...]], ...], drawn: tuple[Drawn, ...]
) -> _Program:
    return _Program(network, timing, dict(updates), drawn)


class Compiled:
    """A subject's code."""

    def __init__(self, subject: Subject):
        self.subject, module = subject, RealModule(subject.network)
        with _loading:
            self.kernel = _kernel()
            self.program = _program(subject.network, subject.timing, tuple(subject.hooks.items()), subject.drawn)
        code, bits = entry(module, ()), "0"
        for report in subject.look.reports:
            code.value(report)
        for bit, predicate in subject.look.predicates:
            own = code.out.choose(code.out.compare("ne", code.value(predicate).text, 0), bit, 0)
            bits = code.out.value(f"or i64 {bits}, {own}")
        code.out.give(bits)
        self.look = module.define(code.text())
        self.query = _compiled(module.text())


class Player:
    """Makes one run at a time, in `run`. Each thread has its own."""

    def __init__(self, compiled: Compiled, budget: Budget):
        self._compiled, self._budget, self._arena = compiled, budget, Arena(budget.pool)
        subject, program, kernel, arena = compiled.subject, compiled.program, compiled.kernel, self._arena
        self._network = network = subject.network
        self.run = subject.new_run(arena, budget)
        self.run.overflow = network.overflows.address
        self.run.imports = arena.numbers(function.address for function in network.imports)
        for hook in _HOOKS:
            setattr(self.run, hook.__name__, kernel.address(hook.__name__))
        processes = arena.structs(race.Process, len(network.processes))
        for index, process in enumerate(network.processes):
            row, template = processes[index], process.template
            row.slot, row.member = process.slot, program.members[process.slot]
            row.locations, row.rates = program.locations[template], arena.zeros(len(template.locations), float)
        self.runner = arena.new(
            race.Runner,
            run=self.run,
            initial=arena.numbers(bits_of(cell) if isinstance(cell, float) else cell for cell in subject.initial),
            draws=program.draws,
            draw_count=len(subject.drawn),
            processes=processes,
            process_count=len(network.processes),
            has_rates=subject.timing.has_rates,
            busy=arena.zeros(len(network.processes)),
            picked=arena.zeros(len(network.processes) + 1),
            sums=arena.zeros(len(network.processes), float),
        )
        self._reals = [slot for slot, cell in enumerate(subject.initial) if isinstance(cell, float)]
        self._start, self._play = kernel.bare(race.start), kernel.bare(race.play)
        self._sample = kernel.bare(race.sample)
        self._ran_for(0)
        release_with(self, arena, kernel, budget)

    def _ran_for(self, seconds: float) -> None:
        compiled = self._compiled
        compiled.program.code.ran_for(seconds)
        compiled.query.ran_for(seconds)
        compiled.program.link()
        self.run.look = compiled.query.address(compiled.look)
        for field, name in compiled.program.updates.items():
            setattr(self.runner, field, compiled.program.code.address(name))

    def start(self, key: int, number: int) -> None:
        """If an initial value cannot be drawn, it is `play` that fails."""
        self._start(self.runner.address, signed(key), number)

    def play(self, rounds: int = 1 << 62, steps: int = 1 << 62) -> bool:
        """Until the run is over, or has had that many rounds or steps in all. False if it fails."""
        while True:
            began, pause = time.perf_counter(), self.run.rounds + _ROUNDS
            has_failed = self._play(self.runner.address, min(rounds, pause), steps) == HALTED
            self._budget.check()
            if has_failed or self.run.rounds < pause:
                return not has_failed
            self._ran_for(time.perf_counter() - began)

    def take_up(self) -> None:
        """Forgets the last job, to be ready for a new one."""
        self.runner.number = self.runner.end = self.runner.steps = self.run.fault = 0
        self.runner.is_under_way = self.run.is_recording = self.run.is_traced = False

    def sample(self, job: race.Job, rounds: int = _ROUNDS) -> bool:
        """Gives whether there is more to do."""
        began = time.perf_counter()
        goes_on = self._sample(self.runner.address, job.address, rounds)
        self._ran_for(time.perf_counter() - began)
        return goes_on == 1

    def cells(self) -> list[Any]:
        cells: list[Any] = self.run.cells.first(self.run.width)
        doubles = array("d", array("q", cells).tobytes())
        for slot in self._reals:
            cells[slot] = doubles[slot]
        return cells

    def taken(self) -> tuple[Action, int | None]:
        """The last transition, and its channel."""
        moves, action = [], self.runner.action
        for offer in (action[index] for index in range(action.count)):
            process = self._network.processes[offer.process]
            edge = process.template.edges[offer.edge.number]
            moves.append(Move(process, edge, edge.selection(offer.choice)))
        return tuple(moves), None if self.runner.channel < 0 else self.runner.channel
