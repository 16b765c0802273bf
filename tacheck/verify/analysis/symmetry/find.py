"""Finds the full symmetries of a network that also leave some predicates alone. It needs no hints, such as `scalar`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, partial
from heapq import nlargest

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.network import Edge, Network, Process
from tacheck.model.types import INT32_MAX, INT32_MIN
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.analysis.scratch import slots_read
from tacheck.verify.analysis.symmetry.classes import Fact, classes, facts_of
from tacheck.verify.analysis.symmetry.columns import with_columns
from tacheck.verify.analysis.symmetry.constants import Constants
from tacheck.verify.analysis.symmetry.group import Symmetry
from tacheck.verify.analysis.symmetry.inference import Inference
from tacheck.verify.analysis.symmetry.layout import Layout, Region
from tacheck.verify.analysis.symmetry.order import Order
from tacheck.verify.analysis.symmetry.sorts import Term, terms

_MOST_VALUES = 100  # of a select name whose values belong to no process
_MOST_CLASSES = 32  # of one sort: each takes a pass over all its cells


def symmetries(network: Network, predicates: Sequence[c.Expr]) -> list[Symmetry]:
    """Each holds on its own, and gives each predicate the same value and failures in the states that it relates."""
    has_twins = len(network.templates) < len(network.processes)
    if not has_twins and not any(edge.selects for template in network.templates for edge in template.edges):
        return []
    finder = _Finder(network.but(counters=network.counters - slots_read(network, *predicates)), predicates)
    return [*finder.of_sorts(), *finder.of_copies()]


class _Finder:
    def __init__(self, network: Network, predicates: Sequence[c.Expr]):
        # A query can name processes that a slice has left out. They stay where they are.
        owners = (node.owner for node in c.walk(*predicates) if isinstance(node, c.Read | c.Call | c.At))
        named = (member for owner in owners if owner for member in owner.members)
        processes = list(dict.fromkeys([*network.processes, *named]))
        constants = Constants(network, processes)
        effects = Effects(constants)
        self.inference = inference = Inference(effects, constants)
        for template in network.templates:
            inference.add_template(template)
        for predicate in predicates:
            inference.add_predicate(predicate)
        self.network, self.sorts = network, inference.sorts
        self.layout = Layout(network, processes, inference)
        self.order = Order(network, effects, self.layout, constants.unique)
        self._ranks = cache(self.order.ranks)
        self._free = set(network.processes) - inference.named

        self.owned: defaultdict[c.Instance | None, list[int]] = defaultdict(list)
        self.touched: defaultdict[int, list[int]] = defaultdict(list)  # the regions of each sort
        for number, region in enumerate(self.layout.regions):
            self.owned[region.owner].append(number)
            for sort in {self._sort(term) for term in terms(region.shape)}:
                self.touched[sort].append(number)

    def _sort(self, term: Term) -> int:
        return self.sorts.find(term).node

    def _described(self, process: c.Instance, origin: Term | None) -> Fact:
        """What must be equal for two processes to swap, and then their values of the sort of `origin`."""
        count_step()
        same: list[Hashable] = [process]
        if isinstance(process, Process) and process in self._free:
            same = [process.template, process.priority, self._ranks(process.template)[process]]
        traits, renamed = {*self.layout.traits[process]}, list[int]()
        for name, (term, value) in self.layout.attributes[process].items():
            offset = self.sorts.offset(term, origin) if origin else None
            traits.add((name, value, None) if offset is None else (name, None, len(renamed)))
            renamed += [] if offset is None else [value - offset]
        return (*same, frozenset(traits)), tuple(renamed)

    def of_copies(self) -> Iterator[Symmetry]:
        """Processes that nothing tells apart."""
        copies: defaultdict[Fact, list[Process]] = defaultdict(list)
        for members in self.network.templates.values():
            for process in members if len(members) > 1 else ():
                copies[self._described(process, None)].append(process)
        for same in copies.values():
            if len(same) > 1:
                regions = self._regions([], [tuple(same)])
                values = tuple(range(len(same)))
                yield from filter(None, [with_columns(values, [tuple(same)], regions, self.network, lambda _: None)])

    def of_sorts(self) -> Iterator[Symmetry]:
        origins: dict[int, Term] = {}
        values: defaultdict[int, set[int]] = defaultdict(set)
        bearers: defaultdict[int, dict[c.Instance, None]] = defaultdict(dict)

        def propose(term: Term, given: Sequence[int]) -> None:
            offset = self.sorts.offset(term, origins.setdefault(sort := self._sort(term), term))
            values[sort].update(value - (offset or 0) for value in given)

        for process, attributes in self.layout.attributes.items():
            for term, value in attributes.values():
                if not self.sorts.is_plain(term):
                    propose(term, [value])
                    bearers[self._sort(term)][process] = None
        for edge, names in self.inference.selects.items():
            for term, (_, given) in zip(names, edge.selects, strict=True):
                is_data = self._sort(term) in self.touched and self._sort(term) not in bearers
                if is_data and not self.sorts.is_plain(term) and len(given) <= _MOST_VALUES:
                    propose(term, given)
        for sort, origin in origins.items():
            offsets = [0, *filter(None, (self.sorts.offset(term, origin) for term in self.inference.sums))]
            unwrapped = range(INT32_MIN - min(offsets), INT32_MAX - max(offsets) + 1)
            loose = {value for value in values[sort] - self.sorts.pins(origin) if value in unwrapped}
            if len(loose) > 1 and not self._is_ordered(sort):
                yield from self._of_sort(origin, loose, list(bearers[sort]))

    def _is_ordered(self, sort: int) -> bool:
        inference, order = self.inference, self.order
        quantifiers = (e for term, e in inference.quantifiers if self._sort(term) == sort)
        loops = (order.matters_to_loop(s, result) for term, s, result in inference.loops if self._sort(term) == sort)
        return any(map(order.matters_to_quantifier, quantifiers)) or any(loops)

    def _of_sort(self, origin: Term, loose: set[int], bearers: list[c.Instance]) -> Iterator[Symmetry]:
        offset_of = cache(partial(self.sorts.offset, origin=origin))
        touched = self.touched[self._sort(origin)]
        described = {process: self._described(process, origin) for process in bearers}
        facts = list(described.values())
        for number in touched:
            facts += facts_of(self.layout.regions[number], offset_of)
        for values in nlargest(_MOST_CLASSES, classes(loose, self.sorts.cuts(origin), facts), key=len):
            if (processes := _process_columns(values, described)) is None:
                continue
            found = with_columns(values, processes, self._regions(touched, processes), self.network, offset_of)
            if found and (found.cells or found.crossed or found.clocks or found.holders):
                yield found._replace(selects=tuple(self._selects(origin, values[0])))

    def _regions(self, touched: list[int], processes: Sequence[tuple[Process, ...]]) -> list[Region]:
        owned = (number for column in processes for process in column for number in self.owned[process])
        return [self.layout.regions[number] for number in sorted({*touched, *owned})]

    def _selects(self, origin: Term, value: int) -> Iterator[tuple[Edge, tuple[int | None, ...]]]:
        for edge, names in self.inference.selects.items():
            offsets = tuple(
                offset if (offset := self.sorts.offset(term, origin)) is not None and value + offset in given else None
                for term, (_, given) in zip(names, edge.selects, strict=True)
            )
            if any(offset is not None for offset in offsets):
                yield edge, offsets


def _process_columns(values: tuple[int, ...], described: dict[c.Instance, Fact]) -> list[tuple[Process, ...]] | None:
    """Lines up the processes by the value that each bears. None if one bears two of three or more values."""
    members = {value: member for member, value in enumerate(values)}
    columns: defaultdict[Hashable, dict[int, Process]] = defaultdict(dict)
    copies: Counter[Fact] = Counter()
    for process, fact in described.items():
        if own := [value for value in fact[1] if value in members]:
            if len(set(own)) > 1 and len(values) > 2:
                return None
            assert isinstance(process, Process)
            pattern = tuple((value == own[0], None) if value in members else value for value in fact[1])
            columns[fact[0], pattern, copies[fact]][members[own[0]]] = process
            copies[fact] += 1
    return [tuple(column[member] for member in range(len(values))) for column in columns.values()]
