"""Gives a template the coordinates that UPPAAL's editor needs: for locations, labels and nails.

Graphviz lays out one box for each location. The box has the name and the invariant to the left of the circle, and the
loops with their labels to its right, so that nothing else comes there.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from tacheck.language.syntax.nodes import Point
from tacheck.language.syntax.xml import labels_of, places_of
from tacheck.render.dot import rendered
from tacheck.render.export.elements import EDGE_LABELS, Element, add, set_text, text_of
from tacheck.render.export.tokens import between, comments, on_one_line, tokens
from tacheck.render.lettering import width
from tacheck.render.placement import Box

_RADIUS, _LINE, _FONT, _GAP = 12, 17, 13, 6  # pixels, as the editor draws them
_LOOP = 54  # how far a loop reaches
_COLUMNS = 36
_STRAIGHT = 8  # a bend of less than this gets no nail
_MANY = 150  # locations and edges, past which Graphviz is to be quick rather than thorough
_TOO_MANY = 1_500  # past which it takes minutes even so


class _Stack(NamedTuple):
    """Labels, one below the other."""

    labels: list[Element]

    @property
    def width(self) -> float:
        return max((width(line, _FONT) for label in self.labels for line in text_of(label).split("\n")), default=0)

    @property
    def height(self) -> int:
        return _LINE * sum(text_of(label).count("\n") + 1 for label in self.labels)

    def put(self, left: float, middle: float) -> None:
        top = middle - self.height / 2
        for label in self.labels:
            _put(label, (left, top))
            top += _Stack([label]).height

    def areas(self) -> Iterator[Box]:
        """The boxes that the labels cover, after `put` has placed them."""
        for label in self.labels:
            left, top, own = float(label.get("x", 0)), float(label.get("y", 0)), _Stack([label])
            yield Box(left, top, left + own.width, top + own.height)


def _put(element: Element, point: Point) -> None:
    element.set("x", str(round(point[0])))
    element.set("y", str(round(point[1])))


def _stack(element: Element) -> _Stack:
    own = labels_of(element)
    shown = [own[kind] for kind in ("invariant", "exponentialrate", *EDGE_LABELS.values()) if kind in own]
    for label in shown:
        if not comments(text_of(label)):
            set_text(label, _wrapped(on_one_line(text_of(label))))
    return _Stack([*element.findall("name")[:1], *shown])


def _wrapped(text: str) -> str:
    """Breaks a long label after its commas and conjunctions."""
    words, lines, start = tokens(text), list[str](), 0
    for at, word in enumerate(words):
        if (word.text in (",", "&&", "||", "and", "or") and not word.depth) or at + 1 == len(words):
            part, start = between(text, words[start : at + 1]), at + 1
            if lines and len(lines[-1]) + len(part) < _COLUMNS:
                lines[-1] += f" {part}"
            else:
                lines.append(part)
    return "\n".join(lines)


def _nail(edge: Element, nails: Sequence[Point]) -> None:
    for old in edge.findall("nail"):
        edge.remove(old)
    for point in nails:
        _put(add(edge, "nail"), point)


class _Box:
    def __init__(self, place: Element):
        self.place, self.own = place, _stack(place)
        self.loops: list[tuple[Element, _Stack]] = []
        self.centre: Point = (0, 0)

    @property
    def _rows(self) -> list[int]:
        return [max(stack.height, _LINE) + 2 * _GAP for _, stack in self.loops]

    @property
    def _reach(self) -> float:
        return max(_LOOP, sum(self._rows) / 2)

    @property
    def size(self) -> tuple[int, int, int]:
        """The widths to the left and to the right of the circle, and the height."""
        right = max((self._reach + stack.width for _, stack in self.loops), default=0)
        return round(self.own.width + _GAP), round(right), max(2 * _RADIUS, self.own.height, sum(self._rows))

    def areas(self) -> Iterator[Box]:
        yield from self.own.areas()
        for _, stack in self.loops:
            yield from (area._replace(left=area.left - self._reach / 2) for area in stack.areas())

    def put(self, middle: Point) -> None:
        left, right, _ = self.size
        x, y = self.centre = middle[0] + (left - right) / 2, middle[1]
        _put(self.place, self.centre)
        self.own.put(x - _RADIUS - left, y)
        top = y - sum(self._rows) / 2
        for (edge, stack), row in zip(self.loops, self._rows, strict=True):
            at, top = top + row / 2, top + row
            _nail(edge, [(x + self._reach, at - 9), (x + self._reach, at + 9)])
            stack.put(x + self._reach + _GAP, at)


def lay_out(template: Element) -> None:
    start = template.findall("init")[0].get("ref")
    boxes = {
        place.get("id"): _Box(place) for place in sorted(places_of(template), key=lambda own: own.get("id") != start)
    }
    edges = []
    for edge in template.iterfind("transition"):
        source, target = (boxes[edge.findall(tag)[0].get("ref")] for tag in ("source", "target"))
        if source is target:
            source.loops.append((edge, _stack(edge)))
        else:
            edges.append(_Edge(edge, source, target, _stack(edge)))
    (_on_a_grid if len(boxes) + len(edges) > _TOO_MANY else _by_graphviz)(list(boxes.values()), edges)
    for owner in template.iterfind("*[label]"):  # comments get no room of their own, but some readers need a position
        end = owner.find("source")
        x, y = boxes[owner.get("id") if end is None else end.get("ref")].centre
        for label in owner.iterfind("label"):
            if label.get("x") is None:
                _put(label, (x - _RADIUS, y + _RADIUS + _GAP))


class _Edge(NamedTuple):
    element: Element
    source: _Box
    target: _Box
    stack: _Stack


def _on_a_grid(boxes: Sequence[_Box], edges: Sequence[_Edge]) -> None:
    across = math.ceil(math.sqrt(len(boxes)))
    wide, high = max(sum(box.size[:2]) for box in boxes) + 200, max(box.size[2] for box in boxes) + 120
    for index, box in enumerate(boxes):
        box.put((wide * (index % across), high * (index // across)))
    for edge in edges:
        (x1, y1), (x2, y2) = edge.source.centre, edge.target.centre
        _nail(edge.element, [])
        edge.stack.put((2 * x1 + x2) / 3 + _GAP, (2 * y1 + y2) / 3 + _LINE)


def _cell(wide: float, high: float, port: str = "") -> str:
    return f'<td width="{round(wide) + 1}" height="{round(high) + 1}" {port}></td>'


def _table(*cells: str) -> str:
    return f'<<table border="0" cellspacing="0" cellpadding="0"><tr>{"".join(cells)}</tr></table>>'


def _dot(boxes: Sequence[_Box], edges: Sequence[_Edge]) -> Iterator[str]:
    """Only sizes go into it, and none of the user's text."""
    numbers = {box: number for number, box in enumerate(boxes)}
    yield "digraph { nodesep=0.4; ranksep=0.7; node [shape=plain]; edge [dir=none];"
    if len(boxes) + len(edges) > _MANY:
        yield "nslimit=2; nslimit1=2; mclimit=0.2;"
    for box, number in numbers.items():
        left, right, high = box.size
        cells = _cell(left, high), _cell(2 * _RADIUS, high, 'port="c"'), _cell(right, high)
        yield f"{number} [label={_table(*cells)}];"
    for number, (_, source, target, stack) in enumerate(edges):
        label = _table(_cell(stack.width + 2 * _GAP, stack.height + _GAP))
        yield f"{numbers[source]}:c -> {numbers[target]}:c [id={number}, label={label}];"
    yield "}"


