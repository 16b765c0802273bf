"""The automata for a page: Graphviz's drawing of each template, with classes for colours and each part named.

A part is `l2` for the template's location 2 as it was written, or `e3` for its edge 3.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from markupsafe import Markup

from tacheck.language.syntax import nodes as n
from tacheck.model.network import Edge, Template
from tacheck.render.automata import template_dot
from tacheck.render.dot import rendered_each
from tacheck.render.lettering import BLUE, GREEN, PURPLE, RED, width
from tacheck.render.notation import SELECT, SYNC, edge_rows

_SVG = "{http://www.w3.org/2000/svg}"
_TEXTS = {GREEN: "guard", BLUE: "update", PURPLE: "invariant", SELECT: "select", SYNC: "sync", RED: "chance"}
_KEPT = {"d", "points", "x", "y", "cx", "cy", "rx", "ry", "width", "height", "text-anchor", "font-size", "font-weight"}
_LAYERS = ["edge", "label", "rule", "location"]
_ENLARGED, _SIZE = 1.15, 11


def drawings(templates: Sequence[n.Template]) -> list[bytes]:
    """Raises NoGraphviz."""
    return rendered_each([template_dot(template) for template in templates])


def figure(drawing: bytes, template: n.Template, marks: Mapping[str, tuple[str, str]] = {}) -> Markup:
    """`marks` give parts a class and a tooltip. Only shapes and text are copied from the drawing."""
    root = ElementTree.fromstring(drawing)
    wide, high = (f"{float(side) * _ENLARGED:.0f}" for side in root.attrib["viewBox"].split()[2:])
    size = {"viewBox": root.attrib["viewBox"], "width": wide, "height": high}
    svg = Element("svg", {**size, "class": "automaton", "role": "img", "aria-label": template.name.text})
    whole = ElementTree.SubElement(svg, "g", transform=root.findall(f"{_SVG}g")[0].attrib["transform"])
    for group in root.iter(f"{_SVG}g"):
        if found := re.fullmatch(r"t0((?:_[le]\d+)+)(_\d+)?", group.get("id", "")):
            for parts, kind, shapes in _pieces(group, found[1].split("_")[1:], bool(found[2]), template):
                piece = ElementTree.SubElement(whole, "g", {"class": kind, "data-parts": " ".join(parts)})
                own = {marks.get(part) for part in parts}
                if len(own) == 1 and (mark := own.pop()):
                    piece.set("class", f"{kind} {mark[0]}")
                    ElementTree.SubElement(piece, "title").text = mark[1]
                piece.extend(map(_bare, shapes))
    # Labels cover the edges that cross them, and locations cover both.
    whole[:] = sorted(whole, key=lambda piece: _LAYERS.index(piece.attrib["class"].split()[0]))
    return Markup(ElementTree.tostring(svg, encoding="unicode"))


def _pieces(
    group: Element, parts: list[str], is_label: bool, template: n.Template
) -> Iterator[tuple[list[str], str, list[Element]]]:
    shapes = [shape for shape in group if shape.tag != f"{_SVG}title"]
    texts = group.findall(f"{_SVG}text")
    if is_label:
        yield from [(parts, "label", _backed(texts))] * bool(texts)
        return
    if parts[0].startswith("l"):
        yield parts, "location", shapes
        return
    # An edge is a line and an arrowhead. Any more shapes are the rules between the labels of loops.
    line, head, *rules = (shape for shape in shapes if shape not in texts)
    yield parts, "edge", [line, head]
    yield from [([], "rule", rules)] * bool(rules)
    for part in parts:
        count = len(edge_rows(template.edges[int(part[1:])], shared=len(parts) > 1))
        own, texts = texts[:count], texts[count:]
        yield from [([part], "label", _backed(own))] * bool(own)


def _backed(texts: list[Element]) -> list[Element]:
    """With a box behind them, which the style colours to mark them."""
    if not texts:
        return []
    left, top = (min(float(text.attrib[axis]) for text in texts) for axis in "xy")
    wide = max(width(text.text or "", _SIZE, bold=text.get("font-weight") == "bold") for text in texts)
    box = {"x": left - 2, "y": top - _SIZE, "width": wide + 3, "height": float(texts[-1].attrib["y"]) - top + _SIZE + 4}
    return [Element("rect", {"rx": "3", **{name: f"{value:.1f}" for name, value in box.items()}}), *texts]


def _bare(shape: Element) -> Element:
    copy = Element(shape.tag.removeprefix(_SVG), {name: value for name, value in shape.items() if name in _KEPT})
    copy.text = shape.text
    if copy.tag == "text" and (kind := _TEXTS.get(shape.get("fill", ""))):
        copy.set("class", kind)
    elif copy.tag == "ellipse" and shape.get("fill") == "none":
        copy.set("class", "ring")
    return copy


def written_edges(template: Template, syntax: n.Template) -> list[list[int]]:
    """For each edge of the network, those that the user wrote: several, where it passes a branchpoint."""
    indices = {edge.span: index for index, edge in enumerate(syntax.edges)}
    branchpoints = {location.name.text for location in syntax.locations if location.branchpoint}

    def ways(way: list[int], target: str) -> Iterator[list[int]]:
        at = syntax.edges[way[-1]].target.text
        if at == target:
            yield way
        elif at in branchpoints:
            for index, branch in enumerate(syntax.edges):
                if branch.source.text == at and index not in way:
                    yield from ways([*way, index], target)

    def misfit(way: list[int], edge: Edge) -> int:
        written = {update.span.source for index in way for update in syntax.edges[index].updates}
        channels = {sync.span.source for index in way if (sync := syntax.edges[index].synchronisation)}
        used = {part.span.source for part in (*edge.updates, edge.channel) if part}
        return len((written | channels) ^ used)

    return [
        min(ways(first, template.locations[edge.target].name), key=lambda way: misfit(way, edge), default=first)
        for edge in template.edges
        for first in [[indices[edge.span]]]
    ]
