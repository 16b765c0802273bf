"""Lays out boxes and labelled arrows for Graphviz, in ranks by their distance from box 0."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from math import ceil, log, sqrt
from typing import NamedTuple

from tacheck.render.dot import Row, digraph, label
from tacheck.render.lettering import GREEN, packed, width

_MOST_CROSSINGS = 2000


class Box(NamedTuple):
    label: str
    size: tuple[float, float]  # roughly, in points
    look: Mapping[str, str]  # Graphviz's attributes


class Arrow(NamedTuple):
    source: int
    target: int
    rows: Sequence[Row]
    is_bold: bool = False
    heads: int = 1  # 2 if it also stands for the way back; 0 for a plain line
    colour: str | None = None


def size_of_rows(rows: Sequence[Row]) -> tuple[float, float]:
    return max((width(row.text, row.size, bold=row.bold) for row in rows), default=0), 13 * len(rows)


def diagram_dot(
    title: str,
    notes: Sequence[str],
    legend: Sequence[str],
    boxes: Sequence[Box],
    arrows: Sequence[Arrow],
    key: Sequence[Row] = (),
) -> str:
    """The boxes are numbered in the order in which a search found them. The `key` is a line of coloured words."""
    layers, order = _layers(len(boxes), arrows), _order(len(boxes), arrows)
    cell = 60 + max(box.size[0] for box in boxes), 40 + max(box.size[1] for box in boxes)
    if is_crowded := _is_crowded(order, arrows):
        legend = [*legend, "Too many edges to label; a .graphml file has them all."]
        layout = {"layout": "nop", "splines": "line", "outputorder": "edgesfirst"}
    else:
        # Where edges cross, they need room to bend before they come to their labels.
        is_woven = len(boxes) <= 60 and len(arrows) > 1.5 * len(boxes)
        room = min(0.9, 0.15 * max(map(len, layers))) if key else 0.9
        spacing = {"nodesep": "0.12" if key else "0.3", "ranksep": f"{room if is_woven else 0.25:.2g}"}
        layout = {"rankdir": _direction(layers, cell), **spacing}
        layout |= {"nslimit": "2", "mclimit": "0.3", "searchsize": "10"} if len(arrows) > 300 else {}
    graph = digraph(title, [*notes, *packed(legend, 110, " ")], key, **layout)
    graph.attr("node", shape="box", style="rounded,filled", fillcolor="white", margin="0.12,0.07", height="0.3")
    places = _in_rows(layers, cell) if is_crowded else {}
    for number, box in enumerate(boxes):
        graph.node(f"s{number}", box.label, pos=places.get(number), **box.look)
    for source, target, rows, is_bold, heads, colour in arrows:
        look = {"color": "#bbbbbb"} if is_crowded else {"label": label(rows, "center", margin=4), "color": colour}
        look |= {"color": GREEN, "penwidth": "2.6", "arrowsize": "0.6"} if is_bold else {}
        upper, lower = sorted((source, target), key=order.__getitem__)
        way = ("none", "forward" if source == upper else "back", "both")[heads]
        graph.edge(f"s{upper}", f"s{lower}", dir=way, **look)
    return str(graph.source)


def _order(count: int, arrows: Sequence[Arrow]) -> dict[int, int]:
    """For the layout, edges point along this order: their own way if there is no cycle, else away from the start."""
    sorter = TopologicalSorter[int](dict.fromkeys(range(count), ()))
    for arrow in (arrow for arrow in arrows if arrow.source != arrow.target):
        sorter.add(arrow.target, arrow.source)
        if arrow.heads != 1:
            sorter.add(arrow.source, arrow.target)
    try:
        return {box: place for place, box in enumerate(sorter.static_order())}
    except CycleError:
        return {box: box for box in range(count)}


def _pairs(arrows: Sequence[Arrow]) -> list[list[int]]:
    return sorted(sorted((arrow.source, arrow.target)) for arrow in arrows)


def _layers(count: int, arrows: Sequence[Arrow]) -> list[list[int]]:
    depths = {0: 0}
    for upper, lower in _pairs(arrows):
        depths.setdefault(lower, depths.setdefault(upper, 0) + 1)
    ordered = sorted(range(count), key=lambda box: depths.setdefault(box, 0))
    return [list(layer) for _, layer in groupby(ordered, depths.__getitem__)]


def _direction(layers: list[list[int]], cell: tuple[float, float]) -> str:
    """Across or down: whichever makes the picture more like a slide, or for a larger graph more like a square."""
    long, broad, shape = len(layers), max(map(len, layers)) + 1, cell[0] / cell[1]
    shapes = {"LR": shape * long / broad, "TB": shape * broad / long}
    ideal = 2 if sum(map(len, layers)) <= 40 else 1
    return min(shapes, key=lambda direction: abs(log(shapes[direction] / ideal)))


def _is_crowded(order: Mapping[int, int], arrows: Sequence[Arrow]) -> bool:
    """dot's work grows with the ranks that edges cross, much faster than in proportion."""
    ranks, pairs = [0] * len(order), sorted(sorted((order[arrow.source], order[arrow.target])) for arrow in arrows)
    for upper, lower in pairs:
        ranks[lower] = max(ranks[lower], ranks[upper] + (upper != lower))
    return sum(max(1, ranks[lower] - ranks[upper]) for upper, lower in pairs) > _MOST_CROSSINGS


def _in_rows(layers: list[list[int]], cell: tuple[float, float]) -> dict[int, str]:
    """A place for each box, layer under layer."""
    across = ceil(1.5 * sqrt(sum(map(len, layers))))
    rows = [layer[start : start + across] for layer in layers for start in range(0, len(layer), across)]
    return {
        number: f"{(x - len(row) / 2) * cell[0]:.0f},{-y * (cell[1] + 40):.0f}"
        for y, row in enumerate(rows)
        for x, number in enumerate(row)
    }
