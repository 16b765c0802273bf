"""A state space as a networkx graph in the user's names, as GraphML, and as a picture for Graphviz."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from math import ceil, log, sqrt
from typing import TYPE_CHECKING, Any, NamedTuple

from tacheck.errors import InvalidError, suggestion
from tacheck.network.model import Network
from tacheck.reference import semantics
from tacheck.reference.window import NOW, Window
from tacheck.render.changes import spell
from tacheck.render.dot import Row, digraph, label
from tacheck.render.lettering import BLUE, GREEN, GREY, INK, RED, at_most, cut, packed, printable, width
from tacheck.render.text import plural
from tacheck.simulate.statespace import Link, Node, StateSpace
from tacheck.trace.named import State

if TYPE_CHECKING:
    from networkx import MultiDiGraph

_LONGEST, _MOST_ITEMS = 48, 24
_MOST_CROSSINGS = 2000
_FAINT, _NOTHING = "#767676", re.compile(r"\S+ = (0|false)")
_ELEMENT = re.compile(r"(.*)\[\d+\]")


class Choice(NamedTuple):
    """The names in the labels. If none are `shown`, they are all but the variables that never change."""

    shown: frozenset[str] = frozenset()
    hidden: frozenset[str] = frozenset()


def choose_names(network: Network, show: Sequence[str], hide: Sequence[str]) -> Choice:
    names = [*(p.name for p in network.processes), *(s.name for s in network.slots if not s.is_location)]
    names += network.clocks

    def matching(patterns: Sequence[str]) -> Iterator[str]:
        for pattern in (part for given in patterns for part in re.findall(r"(?:\([^)]*\)|[^,])+", given)):
            found = [name for name in names if pattern.replace(" ", "") in _spellings(name)]
            if not found:
                hint = suggestion(pattern, {spelling for name in names for spelling in _spellings(name)})
                raise InvalidError(f"there is no process, variable or clock '{pattern.strip()}'", hint=hint)
            yield from found

    return Choice(frozenset(matching(show)), frozenset(matching(hide)))


def _spellings(name: str) -> set[str]:
    """`P(1).a[2]` answers to that, to `P(1).a`, `P(1)` and `P`, and to `P.a` and `a`."""
    name = name.replace(" ", "")
    forms = {name, re.sub(r"\(.*?\)", "", name), name.partition(".")[2]}
    return {form[: end.start()] for form in forms for end in re.finditer(r"[.\[(]|$", form)} - {""}


class _Labels:
    def __init__(self, space: StateSpace, choice: Choice):
        self.space, self.network = space, space.network
        self.states = [State(self.network, semantics.State(node.cells, ())) for node in space.nodes]
        first = self.states[0].variables
        varying = {name for state in self.states for name, value in state.variables.items() if value != first[name]}
        arrays = {found[1] for name in varying if (found := _ELEMENT.fullmatch(name))}
        varying |= {name for name in first if (found := _ELEMENT.fullmatch(name)) and found[1] in arrays}
        self.shown = (choice.shown or {*self.states[0].locations, *varying, *self.network.clocks}) - choice.hidden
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

    def action(self, link: Link) -> list[str]:
        """Who moves, on which channel, and with which select values."""
        if not link.action:
            return ["tick"]
        who = [link.action[0].process.name] * (len(self.network.processes) > 1)
        if link.channel is not None:
            who = [" ".join([*who, f"{self.network.channels[link.channel].name}!"])]
        chosen = [
            f"{variable.name}={value}"
            for move in link.action
            for (variable, _), value in zip(move.edge.selects, move.selection, strict=True)
        ]
        return who + packed(chosen, 9, " ")


def state_graph(space: StateSpace, choice: Choice) -> MultiDiGraph[int]:
    """docs/pictures.md lists the attributes."""
    from networkx import MultiDiGraph

    labels, network = _Labels(space, choice), space.network
    graph: MultiDiGraph[int] = MultiDiGraph()
    graph.graph.update(complete=not space.caveats, caveats=list(space.caveats))
    for number, (node, state) in enumerate(zip(space.nodes, labels.states, strict=True)):
        graph.add_node(
            number,
            label="\n".join([*labels.places(number), *labels.values(number)]),
            locations=state.locations,
            variables=state.variables,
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
                for process, edge, _ in link.action
                for places in [process.template.locations]
            ],
            channel=None if link.channel is None else network.channels[link.channel].name,
            delay=str(window),
            run=link in space.run,
        )
    return graph


def graphml(graph: MultiDiGraph[int]) -> bytes:
    from networkx import MultiDiGraph, write_graphml_xml

    flat: MultiDiGraph[int] = MultiDiGraph()
    flat.graph.update(_flattened(graph.graph))
    flat.add_nodes_from((node, dict(_flattened(data))) for node, data in graph.nodes(data=True))
    for key, (source, target, data) in enumerate(graph.edges(data=True)):
        flat.add_edge(source, target, key, **dict(_flattened(data)))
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
    return f"{plural(len(space.nodes), 'state')}, {plural(len(space.links), 'edge')}"


def state_graph_dot(space: StateSpace, title: str, notes: Sequence[str], choice: Choice, goal: str) -> str:
    """`goal` is the word with which to mark the goal states."""
    labels = _Labels(space, choice)
    can_leave = {link.source for link in space.links if link.action}
    nodes = [_node_rows(labels, number, goal, number in can_leave) for number in range(len(space.nodes))]
    arrows = _arrows(labels)
    legend = [size_of(space) + "."]
    if any(window not in (NOW, Window()) for window in space.links.values()) and not space.ticks:
        legend.append("“wait” is the time spent in the state before the step.")
    legend += ["Thick edges are a shortest run to a marked state."] * bool(space.run)
    legend += ["Dashed states may have more edges."] * any(node.cut for node in space.nodes)
    layers, cell = _layers(space), _cell(nodes)
    if is_crowded := _is_crowded(space, arrows):
        legend.append("Too many edges to label: a lower --max-states shows the labels, and .graphml has them all.")
        layout = {"layout": "nop", "splines": "line", "outputorder": "edgesfirst"}
    else:
        layout = {"rankdir": _direction(layers, cell), "nodesep": "0.3", "ranksep": "0.25"}
        layout |= {"nslimit": "2", "mclimit": "0.3", "searchsize": "10"} if len(arrows) > 300 else {}
    graph = digraph(title, [*notes, *packed(legend, 110, " ")], **layout)
    graph.attr("node", shape="box", fillcolor="white", margin="0.12,0.07", height="0.3")
    places = _in_rows(layers, cell) if is_crowded else {}
    for number, (node, rows) in enumerate(zip(space.nodes, nodes, strict=True)):
        graph.node(f"s{number}", label(rows), pos=places.get(number), **_look(node, number))
    for link, (rows, both_ways) in arrows.items():
        look = {"color": "#bbbbbb"} if is_crowded else {"label": label(rows, "center", margin=4)}
        look |= {"color": GREEN, "penwidth": "2.6", "arrowsize": "0.6"} if link in space.run else {}
        # Edges point away from the start for the layout, so that its ranks follow the distance.
        way = "both" if both_ways else "back" if link.source > link.target else "forward"
        ends = sorted((link.source, link.target))
        graph.edge(f"s{ends[0]}", f"s{ends[1]}", dir=way, **look)
    return str(graph.source)


def _look(node: Node, number: int) -> dict[str, str]:
    look = {"style": "rounded,filled,dashed" if node.cut else "rounded,filled"}
    if number == 0:
        look |= {"peripheries": "2", "color": INK}
    if node.deadlock:
        look |= {"color": RED, "fillcolor": "#fdecea", "penwidth": "2"}
    if node.goal:
        look |= {"color": GREEN, "fillcolor": "#e3f4e6", "penwidth": "2.6"}
    return look


def _lines(items: list[str]) -> list[str]:
    shown = at_most([cut(item, _LONGEST) for item in items], _MOST_ITEMS)
    return packed(shown, 36 if len(shown) > 5 else 0)


def _node_rows(labels: _Labels, number: int, goal: str, can_leave: bool) -> list[Row]:
    node = labels.space.nodes[number]
    rows = [Row("START", size=9, bold=True)] * (number == 0) + [Row(goal.upper(), GREEN, 9, True)] * node.goal
    rows += [Row("CAN DEADLOCK" if can_leave or node.cut else "DEADLOCK", RED, 9, True)] * node.deadlock
    rows += [Row(line, bold=True) for line in _lines(labels.places(number))]
    values = labels.values(number)
    owner = values[0].partition(".")[0] if len(values) > 1 else ""
    if owner and all(value.startswith(f"{owner}.") for value in values):
        values = [f"{owner}:", *(value.removeprefix(f"{owner}.") for value in values)]
    rows += [Row(line, _FAINT if _NOTHING.fullmatch(line) else INK) for line in _lines(values)]
    return rows or [Row(str(number), GREY)]


def _arrows(labels: _Labels) -> dict[Link, tuple[list[Row], bool]]:
    """Each with its label, and whether it also stands for an edge back that reads the same."""
    space = labels.space
    arrows: dict[Link, tuple[list[Row], bool]] = {}
    single: dict[tuple[int, int, tuple[Row, ...]], Link] = {}
    for link in dict.fromkeys([*space.run, *space.links]):
        window, colour = space.links[link], BLUE if link.action else GREY
        rows = [Row(cut(line, _LONGEST), colour, 10) for line in at_most(labels.action(link), 6)]
        if not space.ticks and window != Window():
            rows.append(Row("at once" if window == NOW else f"wait {window}", GREY, 10))
        opposite = single.pop((link.target, link.source, tuple(rows)), None) if link not in space.run else None
        if opposite and link.source != link.target:
            arrows[opposite] = arrows[opposite][0], True
            continue
        single[link.source, link.target, tuple(rows)] = link
        if steps := [str(number) for number, taken in enumerate(space.run, 1) if taken == link]:
            rows.insert(0, Row(f"step {', '.join(at_most(steps, 4))}", GREEN, 10, True))
        arrows[link] = rows, False
    return arrows


def _layers(space: StateSpace) -> list[list[int]]:
    """The nodes, by how many edges it took to find them."""
    depths = {0: 0}
    for link in space.links:
        depths.setdefault(link.target, depths[link.source] + 1)
    return [list(layer) for _, layer in groupby(sorted(depths, key=depths.__getitem__), depths.__getitem__)]


def _cell(nodes: list[list[Row]]) -> tuple[float, float]:
    """The width and the height that the largest node takes, with room for edges."""
    wide = max(width(row.text, row.size, bold=row.bold) for rows in nodes for row in rows)
    return 60 + wide, 40 + 13 * max(map(len, nodes))


def _direction(layers: list[list[int]], cell: tuple[float, float]) -> str:
    """Whichever comes nearer to the shape of a slide, or for a larger graph to a square."""
    long, broad, shape = len(layers), max(map(len, layers)) + 1, cell[0] / cell[1]
    shapes = {"LR": shape * long / broad, "TB": shape * broad / long}
    ideal = 2 if sum(map(len, layers)) <= 12 else 1
    return min(shapes, key=lambda direction: abs(log(shapes[direction] / ideal)))


def _is_crowded(space: StateSpace, arrows: Iterable[Link]) -> bool:
    """dot's work grows with the ranks that edges cross, much faster than in proportion."""
    ranks, pairs = [0] * len(space.nodes), sorted(sorted((link.source, link.target)) for link in arrows)
    for upper, lower in pairs:
        ranks[lower] = max(ranks[lower], ranks[upper] + (upper != lower))
    return sum(max(1, ranks[lower] - ranks[upper]) for upper, lower in pairs) > _MOST_CROSSINGS


def _in_rows(layers: list[list[int]], cell: tuple[float, float]) -> dict[int, str]:
    """A place for each node, layer under layer."""
    across = ceil(1.5 * sqrt(sum(map(len, layers))))
    rows = [layer[start : start + across] for layer in layers for start in range(0, len(layer), across)]
    return {
        number: f"{(x - len(row) / 2) * cell[0]:.0f},{-y * (cell[1] + 40):.0f}"
        for y, row in enumerate(rows)
        for x, number in enumerate(row)
    }
