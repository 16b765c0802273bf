"""Lays out a template from the editor's coordinates. The fonts differ, so a label moves aside where it must."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import NamedTuple

from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.nodes import Point
from tacheck.render.dot import Row
from tacheck.render.lettering import width
from tacheck.render.notation import Labels, edge_labels, edge_rows, location_labels

RADIUS = 12
_FARTHEST = 20_000
_NUDGE = 5
_LOOP_HEIGHT, _LOOP_GAP = 14, 7  # of the far end of a loop in a fan, and between two of them
_NEAR = 8  # within so many nudges a label also looks for a place that no edge crosses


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


class Label(NamedTuple):
    """`owner` is `l2` for location 2, or `e3` for edge 3."""

    box: Box
    rows: list[Row]
    owner: str
    is_crossed: bool


class Figure(NamedTuple):
    """`routes` go from the centre of one location to that of another, one for each edge."""

    centres: dict[str, Point]
    routes: list[list[Point]]
    labels: list[Label]

    @property
    def extent(self) -> Box:
        boxes = [Box.around(point, RADIUS + 4) for point in self.centres.values()]
        boxes += [Box.around(point, 4) for route in self.routes for point in route]
        boxes += [label.box for label in self.labels]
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
    fans = _fans(routes)
    fanned = {index for loops in fans.values() for index in loops}
    plain = [route for index, route in enumerate(routes) if index not in fanned]
    placer = _Placer([Box.around(centre, RADIUS + 2) for centre in centres.values()], plain)
    keeps_places = has_coordinates(template)
    for centre, loops in fans.items():
        labels = {index: edge_rows(template.edges[index]) for index in loops}
        for index, route in zip(loops, placer.fan(centre, labels), strict=True):
            routes[index] = route
    for index, location in enumerate(template.locations):
        x, y = centre = centres[location.name.text]
        sketch = location.sketch if location.sketch.points == (centre,) else n.Sketch()
        placer.place(location_labels(location), sketch, (x + RADIUS, y + RADIUS), f"l{index}")
    for index, (edge, route) in enumerate(zip(template.edges, routes, strict=True)):
        if index not in fanned:
            sketch = edge.sketch if keeps_places else n.Sketch()
            placer.place(edge_labels(edge), sketch, _beside(route, edge_rows(edge)), f"e{index}")
    return Figure(centres, routes, placer.labels)


def _beside(route: list[Point], rows: list[Row]) -> Point:
    """The corner of a label at the middle of a route, on the outside of its bend."""
    (x1, y1), (x2, y2) = route[(len(route) - 1) // 2], route[len(route) // 2]
    x, y, size = (x1 + x2) / 2, (y1 + y2) / 2, Box.of(rows or [Row("")], (0, 0))
    is_left, is_above = x < (route[0][0] + route[-1][0]) / 2 - 1, y < (route[0][1] + route[-1][1]) / 2 - 1
    return x - size.right - 4 if is_left else x + 4, y - size.bottom - 4 if is_above else y + 2


def _fans(routes: list[list[Point]]) -> dict[Point, list[int]]:
    """For each location, the loops that need a route made: those with no nails, or with the same as another's."""
    ways = Counter(frozenset(route) for route in routes if route[0] == route[-1])
    fans: dict[Point, list[int]] = {}
    for index, route in enumerate(routes):
        if route[0] == route[-1] and (len(route) == 2 or ways[frozenset(route)] > 1):
            fans.setdefault(route[0], []).append(index)
    return fans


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
    """A loop with one nail, and edges that would lie on each other, are given more."""
    straight: Counter[frozenset[Point]] = Counter()
    keeps_nails = has_coordinates(template)
    for edge in template.edges:
        start, end = centres[edge.source.text], centres[edge.target.text]
        nails = [p for p in edge.sketch.points if keeps_nails and min(math.dist(p, start), math.dist(p, end)) > RADIUS]
        nails = [nail for before, nail in pairwise([start, *nails]) if nail != before]
        if start == end and len(nails) == 1:
            angle, reach = math.atan2(nails[0][1] - start[1], nails[0][0] - start[0]), 55
            nails = [
                (start[0] + reach * math.cos(a), start[1] + reach * math.sin(a)) for a in (angle - 0.35, angle + 0.35)
            ]
        elif start != end and not nails:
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
        self.labels: list[Label] = []

    def place(self, labels: Labels, sketch: n.Sketch, default: Point, owner: str) -> None:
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
            self._add(self._free(Box.of(rows, corner)), rows, owner)

    def _add(self, box: Box, rows: list[Row], owner: str) -> None:
        self.taken.append(box)
        self.labels.append(Label(box, rows, owner, any(box.is_crossed(*segment) for segment in self.segments)))

    def fan(self, centre: Point, labels: dict[int, list[Row]]) -> list[list[Point]]:
        """Puts the labels of these loops in a column beside the location. Gives each loop's route to its own."""
        sizes = [Box.of(rows or [Row("")], (0, 0)) for rows in labels.values()]
        heights = [max(size.bottom, _LOOP_HEIGHT) + _LOOP_GAP for size in sizes]
        wide, high, (x, y) = max(size.right for size in sizes) + 4, sum(heights), centre
        reach = 48 + min(high / 4, 120)
        places = [
            (side, Box(left, top, left + wide, top + high))
            for far in (reach, reach + 50, reach + 140)
            for top in (y - high / 2, y - high - RADIUS, y + RADIUS, y - high - 4 * RADIUS, y + 4 * RADIUS)
            for side, left in ((1, x + far), (-1, x - far - wide))
        ]

        def trouble(place: tuple[int, Box]) -> int:
            side, box = place
            tips = [(box.left if side > 0 else box.right, box.top + high * part / 4) for part in range(5)]
            others = [other for other in self.taken if not other.overlaps(Box.around(centre, 1))]
            hidden = sum(other.is_crossed(centre, tip) for other in others for tip in tips)
            return hidden + sum(box.is_crossed(*segment) for segment in self.segments)

        free = [place for place in places if not any(map(place[1].overlaps, self.taken))]
        column = min(free, key=trouble)[1] if free else self._free(places[0][1])
        on_right, top, routes = column.centre[0] > x, column.top, []
        tip = column.left if on_right else column.right
        for (index, rows), size, height in zip(labels.items(), sizes, heights, strict=True):
            middle, top = top + height / 2, top + height
            routes.append([centre, (tip, middle - _LOOP_HEIGHT / 2), (tip, middle + _LOOP_HEIGHT / 2), centre])
            if rows:
                left = tip + 4 if on_right else tip - 4 - size.right
                self._add(size.moved(left, middle - size.bottom / 2), rows, f"e{index}")
        self.segments += [segment for route in routes for segment in pairwise(route)]
        return routes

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