def _by_graphviz(boxes: Sequence[_Box], edges: Sequence[_Edge]) -> None:
    drawn: dict[str, Any] = json.loads(rendered("\n".join(_dot(boxes, edges)), "json0"))
    top = float(drawn["bb"].split(",")[3])

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return x, top - y

    for node in drawn["objects"]:
        boxes[int(node["name"])].put(point(node["pos"]))
    curves = []
    for found in drawn.get("edges", ()):
        edge = edges[int(found["id"])]
        x, y = point(found["lp"]) if "lp" in found else edge.source.centre
        edge.stack.put(x - edge.stack.width / 2, y)
        curve = _sampled([point(text) for text in found.get("pos", "").replace(";", " ").split()])
        curves.append((edge, curve, (x - edge.stack.width / 2 - _GAP, y)))
    texts = [area for box in boxes for area in box.areas()] + [area for edge in edges for area in edge.stack.areas()]
    for edge, curve, beside_label in curves:
        others = (box for box in boxes if box not in (edge.source, edge.target))
        obstacles = texts + [Box.around(box.centre, _RADIUS + _GAP) for box in others]
        start, end = edge.source.centre, edge.target.centre
        # The edge passes its label, which also keeps it apart from others between the same locations.
        at = min(range(len(curve)), key=partial(_distance, curve, beside_label), default=0)
        there, on = [start, *curve[:at], beside_label], [beside_label, *curve[at + 1 :], end]
        nails = [*_bends(there, obstacles), beside_label, *_bends(on, obstacles)]
        _nail(edge.element, nails if max(_offsets([start, *nails, end])) > _STRAIGHT else [])


def _distance(points: Sequence[Point], to: Point, index: int) -> float:
    return math.dist(points[index], to)


def _sampled(controls: Sequence[Point]) -> list[Point]:
    """Points on a chain of cubic Bézier curves."""
    points = []
    for start in range(0, len(controls) - 3, 3):
        for t in (0.25, 0.5, 0.75, 1):
            weights = ((1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3)
            x, y = (sum(w * p[axis] for w, p in zip(weights, controls[start:], strict=False)) for axis in (0, 1))
            points.append((x, y))
    return points


def _offsets(line: Sequence[Point]) -> list[float]:
    """How far each point is from the straight way between the ends."""
    (x1, y1), (x2, y2) = line[0], line[-1]
    length = math.dist(line[0], line[-1]) or 1
    return [abs((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) / length for x, y in line]


def _bends(line: Sequence[Point], obstacles: Sequence[Box]) -> list[Point]:
    """The few inner points of a route that are needed to get round the obstacles."""
    offsets = _offsets(line)
    if max(offsets) < _GAP or not any(box.is_crossed(line[0], line[-1]) for box in obstacles):
        return []
    at = offsets.index(max(offsets))
    return [*_bends(line[: at + 1], obstacles), line[at], *_bends(line[at:], obstacles)]
