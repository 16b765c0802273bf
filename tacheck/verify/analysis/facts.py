"""What in a network stands in the way of an argument: strict, negated and stopped clocks. Each fact is a place."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from tacheck.base.errors import Span
from tacheck.model import code as c
from tacheck.model.network import Edge, Network, Process
from tacheck.model.types import Other, size
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.analysis.scratch import scratch_slots, slots_read
from tacheck.verify.analysis.support import Feature, Occurrence
from tacheck.verify.analysis.usage import ProcessUsage, Usage, receives_broadcast
from tacheck.verify.query.question import notes_edges
from tacheck.verify.query.spec import Clocks, Reduction, Spec

if TYPE_CHECKING:  # only a large search has a use for them
    from tacheck.verify.analysis.influence import Influence
    from tacheck.verify.analysis.persistence import Interference
    from tacheck.verify.analysis.symmetry.group import Symmetry


class Facts:
    def __init__(self, network: Network):
        self.network, self.usage, self._effects = network, Usage(network), Effects()
        self._symmetries: tuple[tuple[c.Expr, ...] | None, list[Symmetry]] = None, []  # the last that were asked for

    @cached_property
    def features(self) -> dict[Feature, Occurrence]:
        found = {
            Feature.STOPWATCHES: ("{text} on line {line} makes a stopwatch", self.stopwatch),
            Feature.STRICT_BOUNDS: self._strict_bound(),
            Feature.GUARDED_RECEIVERS: (
                "a broadcast is missed where {text} on line {line} is false, which is a strict bound",
                self._guarded_receiver(),
            ),
            Feature.TIMED_PRIORITIES: (
                "the edge on line {line} blocks others by priority, depending on a clock",
                self._timed_blocker(),
            ),
            Feature.PRIORITIES: ("the model has priorities", c.NOWHERE if self.network.has_priorities else None),
        }
        return {feature: Occurrence(words, span) for feature, (words, span) in found.items() if span}

    @property
    def stopwatch(self) -> Span | None:
        return next((rate.span for rate in self.usage.stopwatches.values()), None)

    def _strict_bound(self) -> tuple[str, Span | None]:
        for use in self.usage.processes.values():
            for what, groups in (("guard", use.guards.values()), ("invariant", use.invariants)):
                for atom in (atom for atoms in groups for atom in atoms if atom.node.strict):
                    return f"the {what} {{text}} on line {{line}} is strict", atom.node.span
        return "", None

    @cached_property
    def has_strict_ceiling(self) -> bool:
        invariants = (atoms for use in self.usage.processes.values() for atoms in use.invariants)
        return any(atom.node.strict and not atom.right for atoms in invariants for atom in atoms)

    @cached_property
    def strict_edges(self) -> frozenset[Edge]:
        guards = (guard for use in self.usage.processes.values() for guard in use.guards.items())
        return frozenset(edge for edge, atoms in guards if any(atom.node.strict for atom in atoms))

    def notes_edges(self, spec: Spec) -> bool:
        """Whether a search should: for its question, or to see if strict guards matter."""
        is_plain = spec.clocks is Clocks.INTEGER and not spec.is_relaxed
        return notes_edges(spec.question) or (is_plain and bool(self.strict_edges))

    def spares_strict_edges(self, spec: Spec, fired: Callable[[], Iterable[tuple[Process, Edge]]]) -> bool:
        return self.notes_edges(spec) and self.strict_edges.isdisjoint(edge for _, edge in fired())

    @property
    def width(self) -> int:
        return len(self.network.slots) + 4 * len(self.network.clocks)

    @cached_property
    def periodic_clocks(self) -> set[int]:
        """Those that never stop, and that some edge sets just when they reach the bound of an invariant."""
        found = set[int]()
        for use in self.usage.processes.values():
            for edge, atoms in use.guards.items():
                ceilings = {(*atom.left, atom.bound) for atom in use.invariants[edge.source] if not atom.right}
                floors = {(*atom.right, -atom.bound) for atom in atoms if atom.bound and not atom.left}
                found |= {pair[0] for pair in floors & ceilings} & use.resets[edge]
        return found - self.usage.stopwatches.keys()

    @cached_property
    def steady_clocks(self) -> set[int]:
        """Those that nothing sets or stops: they tell the time."""
        others = {clock for assignment in self.usage.assignments for clock in assignment.clocks}
        return set(range(len(self.network.clocks))) - others - self.usage.stopwatches.keys()

    def _guarded_receiver(self) -> Span | None:
        guards = (guard for use in self.usage.processes.values() for guard in use.guards.items())
        return next((atoms[0].node.span for edge, atoms in guards if atoms and receives_broadcast(edge)), None)

    @cached_property
    def _blockers(self) -> list[tuple[ProcessUsage, Edge]]:
        """The edges that can outrank another."""
        uses = self.usage.processes.items() if self.network.has_priorities else ()
        return [(use, edge) for process, use in uses for edge in use.guards if self._can_block(process, edge)]

    @cached_property
    def _has_moving_invariants(self) -> bool:
        return any(
            self._can_move(place.invariant) for template in self.network.templates for place in template.locations
        )

    def _timed_blocker(self) -> Span | None:
        """An edge that blocks others by priority, depending on a clock."""
        for use, edge in self._blockers:
            entered = use.invariants[edge.target] if edge.target != edge.source else []
            atoms = use.guards[edge] + [atom for atom in entered if not {*atom.left, *atom.right} <= use.resets[edge]]
            if atoms or (edge.effects and self._has_moving_invariants):
                return atoms[0].node.span if atoms else edge.span
        return None

    @cached_property
    def negated(self) -> frozenset[c.Constraint]:
        """The constraints that allow something by being false: staying out of a broadcast, or a lower priority.

        They bound their clock from both sides, and can be neither ignored nor closed.
        """
        uses = self.usage.processes.values()
        atoms = [atom for use in uses for edge, own in use.guards.items() if receives_broadcast(edge) for atom in own]
        atoms += [atom for use, edge in self._blockers for atom in (*use.guards[edge], *use.invariants[edge.target])]
        updates = {update for _, edge in self._blockers for update in edge.effects}
        values = [node.value for node in c.walk(*updates) if isinstance(node, c.SetClock)]
        upsets_any = bool(updates) and self._has_moving_invariants
        upsets_any |= any(not isinstance(value, c.Literal) or value.value for value in values)
        invariants = [atom for use in uses for own in use.invariants for atom in own]
        atoms += [atom for atom in invariants if upsets_any or (values and atom.right)]
        return frozenset(atom.node for atom in atoms)

    def _can_move(self, invariant: c.Expr | None) -> bool:
        """Whether an update can change which values of the clocks that it does not set satisfy the invariant."""
        if invariant is None or invariant.type is not Other.TIMED:
            return False
        return any(
            (isinstance(node, c.Read) and node.variable.space is c.Space.STATE)
            or (isinstance(node, c.Constraint) and bool(node.left and node.right))
            for node in c.walk(invariant)
        )

    def _can_block(self, process: Process, edge: Edge) -> bool:
        network = self.network
        lowest = min([network.default_priority, *(channel.priority for channel in network.channels)])
        if edge.channel is None:
            return network.default_priority > lowest or process.priority > 0
        if any(other.priority for other in network.processes):
            return True
        for variable in c.roots(edge.channel):
            start = process.address_of(variable)
            if any(channel.priority > lowest for channel in network.channels[start : start + size(variable.type)]):
                return True
        return False

    def forgotten(self, spec: Spec) -> frozenset[int]:
        """The slots that a search need not store."""
        network = self.network
        unneeded = network.counters | (self._scratch if spec.allows(Reduction.SCRATCH) else frozenset())
        return unneeded - slots_read(network, *spec.predicates)

    @cached_property
    def affordable_influence(self) -> Influence | None:
        from tacheck.verify.analysis.influence import influence_in

        return influence_in(self.network, self._effects)

    @property
    def influence(self) -> Influence:
        assert self.affordable_influence
        return self.affordable_influence

    @cached_property
    def interference(self) -> Interference | None:
        from tacheck.verify.analysis.persistence import Interference

        return Interference(self.network, self.influence, self._scratch) if self.affordable_influence else None

    def symmetries(self, predicates: tuple[c.Expr, ...]) -> list[Symmetry]:
        from tacheck.verify.analysis.symmetry.find import symmetries

        if self._symmetries[0] != predicates:
            self._symmetries = predicates, symmetries(self.network, predicates)
        return self._symmetries[1]

    @cached_property
    def _scratch(self) -> frozenset[int]:
        return scratch_slots(self.network, self._effects)
