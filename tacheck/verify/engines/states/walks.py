"""Random walks from the initial state, repeatable for a seed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from tacheck.model.interpreter.window import Time
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.native.jit.memory import U32
from tacheck.native.kernel.grid import NEVER
from tacheck.verify.engines.frames import read_action
from tacheck.verify.engines.protocol import Evidence, Noted, Seen
from tacheck.verify.engines.states.base import Base
from tacheck.verify.engines.states.compiled import kernel
from tacheck.verify.engines.states.kernel import search, walks
from tacheck.verify.engines.states.kernel.steering import Steering, Trail
from tacheck.verify.query.question import is_monotone


class Walks(Base):
    states = 0

    def _start(self) -> None:
        kernel()[search.pack_initial](self._w)
        initial = self._w.packer.record.first(self._tables.layout.record_words)
        random = (self.spec.seed * 0x9E3779B97F4A7C15 + 1) % 2**63
        arena, edges = self._arena, 1 + sum(len(process.template.edges) for process in self.program.network.processes)
        steerings = arena.structs(Steering, 2)
        for own in (steerings[0], steerings[1]):
            own.edges, own.edge_count = arena.zeros(edges), edges
            own.current, own.nearest = (arena.new(Trail, slack=NEVER) for _ in range(2))
        records = arena.numbers(initial * 3, U32)
        self._walker = arena.new(
            walks.Walker, records=records, random=random, steerings=steerings, steering=steerings[0]
        )
        self._walker.taken = arena.zeros(edges)
        self._walker.draws_receivers = is_monotone(self.spec.question) and not self.program.network.has_priorities

    def run(self, until_effort: int) -> Evidence:
        while self.outcome is Outcome.PAUSED and self.effort < until_effort:
            self._leg(lambda: kernel()[walks.wander](self._w, self._walker), until_effort)
        return Evidence(self.spec, self.bounds, self.outcome, self._path, Noted(), Seen(fired=self._fired))

    def _path(self) -> Path:
        numbers = iter(self._w.output)
        hops = [Hop(self._time(points), read_action(self.program.network, numbers)) for points in numbers]
        if self.outcome is Outcome.CYCLE:
            return Path(hops, self.outcome, self.bounds.unit, self._walker.loop)
        return Path([*hops, Hop(self._time(self._w.findings.delay), ())], self.outcome, self.bounds.unit)

    def spread(self) -> float:
        return 1

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        return iter(())
