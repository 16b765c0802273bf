"""A network as the kernel sees it: tables of processes, locations and edges, which point to generated code."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from weakref import WeakKeyDictionary

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.network import Edge, Network, Process, Template
from tacheck.model.types import Other, size
from tacheck.native.codegen import Code, Module
from tacheck.native.jit.memory import Arena, Array, Struct
from tacheck.native.jit.tiers import Tiered
from tacheck.native.kernel import model as k
from tacheck.native.values import Value, constant
from tacheck.verify.analysis.bounds import Site
from tacheck.verify.analysis.independence import footprints
from tacheck.verify.query.question import Question, Reach, expressions_of
from tacheck.verify.query.spec import Spec

_compiled = lru_cache(16)(Tiered.of)  # one query is often asked again, with other options


def entry(module: Module, members: Sequence[Process], edge: Edge | None = None) -> Code:
    """Every entry point takes a choice, which an edge decodes into the values of its select names."""
    count_step()
    code = module.code(members, ["i64 %choice"])
    rest = "%choice"
    for variable, values in reversed(edge.selects if edge else ()):
        index = Value(code.out.value(f"urem i64 {rest}, {len(values)}"), 0, len(values) - 1)
        code.known[variable] = code.calculate("+", index, constant(values.start))
        rest = code.out.value(f"udiv i64 {rest}, {len(values)}")
    return code


def condition_code(code: Code, condition: c.Expr | None, result: c.Expr | None = None) -> str:
    if condition:
        yes, no = code.out.label(), code.out.label()
        code.branch(condition, yes, no)
        code.out.start(no)
        code.out.give(k.DISABLED)
        code.out.start(yes)
    code.out.give(code.value(result).text if result else 0)
    return code.module.define(code.text())


def effects_code(code: Code, updates: Sequence[c.Expr]) -> str:
    for update in updates:
        code.value(update)
    return code.module.define(code.text())


class Program:
    """Compiled once for all the queries of a model."""

    def __init__(self, network: Network):
        self.network = network
        self.arena = arena = Arena()
        self.sites: dict[Site, int] = {}
        self._module = Module(network, self.sites)
        self._links: list[tuple[Struct, str, str]] = []
        locations = {template: self._locations(template, members) for template, members in network.templates.items()}
        self._first_footprints = list(accumulate((len(p.template.edges) for p in network.processes), initial=1))
        read = {template: _read_by_invariants(template) for template in locations}
        rows = {
            process: (
                process.slot,
                self._module.member_numbers[process.slot],
                process.priority,
                locations[process.template].address,
                first_footprint,
                _is_exposed(network, process, read[process.template]),
            )
            for process, first_footprint in zip(network.processes, self._first_footprints, strict=False)
        }
        with_invariants = {template for template in locations if any(place.invariant for place in template.locations)}
        guarded = [row for process, row in rows.items() if process.template in with_invariants]
        kinds = [channel.kind for channel in network.channels]
        self.model = arena.new(
            k.Model,
            processes=arena.table(k.Process, rows.values()),
            process_count=len(rows),
            guarded=arena.table(k.Process, guarded),
            guarded_count=len(guarded),
            channel_kinds=arena.numbers(kind.urgent * k.IS_URGENT | kind.broadcast * k.IS_BROADCAST for kind in kinds),
            channel_priorities=arena.numbers(channel.priority for channel in network.channels),
            default_priority=network.default_priority,
            has_urgent_channels=any(kind.urgent for kind in kinds),
            has_priorities=network.has_priorities,
        )
        self._predicates: WeakKeyDictionary[Question, Predicates] = WeakKeyDictionary()
        self.code = _compiled(self._module.text())
        self._linked = 0
        self.link()

    def _locations(self, template: Template, members: Sequence[Process]) -> Array[k.Location]:
        numbers = {edge: number for number, edge in enumerate(template.edges)}
        table = self.arena.structs(k.Location, len(template.locations))
        for index, (location, edges) in enumerate(zip(template.locations, template.leaving, strict=True)):
            row = table[index]
            row.kind = k.COMMITTED if location.committed else k.URGENT if location.urgent else k.NORMAL
            row.edges, row.edge_count = self.arena.table(k.Edge, [_edge_row(e, numbers[e]) for e in edges]), len(edges)
            if location.invariant:
                self._links.append((row, "invariant", condition_code(entry(self._module, members), location.invariant)))
            if location.price:
                self._links.append((row, "price", effects_code(entry(self._module, members), [location.price])))
            for position, edge in enumerate(edges):
                if edge.guard or edge.channel:
                    guard = condition_code(entry(self._module, members, edge), edge.guard, edge.channel)
                    self._links.append((row.edges[position], "guard", guard))
                for field, updates in (("update", edge.updates), ("afterwards", edge.afterwards)):
                    if updates:
                        code = effects_code(entry(self._module, members, edge), updates)
                        self._links.append((row.edges[position], field, code))
        return table

    @cached_property
    def footprints(self) -> Array[k.Footprint]:
        edges = zip(footprints(self.network).values(), self._first_footprints, strict=False)
        return self.arena.table(k.Footprint, [(0, 0, 0), *((*edge, first) for own, first in edges for edge in own)])

    def link(self) -> None:
        """Point the tables at the newest code."""
        if self._linked != (version := self.code.version):
            self._linked = version
            for row, field, name in self._links:
                setattr(row, field, self.code.address(name))

    def predicates(self, question: Question) -> Predicates:
        if question not in self._predicates:
            self._predicates[question] = self._compile(Spec(question))
        return self._predicates[question]

    def predicates_for(self, spec: Spec) -> Predicates:
        return self._compile(spec) if spec.batch or _is_aimed(spec) else self.predicates(spec.question)

    def _compile(self, spec: Spec) -> Predicates:
        return Predicates(Module(self.network, dict(self.sites)), spec)


def _is_aimed(spec: Spec) -> bool:
    return spec.order in ("guided", "random") and isinstance(spec.question, Reach)


def _read_by_invariants(template: Template) -> set[c.Variable]:
    nodes = c.walk(*(location.invariant for location in template.locations))
    return {n.variable for n in nodes if isinstance(n, c.Read) and n.variable.space in (c.Space.STATE, c.Space.CLOCK)}


def _is_exposed(network: Network, process: Process, variables: set[c.Variable]) -> bool:
    """A parameter may refer to what is not the process's own."""
    places = ((v.space is c.Space.CLOCK, process.address_of(v)) for v in variables if size(v.type))
    names = (network.clocks[at] if is_clock else network.slots[at].name for is_clock, at in places)
    return not all(name.startswith(f"{process.name}.") for name in names)


def _edge_row(edge: Edge, number: int) -> tuple[int, ...]:
    direction = k.INTERNAL if edge.channel is None else k.SENDS if edge.sends else k.RECEIVES
    return 0, 0, 0, edge.target, edge.choices, direction, edge.is_urgent, number


class Predicates:
    """The code of a search's questions."""

    def __init__(self, module: Module, spec: Spec):
        self._names: dict[tuple[int, str], str] = {}
        for number, question in enumerate(spec.questions):
            for part, e in expressions_of(question)._asdict().items():
                if e and e.type is not Other.CLOCK:
                    self._names[number, part] = condition_code(entry(module, ()), None, e)
        if _is_aimed(spec):
            assert isinstance(spec.question, Reach)
            from tacheck.verify.engines.guide import define_guide

            self._names[0, "guide"] = define_guide(entry(module, ()), spec.question.target)
        self.sites = module.sites
        self.code = _compiled(module.text())

    def address(self, part: str, question: int = 0) -> int:
        """Of the newest code for "target", "stay", "item" or "guide"; 0 if the question has none."""
        return self.code.address(self._names[question, part]) if (question, part) in self._names else 0
