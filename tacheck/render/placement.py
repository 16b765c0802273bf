"""Lays out a template from the editor's coordinates. The fonts differ, so a label moves aside where it must."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

from tacheck.render.dot import Row
from tacheck.render.lettering import width
from tacheck.render.notation import Labels, edge_labels, location_labels
from tacheck.syntax import nodes as n
from tacheck.syntax.nodes import Point

RADIUS = 12
_FARTHEST = 20_000
_NUDGE = 5
_NEAR = 6  # within so many nudges a label also looks for a place that no edge crosses


class Box(NamedTuple):
    """y grows downwards, as in the editor."""

    left: float
    top: float
    right: float
    bottom: float

    @staticmethod
    def around(point: Point, reach: float) -> Box:
        return Box(point[0] - reach, point[1] - reach, point[0] + reach, point[1] + reach)

    @staticmethod
    def of(rows: Sequence[Row], corner: Point) -> Box:
        wide = max(width(row.text, row.size, bold=row.bold) for row in rows) + 2
        return Box(*corner, corner[0] + wide, corner[1] + sum(row.size + 2 for row in rows))

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def moved(self, x: float, y: float) -> Box:
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def overlaps(self, other: Box) -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def is_crossed(self, a: Point, b: Point) -> bool:
        if not self.overlaps(Box(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1]))):
            return False
        corners = ((x, y) for x in (self.left, self.right) for y in (self.top, self.bottom))
        return len({(b[0] - a[0]) * (y - a[1]) > (b[1] - a[1]) * (x - a[0]) for x, y in corners}) == 2


class Figure(NamedTuple):
    """`routes` go from the centre of one location to that of another, one for each edge."""

    centres: dict[str, Point]
    routes: list[list[Point]]
    labels: list[tuple[Box, list[Row]]]

    @property
    def extent(self) -> Box:
        boxes = [Box.around(point, RADIUS + 4) for point in self.centres.values()]
        boxes += [Box.around(point, 4) for route in self.routes for point in route]
        boxes += [box for box, _ in self.labels]
        lefts, tops, rights, bottoms = zip(*boxes or [Box(0, 0, 0, 0)], strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))


def has_coordinates(template: n.Template) -> bool:
    """Generated files often put every location at one point, which is no layout."""
    points = [location.sketch.points[0] for location in template.locations if location.sketch.points]
    nails = [point for edge in template.edges for point in edge.sketch.points]
    is_sane = all(abs(value) <= _FARTHEST for point in (*points, *nails) for value in point)
    return is_sane and 2 * len(set(points)) > len(points)


def figure(template: n.Template) -> Figure:
    centres = _centres(template)
    routes = list(_routes(template, centres))
    placer = _Placer([Box.around(centre, RADIUS + 2) for centre in centres.values()], routes)
    keeps_places = has_coordinates(template)
    for location in template.locations:
        x, y = centre = centres[location.name.text]
        sketch = location.sketch if location.sketch.points == (centre,) else n.Sketch()
        placer.place(location_labels(location), sketch, (x + RADIUS, y + RADIUS))
    for edge, route in zip(template.edges, routes, strict=True):
        (x1, y1), (x2, y2) = route[len(route) // 2 - 1 : len(route) // 2 + 1]
        placer.place(
            edge_labels(edge), edge.sketch if keeps_places else n.Sketch(), ((x1 + x2) / 2 + 4, (y1 + y2) / 2 + 2)
        )
    return Figure(centres, routes, placer.labels)


def _centres(template: n.Template) -> dict[str, Point]:
    """Locations without a place of their own go on a circle below the others."""
    centres: dict[str, Point] = {}
    for location in template.locations if has_coordinates(template) else ():
        for point in location.sketch.points:
            if all(math.dist(point, other) > RADIUS for other in centres.values()):
                centres[location.name.text] = point
    rest = [location.name.text for location in template.locations if location.name.text not in centres]
    radius = 45 * len(rest)
    left = min((x for x, _ in centres.values()), default=0) + radius
    top = max((y for _, y in centres.values()), default=0) + radius + 80
    for index, name in enumerate(rest):
        angle = math.tau * index / len(rest)
        centres[name] = left - radius * math.cos(angle), top - radius * math.sin(angle)
    return centres


def _routes(template: n.Template, centres: dict[str, Point]) -> Iterator[list[Point]]:
    """Loops without nails, and edges that would lie on each other, are given some."""
    straight: Counter[frozenset[Point]] = Counter()
    keeps_nails = has_coordinates(template)
    for edge in template.edges:
        start, end = centres[edge.source.text], centres[edge.target.text]
        nails = [p for p in edge.sketch.points if keeps_nails and min(math.dist(p, start), math.dist(p, end)) > RADIUS]
        nails = [nail for before, nail in pairwise([start, *nails]) if nail != before]
        if start == end and len(nails) < 2:
            earlier = straight[frozenset([start])]
            angle, reach = 2.4 * earlier - math.pi / 2, 55 + 8 * earlier
            angle = math.atan2(nails[0][1] - start[1], nails[0][0] - start[0]) if nails else angle
            nails = [
                (start[0] + reach * math.cos(a), start[1] + reach * math.sin(a)) for a in (angle - 0.35, angle + 0.35)
            ]
            straight[frozenset([start])] += 1
        elif not nails:
            if earlier := straight[frozenset([start, end])]:
                (x1, y1), (x2, y2) = sorted([start, end])
                bend = 36 * ((earlier + 1) // 2) * (-1) ** earlier / math.dist(start, end)
                nails = [((x1 + x2) / 2 - bend * (y2 - y1), (y1 + y2) / 2 + bend * (x2 - x1))]
            straight[frozenset([start, end])] += 1
        yield [start, *nails, end]


class _Placer:
    def __init__(self, taken: list[Box], routes: list[list[Point]]):
        self.taken = taken
        self.segments = [segment for route in routes for segment in pairwise(route)]
        self.labels: list[tuple[Box, list[Row]]] = []

    def place(self, labels: Labels, sketch: n.Sketch, default: Point) -> None:
        """Labels that were stacked in the editor, or have no place, move as one."""
        stacks: list[tuple[Point, list[Row]]] = []
        for kind, rows in sorted(labels.items(), key=lambda item: sketch.labels.get(item[0], default)[1]):
            x, y = sketch.labels.get(kind, default)
            corner = (x, y + 2) if max(abs(x), abs(y)) <= _FARTHEST else default
            reach = Box.of(rows, corner).moved(0, -12)
            if stacks and Box.of(stacks[-1][1], stacks[-1][0]).overlaps(reach._replace(bottom=reach.bottom + 12)):
                stacks[-1][1].extend(rows)
            else:
                stacks.append((corner, list(rows)))
        for corner, rows in stacks:
            box = self._free(Box.of(rows, corner))
            self.taken.append(box)
            self.labels.append((box, rows))

    def _free(self, wanted: Box) -> Box:
        reach = _NEAR * _NUDGE
        around = Box(wanted.left - reach, wanted.top - reach, wanted.right + reach, wanted.bottom + reach)
        taken = [box for box in self.taken if box.overlaps(around)]
        segments = [segment for segment in self.segments if around.is_crossed(*segment)]
        near = [box for x, y in _NEARBY if not any(map((box := wanted.moved(x, y)).overlaps, taken))]
        if near:
            return min(near, key=lambda box: sum(box.is_crossed(*segment) for segment in segments))
        farther = (
            wanted.moved(
                2 * _NUDGE * ring * math.cos(turn * math.tau / 16), 2 * _NUDGE * ring * math.sin(turn * math.tau / 16)
            )
            for ring in count(_NEAR // 2)
            for turn in range(16)
        )
        return next(box for box in farther if not any(map(box.overlaps, self.taken)))


_NEARBY = sorted(
    ((_NUDGE * x, _NUDGE * y) for x in range(-_NEAR, _NEAR + 1) for y in range(-_NEAR + 2, _NEAR - 1)),
    key=lambda offset: math.hypot(*offset),
)
