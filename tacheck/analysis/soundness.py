"""The one place that decides which plans a question allows, and what their outcomes prove in dense time.

The base is digitization (Henzinger, Manna and Pnueli, 1992): rounding all the event times of a run up or down, by one
threshold on their fractions, keeps every constraint written with <=, >= or ==. docs/time.md has the consequences.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import Flag, auto
from functools import cached_property
from typing import NamedTuple

from tacheck.analysis.scratch import scratch_slots, slots_read
from tacheck.analysis.usage import ProcessUsage, Usage, receives_broadcast
from tacheck.errors import Span
from tacheck.network import code as c
from tacheck.network.model import Edge, Process
from tacheck.network.types import Other, size
from tacheck.query.spec import Aim, Clocks, Plan, Question


class Doubt(NamedTuple):
    """Why whole delays may miss something."""

    what: str
    span: Span | None = None

    def __str__(self) -> str:
        return self.what.format(text=self.span.text, line=self.span.line) if self.span else self.what


_STUCK = Doubt("a run may get stuck between whole time units")


class _Strict(Flag):
    """The strict constraints in one disjunct of a predicate."""

    NONE = 0
    ABOVE = auto()
    BELOW = auto()
    DIFFERENCE = auto()
    MIXED = ABOVE | BELOW | DIFFERENCE


def _together(a: _Strict, b: _Strict) -> _Strict:
    if not a or not b or (a == b and a is not _Strict.DIFFERENCE):
        return a | b
    return _Strict.MIXED


def _disjuncts(e: c.Expr | None) -> set[_Strict]:
    if isinstance(e, c.Constraint) and e.strict:
        return {_Strict.DIFFERENCE if e.left and e.right else _Strict.BELOW if e.left else _Strict.ABOVE}
    if not isinstance(e, c.Logical | c.Quantified) or e.type is not Other.TIMED:
        return {_Strict.NONE}
    parts = [
        _disjuncts(part) for part in (e.operands if isinstance(e, c.Logical) else [e.body] * min(len(e.values), 2))
    ]
    if e.op in ("||", "exists"):
        return set().union(*parts)
    kinds = {_Strict.NONE}
    for part in parts:
        kinds = {_together(a, b) for a in kinds for b in part}
    return kinds


def _strictness(e: c.Expr | None, *, one_way_is_fine: bool) -> Doubt | None:
    """All clocks can be rounded up at one instant, or all down. So `x > 1 && y > 2` is found in whole units."""
    strict = next((node for node in c.walk(e) if isinstance(node, c.Constraint) and node.strict), None)
    if strict is None or (one_way_is_fine and _Strict.MIXED not in _disjuncts(e)):
        return None
    return Doubt("the query's bound {text} can make a moment between whole time units matter", strict.span)


def may_store_ticks(plan: Plan) -> bool:
    """A tick can be covered by the state that it starts from. In whole units that is harmless, as the two then keep
    in step. With regions it would stop time, and in a search for cycles it would be one. Nor is a tick a step.
    """
    question = plan.question
    covers = plan.dominance or question.measures_time
    return question.aim is not Aim.STEPS and not (covers and (plan.clocks is Clocks.REGIONS or question.stay))


def may_evict(plan: Plan) -> bool:
    """A covered state may be nearer the start than what covers it; and a search for cycles needs all its edges."""
    return plan.question.aim is not Aim.STEPS and plan.question.stay is None


class Soundness:
    def __init__(self, usage: Usage):
        self.usage, self.network = usage, usage.network

    @cached_property
    def stopwatch(self) -> Doubt | None:
        return next((Doubt("{text} on line {line} makes a stopwatch", rate.span) for rate in self.usage.rates), None)

    @cached_property
    def guarded_receiver(self) -> Doubt | None:
        for use in self.usage.processes.values():
            for edge, atoms in use.guards.items():
                if atoms and receives_broadcast(edge):
                    what = "a broadcast is missed where {text} on line {line} is false, which is a strict bound"
                    return Doubt(what, atoms[0].node.span)
        return None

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

    @cached_property
    def timed_blocker(self) -> Doubt | None:
        for use, edge in self._blockers:
            entered = use.invariants[edge.target] if edge.target != edge.source else []
            atoms = use.guards[edge] + [atom for atom in entered if not {*atom.left, *atom.right} <= use.resets[edge]]
            if atoms or (edge.updates and self._has_moving_invariants):
                what = "the edge on line {line} blocks others by priority, depending on a clock"
                return Doubt(what, atoms[0].node.span if atoms else edge.span)
        return None

    @cached_property
    def negated(self) -> frozenset[c.Constraint]:
        """The constraints that allow something by being false: staying out of a broadcast, or a lower priority.

        They bound their clock from both sides, and can be neither ignored nor closed.
        """
        uses = self.usage.processes.values()
        atoms = [atom for use in uses for edge, own in use.guards.items() if receives_broadcast(edge) for atom in own]
        atoms += [atom for use, edge in self._blockers for atom in (*use.guards[edge], *use.invariants[edge.target])]
        updates = {update for _, edge in self._blockers for update in edge.updates}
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

    @cached_property
    def openness(self) -> Doubt | None:
        for use in self.usage.processes.values():
            for what, groups in (("guard", use.guards.values()), ("invariant", use.invariants)):
                for atom in (atom for atoms in groups for atom in atoms if atom.node.strict):
                    return Doubt(f"the {what} {{text}} on line {{line}} is strict", atom.node.span)
        return None

    @property
    def can_certify(self) -> bool:
        """Whether a state's guards and invariants tell all about when it is stuck."""
        return not (self.stopwatch or self.guarded_receiver)

    def _integer_doubt(self, question: Question) -> Doubt | None:
        return (
            self.stopwatch
            or self.openness
            or self.guarded_receiver
            or self.timed_blocker
            or _strictness(question.target, one_way_is_fine=not question.measures_time)
            or _strictness(question.stay, one_way_is_fine=False)
        )

    def integer_plans(self, question: Question, *, reduced: bool = True) -> Iterator[Plan]:
        """From cheap to thorough. The last one gives the integer-time answer, whatever the others leave open."""
        if not reduced:
            yield Plan(question, dominance=False, skipping=False)
            return
        plan = self._reduced(question, Clocks.INTEGER)
        if not question.seeks_dead_ends:
            yield plan
            return
        if self.can_certify and question.aim is None and self.usage.atoms:
            yield plan
        if plan.scaled and question.aim is None:
            yield plan._replace(dominance=False)
        yield plan._replace(dominance=False, scaled=False)

    def dense_plans(self, question: Question, *, certifiable: bool, reduced: bool = True) -> Iterator[Plan]:
        """`certifiable` is false once a state has been seen that may be stuck for some values of its clocks."""
        if self.stopwatch:
            return
        plan = self._reduced(question, Clocks.REGIONS)
        if not reduced:
            yield Plan(question, Clocks.REGIONS, dominance=False, skipping=False)
        elif not question.seeks_dead_ends or (certifiable and self.can_certify and question.aim is None):
            if not self.negated:
                yield plan._replace(clocks=Clocks.CLOSURE)
            yield plan
        if reduced and question.seeks_dead_ends:
            yield plan._replace(dominance=False)

    def relaxation(self, question: Question, kept: frozenset[c.Constraint], clocks: Clocks) -> Plan | None:
        """A search that ignores every clock constraint of the model but `kept`, if that can only add runs."""
        if self.stopwatch or question.seeks_dead_ends or question.measures_a_clock:
            return None
        ignored = frozenset(atom.node for atom in self.usage.atoms) - kept - self.negated
        return self._reduced(question, clocks)._replace(ignored=ignored)

    def untimed(self, question: Question) -> Plan | None:
        """For `deadlock`: visit every assignment of locations and variables that may be reachable, and certify each."""
        if not question.asks_deadlock or question.aim or self.negated or not self.can_certify:
            return None
        ignored = frozenset(atom.node for atom in self.usage.atoms)
        return self._reduced(question, Clocks.CLOSURE)._replace(ignored=ignored, scaled=False)

    def shortcuts(self, question: Question, *, dense: bool) -> Iterator[Plan]:
        """Searches that can only find a run, but whose cost does not grow with the length of the windows."""
        if question.aim is None:
            plan = self._reduced(question, Clocks.INTEGER)._replace(ends_only=True, dominance=question.stay is None)
            yield plan
            if dense and not self.stopwatch and self._integer_doubt(question):
                yield plan._replace(clocks=Clocks.REGIONS)

    def forgotten(self, plan: Plan) -> frozenset[int]:
        question, network = plan.question, self.network
        unneeded = network.forgotten | (self._scratch if plan.forgets else frozenset())
        return unneeded - slots_read(network, question.target, question.stay, question.item)

    @cached_property
    def _scratch(self) -> frozenset[int]:
        return scratch_slots(self.network)

    def _reduced(self, question: Question, clocks: Clocks) -> Plan:
        scaled = clocks is not Clocks.INTEGER or self._integer_doubt(question) is None
        commutes = question.stay is None and not self.network.has_priorities  # every state is kept, but not every edge
        return Plan(question, clocks, scaled=scaled, skipping=self._can_skip(question), forgets=True, commutes=commutes)

    def _can_skip(self, question: Question) -> bool:
        """Firing early and then waiting must pass the same clock values, and no moment that the run has to avoid."""
        return not self.stopwatch and (question.stay is None or question.stay.type is not Other.TIMED)

    def is_thorough(self, plan: Plan, *, certified: bool) -> bool:
        """Whether finding nothing is an answer at all. The more capable of two states hides that the other is stuck."""
        return certified or not plan.question.seeks_dead_ends or not (plan.dominance or plan.is_relaxed)

    def cycle_is_real(self, plan: Plan) -> bool:
        """Coming back to a state that covers this one is not coming back to this one."""
        return not plan.dominance and not plan.is_relaxed

    def doubt(self, plan: Plan, *, certified: bool) -> Doubt | None:
        """Why an exhaustive search's "none" or "this is the best" may be false in dense time; None if it is true.

        `certified` says that no state that matters can be stuck for any real values of its clocks.
        """
        if not self.is_thorough(plan, certified=certified):
            return _STUCK
        if plan.clocks is not Clocks.INTEGER:
            return None
        question = plan.question
        timeless = not self.usage.atoms and all(
            e is None or not _reads_clocks(e) for e in (question.target, question.stay)
        )
        stuck = question.seeks_dead_ends and not certified and not timeless
        return self._integer_doubt(question) or (_STUCK if stuck else None)


def _reads_clocks(e: c.Expr) -> bool:
    return any(isinstance(node, c.Constraint) for node in c.walk(e))
