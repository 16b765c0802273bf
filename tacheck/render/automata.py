"""The templates as automata, for Graphviz: at the editor's coordinates if there are any, or else laid out by dot.

Each part has an id that tells what it draws: `t0_l2` for location 2 of the first template, `t0_e3` for edge 3, and a
further `_` and number for a label that stands alone. Where loops share an arrow, its id lists them: `t0_e3_e5`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING

from tacheck.base.errors import InvalidError, suggestion
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.nodes import Point
from tacheck.render.dot import Row, digraph, label, stacked
from tacheck.render.lettering import GREY, INK
from tacheck.render.notation import edge_rows, heading, location_labels, mark
from tacheck.render.placement import RADIUS, Box, Figure, figure, has_coordinates

if TYPE_CHECKING:
    from graphviz import Digraph

_LEGEND = "Double border: initial.  U: urgent.  C: committed.  B: branchpoint.  Dashed: uncontrollable."
FILL, BACKING, _FRAME = "#e8eef9", "#ffffffdd", "#cccccc"
_PADDING, _ARROW, _CORNER = 14, 9, 14


def automata_dot(document: n.Document, title: str, names: Sequence[str] = ()) -> str:
    """All templates, or those with the `names`."""
    known = {part.name.text: part for part in document.templates}
    for name in names:
        if name not in known:
            hint = suggestion(name, known) or f"there are {', '.join(known)}"
            raise InvalidError(f"there is no template '{name}'", hint=hint)
    templates = [known[name] for name in dict.fromkeys(names or known)]
    return str((_as_placed if any(map(has_coordinates, templates)) else _laid_out)(templates, title).source)


def template_dot(template: n.Template) -> str:
    """One template, with no heading and no frame."""
    return str((_as_placed if has_coordinates(template) else _laid_out)([template], None).source)


def _picture(title: str | None, **attributes: str) -> Digraph:
    return digraph("", [], pad="0.1", **attributes) if title is None else digraph(title, [_LEGEND], **attributes)


def _arrows(template: n.Template) -> list[list[int]]:
    """The edges of each arrow. A location's loops share one, or dot would draw each through the others' labels."""
    arrows: dict[object, list[int]] = {}
    for index, edge in enumerate(template.edges):
        is_loop = edge.source.text == edge.target.text
        arrows.setdefault((edge.source.text, edge.is_controllable) if is_loop else index, []).append(index)
    return list(arrows.values())


def _style(edge: n.Edge) -> dict[str, str]:
    return {} if edge.is_controllable else {"style": "dashed"}


def _is_initial(location: n.Location, template: n.Template) -> bool:
    return template.initial is not None and template.initial.text == location.name.text


def _node_names(number: int, template: n.Template) -> dict[str, str]:
    return {location.name.text: f"t{number}_{index}" for index, location in enumerate(template.locations)}


def _laid_out(templates: Sequence[n.Template], title: str | None) -> Digraph:
    across = math.ceil(math.sqrt(len(templates)))
    graph = _picture(title, nodesep="0.4", ranksep="0.35")
    graph.attr("node", shape="ellipse", style="filled", fillcolor=FILL, color=INK, margin="0.06,0.04", height="0.45")
    for number, template in enumerate(templates):
        names = _node_names(number, template)
        # No line is drawn round it, since Graphviz lets the labels of edges cross that.
        frame = {"label": label(heading(template)), "peripheries": "0", "margin": str(_PADDING)}
        frame = frame if title is not None else {"peripheries": "0", "margin": "0"}
        with graph.subgraph(name=f"cluster{number}", graph_attr=frame) as cluster:
            for index, location in sorted(
                enumerate(template.locations), key=lambda at: not _is_initial(at[1], template)
            ):
                rows = [row for rows in location_labels(location).values() for row in rows]
                rows += [Row(mark(location), bold=True, size=13)]
                borders = "2" if _is_initial(location, template) else "1"
                cluster.node(
                    names[location.name.text], label(rows, "center"), peripheries=borders, id=f"t{number}_l{index}"
                )
            for indices in _arrows(template):
                edge, *others = edges = [template.edges[index] for index in indices]
                labels = [edge_rows(each, shared=bool(others)) for each in edges]
                text = stacked(labels, margin=4) if others else label(labels[0], padding=1, margin=5)
                id_ = f"t{number}" + "".join(f"_e{index}" for index in indices)
                cluster.edge(names[edge.source.text], names[edge.target.text], text, id=id_, **_style(edge))
    # Invisible edges put the templates in rows. Graphviz's own packing loses edge labels.
    for number, (upper, lower) in enumerate(zip(templates, templates[across:], strict=False)):
        names = _node_names(number + across, lower)
        tops = [names[location.name.text] for location in lower.locations if _is_initial(location, lower)]
        for name, below in product(_node_names(number, upper).values(), tops):
            graph.edge(name, below, style="invis", weight="0", minlen="2")
    return graph


def _as_placed(templates: Sequence[n.Template], title: str | None) -> Digraph:
    graph = _picture(title, layout="nop2", outputorder="edgesfirst")
    graph.attr("node", shape="plain")
    figures = [figure(template) for template in templates]
    frames = [_frame(template, own) for template, own in zip(templates, figures, strict=True)]
    for number, (frame, corner) in enumerate(zip(frames, _shelved(frames), strict=True)):
        shift = corner[0] - frame.left, corner[1] - frame.top
        _draw(graph, number, templates[number], figures[number], None if title is None else frame, shift)
    return graph


def _frame(template: n.Template, own: Figure) -> Box:
    left, top, right, bottom = own.extent
    title = Box.of(heading(template), (left, 0))
    return Box(
        left - _PADDING, top - title.bottom - 2 * _PADDING, max(right, title.right) + _PADDING, bottom + _PADDING
    )


def _shelved(frames: Sequence[Box]) -> Iterator[Point]:
    """Arranges boxes in rows, and gives the top left corner of each."""
    sizes = [(frame.right - frame.left + _PADDING, frame.bottom - frame.top + _PADDING) for frame in frames]
    widest = max(1000, math.sqrt(2 * sum(wide * high for wide, high in sizes)))
    x = y = bottom = 0.0
    for wide, high in sizes:
        if x and x + wide > widest:
            x, y = 0, bottom
        yield x, y
        x, bottom = x + wide, max(bottom, y + high)


def _draw(graph: Digraph, number: int, template: n.Template, own: Figure, frame: Box | None, shift: Point) -> None:
    def at(point: Point) -> str:
        return f"{point[0] + shift[0]:.1f},{-point[1] - shift[1]:.1f}"

    if frame:
        size = {"width": f"{(frame.right - frame.left) / 72:.3f}", "height": f"{(frame.bottom - frame.top) / 72:.3f}"}
        graph.node(f"frame{number}", "", pos=at(frame.centre), shape="box", style="rounded", color=_FRAME, **size)
        title = heading(template)
        corner = frame.left + _PADDING, frame.top + _PADDING
        graph.node(f"title{number}", label(title), pos=at(Box.of(title, corner).centre))
    for index, (box, rows, owner, is_crossed) in enumerate(own.labels):
        # Where no free place is near, edges pass behind the text.
        backing = {"style": "filled", "fillcolor": BACKING} if is_crossed else {}
        graph.node(f"text{number}_{index}", label(rows), pos=at(box.centre), id=f"t{number}_{owner}_{index}", **backing)
    names = _node_names(number, template)
    for index, location in enumerate(template.locations):
        initial = _is_initial(location, template)
        graph.node(
            names[location.name.text],
            mark(location),
            pos=at(own.centres[location.name.text]),
            shape="doublecircle" if initial else "circle",
            width=f"{2 * (RADIUS - 3.5 * initial) / 72:.3f}",
            fixedsize="true",
            style="filled",
            fillcolor=FILL,
            color=INK,
            id=f"t{number}_l{index}",
        )
    for index, (edge, route) in enumerate(zip(template.edges, own.routes, strict=True)):
        tip, *curve = _spline(route)
        graph.edge(
            names[edge.source.text],
            names[edge.target.text],
            pos=" ".join([f"e,{at(tip)}", *map(at, curve)]),
            color=GREY,
            id=f"t{number}_e{index}",
            **_style(edge),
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
