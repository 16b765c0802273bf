"""A state space as a networkx graph in the user's names and as GraphML."""

from __future__ import annotations

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tacheck.model.interpreter import semantics
from tacheck.model.runs.named import State
from tacheck.render.changes import spell
from tacheck.render.lettering import at_most, packed, printable
from tacheck.render.moves import MoveNames, Name
from tacheck.render.text import plural
from tacheck.tools.simulate.names import Choice
from tacheck.tools.simulate.statespace import Link, StateSpace
from tacheck.verify.engines.ways import Label

if TYPE_CHECKING:
    from networkx import Graph, MultiDiGraph

_MOST_CHANGES = 4
_ELEMENT = re.compile(r"(.*)\[\d+\]")


def named_states(space: StateSpace) -> list[State]:
    return [State(space.network, semantics.State(node.cells, ())) for node in space.nodes]


class Labels:
    """The text of nodes and edges. `known` are the names on which all the states of a node agree."""

    def __init__(self, space: StateSpace, choice: Choice):
        self.space, self.network = space, space.network
        self.states = named_states(space)
        first = self.states[0].variables
        varying = {name for state in self.states for name, value in state.variables.items() if value != first[name]}
        arrays = {found[1] for name in varying if (found := _ELEMENT.fullmatch(name))}
        varying |= {name for name in first if (found := _ELEMENT.fullmatch(name)) and found[1] in arrays}
        self.known = {*self.states[0].locations, *first, *self.network.clocks}
        usual = {*self.states[0].locations, *varying, *self.network.clocks}
        if space.merging and (slots := space.merging.slots) is not None:
            places, cells = self.network.by_slot, self.network.slots
            usual = self.known = {places[slot].name if slot in places else cells[slot].name for slot in slots}
        self.shown = ((choice.shown & self.known) or usual) - choice.hidden
        self.variables = [name for name in first if name in self.shown]
        self.sizes = Counter(found[1] for name in first if (found := _ELEMENT.fullmatch(name)))

    def places(self, number: int) -> list[str]:
        return [f"{process}.{at}" for process, at in self.states[number].locations.items() if process in self.shown]

    def values(self, number: int) -> list[str]:
        """An array that is shown whole is written as a list."""
        groups: dict[str, dict[str, str]] = {}
        for name in self.variables:
            found = _ELEMENT.fullmatch(name)
            groups.setdefault(found[1] if found else name, {})[name] = spell(self.states[number].variables[name])
        items = []
        for array, own in groups.items():
            if len(own) == self.sizes[array]:
                items.append(f"{array} = {{{', '.join(own.values())}}}")
            else:
                items += [f"{name} = {value}" for name, value in own.items()]
        node = self.space.nodes[number]
        clocks = ((self.network.clocks[x], "≥" if x in node.capped else "=", v) for x, v in node.clocks.items())
        return items + [f"{name} {relation} {value}" for name, relation, value in clocks if name in self.shown]

    def action(self, link: Link) -> Name:
        return self._actions[link]

    @cached_property
    def _actions(self) -> dict[Link, Name]:
        """Where edges from one node would read the same, they also say what they change."""
        names = MoveNames(self.network, [link.way for link in self.space.links if link.way])
        actions, targets = {}, defaultdict[tuple[int, Name], set[int]](set)
        for link in self.space.links:
            step = Label(link.action, link.channel)
            actions[link] = names.of_way(link.way) if link.way else names.of_step(step) if link.action else ("tick",)
            targets[link.source, actions[link]].add(link.target)
        for link, name in actions.items():
            if link.way and len(others := targets[link.source, name]) > 1:
                common = set.intersection(*(set(self._items(node)) for node in others)) | set(self._items(link.source))
                changed = [item for item in self._items(link.target) if item not in common]
                actions[link] = (*name, *packed(at_most(changed, _MOST_CHANGES), 24))
        return actions

    def _items(self, number: int) -> list[str]:
        values = self.states[number].variables
        return [*self.places(number), *(f"{name} = {spell(values[name])}" for name in self.variables)]


def state_graph(space: StateSpace, choice: Choice) -> MultiDiGraph[int]:
    """docs/graphs.md lists the attributes."""
    from networkx import MultiDiGraph

    labels, network = Labels(space, choice), space.network
    graph: MultiDiGraph[int] = MultiDiGraph()
    graph.graph.update(complete=not space.caveats, caveats=list(space.caveats))
    if space.merging:
        graph.graph.update(faithful=space.merging.is_faithful)
    for number, (node, state) in enumerate(zip(space.nodes, labels.states, strict=True)):
        graph.add_node(
            number,
            label="\n".join([*labels.places(number), *labels.values(number)]),
            locations={name: at for name, at in state.locations.items() if name in labels.known},
            variables={name: value for name, value in state.variables.items() if name in labels.known},
            clocks={network.clocks[clock]: value for clock, value in node.clocks.items()},
            initial=number == 0,
            deadlock=node.deadlock,
            goal=node.goal,
            cut=node.cut,
        )
    for link, window in space.links.items():
        graph.add_edge(
            link.source,
            link.target,
            label=" ".join(labels.action(link)),
            moves=[
                f"{process.name}: {places[edge.source].name} -> {places[edge.target].name}"
                for process, edge, _ in ([step.action[0] for step in link.way.quickest] if link.way else link.action)
                for places in [process.template.locations]
            ],
            channel=None if link.channel is None else network.channels[link.channel].name,
            delay=str(window),
            run=link in space.run,
            **({"time": link.way.time} if link.way else {}),
        )
    return graph


def graphml(graph: Graph[int]) -> bytes:
    from networkx import write_graphml_xml

    flat = type(graph)()
    flat.graph.update(_flattened(graph.graph))
    flat.add_nodes_from((node, dict(_flattened(data))) for node, data in graph.nodes(data=True))
    for key, (source, target, data) in enumerate(graph.edges(data=True)):
        flat.add_edge(source, target, *[key] * graph.is_multigraph(), **dict(_flattened(data)))
    written = io.BytesIO()
    write_graphml_xml(flat, written)
    return written.getvalue()


def _flattened(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """GraphML has only numbers, Booleans and strings."""
    for name, value in data.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{name}.")
        elif value is not None:
            value = "; ".join(value) if isinstance(value, list) else value
            text = "\n".join(map(printable, value.split("\n"))) if isinstance(value, str) else value
            yield printable(prefix + name), text


def size_of(space: StateSpace) -> str:
    return f"{plural(len(space.nodes), 'node' if space.merging else 'state')}, {plural(len(space.links), 'edge')}"


def merging_note(space: StateSpace) -> str | None:
    """A warning for a folded graph in which some path may be no run."""
    if not space.merging or space.merging.is_faithful:
        return None
    shows, run = (
        "shows" if space.merging.false_path else "may show",
        "run with whole delays" if space.caveats else "run",
    )
    return f"Every edge is real, but merging {shows} paths that no {run} takes."


def false_path(space: StateSpace, choice: Choice) -> list[str]:
    """The labels of the nodes on a path that no run takes, if one is known."""
    labels, path = Labels(space, choice), space.merging.false_path if space.merging else []
    return [", ".join(labels.places(node) + labels.values(node)) for node in path]
