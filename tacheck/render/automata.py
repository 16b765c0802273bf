"""The templates as automata, for Graphviz: at the editor's coordinates if there are any, or else laid out by dot."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING

from tacheck.errors import InvalidError, suggestion
from tacheck.render.dot import Row, digraph, label
from tacheck.render.lettering import GREY, INK
from tacheck.render.notation import edge_labels, heading, location_labels, mark
from tacheck.render.placement import RADIUS, Box, Figure, figure, has_coordinates
from tacheck.syntax import nodes as n
from tacheck.syntax.nodes import Point

if TYPE_CHECKING:
    from graphviz import Digraph

_LEGEND = "Double border: initial.  U: urgent.  C: committed."
_FILL, _FRAME = "#e8eef9", "#cccccc"
_PADDING, _ARROW, _CORNER = 14, 9, 14


def automata_dot(document: n.Document, title: str, names: Sequence[str] = ()) -> str:
    """All templates, or those with the `names`."""
    known = {part.name.text: part for part in document.declarations if isinstance(part, n.Template)}
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f"there are {', '.join(known)}"
            raise InvalidError(f"there is no template '{name}'", hint=hint)
    templates = [known[name] for name in dict.fromkeys(names or known)]
    return str((_as_placed if any(map(has_coordinates, templates)) else _laid_out)(templates, title).source)


def _is_initial(location: n.Location, template: n.Template) -> bool:
    return template.initial is not None and template.initial.text == location.name.text


def _node_names(number: int, template: n.Template) -> dict[str, str]:
    return {location.name.text: f"t{number}_{index}" for index, location in enumerate(template.locations)}


def _laid_out(templates: Sequence[n.Template], title: str) -> Digraph:
    across = math.ceil(math.sqrt(len(templates)))
    graph = digraph(title, [_LEGEND], nodesep="0.4", ranksep="0.35")
    graph.attr("node", shape="ellipse", style="filled", fillcolor=_FILL, color=INK, margin="0.06,0.04", height="0.45")
    for number, template in enumerate(templates):
        names = _node_names(number, template)
        # No line is drawn round it, since Graphviz lets the labels of edges cross that.
        frame = {"label": label(heading(template)), "peripheries": "0", "margin": str(_PADDING)}
        with graph.subgraph(name=f"cluster{number}", graph_attr=frame) as cluster:
            for location in sorted(template.locations, key=lambda location: not _is_initial(location, template)):
                rows = [row for rows in location_labels(location).values() for row in rows]
                rows += [Row(mark(location), bold=True, size=13)]
                borders = "2" if _is_initial(location, template) else "1"
                cluster.node(names[location.name.text], label(rows, "center"), peripheries=borders)
            for edge in template.edges:
                rows = [row for rows in edge_labels(edge).values() for row in rows]
                cluster.edge(names[edge.source.text], names[edge.target.text], label(rows, padding=1, margin=5))
    # Invisible edges put the templates in rows. Graphviz's own packing loses edge labels.
    for number, (upper, lower) in enumerate(zip(templates, templates[across:], strict=False)):
        names = _node_names(number + across, lower)
        tops = [names[location.name.text] for location in lower.locations if _is_initial(location, lower)]
        for name, below in product(_node_names(number, upper).values(), tops):
            graph.edge(name, below, style="invis", weight="0", minlen="2")
    return graph


def _as_placed(templates: Sequence[n.Template], title: str) -> Digraph:
    graph = digraph(title, [_LEGEND], layout="nop2")
    graph.attr("node", shape="plain")
    figures = [figure(template) for template in templates]
    frames = [_frame(template, own) for template, own in zip(templates, figures, strict=True)]
    for number, (frame, corner) in enumerate(zip(frames, _shelved(frames), strict=True)):
        _draw(graph, number, templates[number], figures[number], frame, (corner[0] - frame.left, corner[1] - frame.top))
    return graph


def _frame(template: n.Template, own: Figure) -> Box:
    left, top, right, bottom = own.extent
    title = Box.of(heading(template), (left, 0))
    return Box(
        left - _PADDING, top - title.bottom - 2 * _PADDING, max(right, title.right) + _PADDING, bottom + _PADDING
    )


def _shelved(frames: Sequence[Box]) -> Iterator[Point]:
    """The top left corner of each, in rows."""
    sizes = [(frame.right - frame.left + _PADDING, frame.bottom - frame.top + _PADDING) for frame in frames]
    widest = max(1000, math.sqrt(2 * sum(wide * high for wide, high in sizes)))
    x = y = bottom = 0.0
    for wide, high in sizes:
        if x and x + wide > widest:
            x, y = 0, bottom
        yield x, y
        x, bottom = x + wide, max(bottom, y + high)


def _draw(graph: Digraph, number: int, template: n.Template, own: Figure, frame: Box, shift: Point) -> None:
    def at(point: Point) -> str:
        return f"{point[0] + shift[0]:.1f},{-point[1] - shift[1]:.1f}"

    size = {"width": f"{(frame.right - frame.left) / 72:.3f}", "height": f"{(frame.bottom - frame.top) / 72:.3f}"}
    graph.node(f"frame{number}", "", pos=at(frame.centre), shape="box", style="rounded", color=_FRAME, **size)
    title = heading(template)
    texts = [(Box.of(title, (frame.left + _PADDING, frame.top + _PADDING)), title), *own.labels]
    for index, (box, rows) in enumerate(texts):
        graph.node(f"text{number}_{index}", label(rows), pos=at(box.centre))
    names = _node_names(number, template)
    for location in template.locations:
        initial = _is_initial(location, template)
        graph.node(
            names[location.name.text],
            mark(location),
            pos=at(own.centres[location.name.text]),
            shape="doublecircle" if initial else "circle",
            width=f"{2 * (RADIUS - 3.5 * initial) / 72:.3f}",
            fixedsize="true",
            style="filled",
            fillcolor=_FILL,
            color=INK,
        )
    for edge, route in zip(template.edges, own.routes, strict=True):
        tip, *curve = _spline(route)
        graph.edge(
            names[edge.source.text],
            names[edge.target.text],
            pos=" ".join([f"e,{at(tip)}", *map(at, curve)]),
            color=GREY,
        )


def _towards(start: Point, end: Point, distance: float, most: float = 1) -> Point:
    share = min(distance / (math.dist(start, end) or 1), most)
    return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])


def _spline(route: list[Point]) -> list[Point]:
    """The arrow's tip, and then the Bézier points of straight lines with rounded corners."""
    points = [_towards(route[0], route[1], RADIUS), *route[1:-1], _towards(route[-1], route[-2], RADIUS + _ARROW, 2)]
    curve = [points[0]]
    for (before, nail), (_, after) in pairwise(pairwise(points)):
        entry, exit_ = _towards(nail, before, _CORNER, 0.5), _towards(nail, after, _CORNER, 0.5)
        curve += [curve[-1], entry, entry, nail, nail, exit_]
    return [_towards(route[-1], route[-2], RADIUS), *curve, curve[-1], points[-1], points[-1]]
