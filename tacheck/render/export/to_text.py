"""Writes the elements of the XML format as an .xta."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from textwrap import dedent, indent

from lxml import etree

from tacheck.language.syntax.xml import labels_of, places_of
from tacheck.render.export.elements import EDGE_LABELS, Element, name_of, text_of
from tacheck.render.export.tokens import commented, comments, on_one_line, prose, tokens

_COLUMNS = 120
_STEP = "    "
_TOP = ("declaration", "template", "instantiation", "system")


def xta_text(root: Element) -> str:
    blocks = [_remarks(root)]
    for tag in _TOP:
        for element in root.iterfind(tag):
            body = "\n".join(_template(element)) if tag == "template" else _code(text_of(element))
            blocks.append([*_remarks(element), *filter(None, [body])])
    blocks.append(_last_remarks(root))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _code(text: str) -> str:
    return "\n".join(line.rstrip() for line in dedent(text).split("\n")).strip("\n")


def _remarks(element: Element) -> list[str]:
    """XML's own comments, just before the element."""
    before = takewhile(lambda other: other.tag is etree.Comment, element.itersiblings(preceding=True))  # type: ignore[comparison-overlap]
    return [line for comment in reversed(list(before)) for line in commented(text_of(comment).strip())]


def _last_remarks(element: Element) -> list[str]:
    """The XML comments inside an element that no later child will print above itself."""
    lines = []
    for comment in element.iterchildren(etree.Comment):
        following = next(comment.itersiblings("*"), None)
        written = ("location", "branchpoint", "transition") if element.tag == "template" else _TOP
        if following is None or following.tag not in written:
            lines += commented(text_of(comment).strip())
    return lines


def _notes(element: Element) -> list[str]:
    """All comments on a location or an edge. They go above it, where none can hide a semicolon."""
    lines = [*_remarks(element), *_last_remarks(element)]
    lines += [line for label in element.iterfind("label[@kind='comments']") for line in commented(text_of(label))]
    for label in element.iterfind("label"):
        if label.get("kind") in (*EDGE_LABELS.values(), "invariant", "exponentialrate"):
            lines += commented(prose(comments(text_of(label))))
    return lines


def _template(template: Element) -> Iterator[str]:
    parameters, declarations = (text_of(template.find(tag)) for tag in ("parameter", "declaration"))
    yield from commented(prose(comments(parameters)))
    yield f"process {name_of(template)}({on_one_line(parameters)}) {{"
    names = {place.get("id"): name_of(place) for place in places_of(template)}
    if not names and tokens(declarations):  # .xta has no template with declarations but no locations
        declarations = "\n".join(commented(declarations))
    body = [*_last_remarks(template), *filter(None, [_code(declarations)])]
    if names:
        body += [""] * bool(body)
        body += _listed("state", [(_notes(place), _location(place)) for place in template.iterfind("location")])
        body += _listed("branchpoint", [(_notes(own), name_of(own)) for own in template.iterfind("branchpoint")])
        for keyword, tag in (("commit", "committed"), ("urgent", "urgent")):
            body += _listed(keyword, [([], name_of(place)) for place in template.iterfind(f"location[{tag}]")])
        body += [f"init {names[start.get('ref')]};" for start in template.findall("init")[:1]]
        body += _listed("trans", [(_notes(edge), _edge(edge, names)) for edge in template.iterfind("transition")])
    yield from (indent(line, _STEP) for line in body)
    yield "}"


def _listed(keyword: str, items: Sequence[tuple[list[str], str]]) -> Iterator[str]:
    """Bare names share a line. Anything else has its own, so that a change is one line of a diff."""
    if not items:
        return
    line = f"{keyword} {', '.join(text for _, text in items)};"
    if "{" not in line and len(_STEP + line) <= _COLUMNS and not any(notes for notes, _ in items):
        yield line
        return
    yield keyword
    for number, (notes, text) in enumerate(items, 1):
        yield indent("\n".join([*notes, text + ",;"[number == len(items)]]), _STEP)


def _location(location: Element) -> str:
    own = labels_of(location)
    invariant, rate = (on_one_line(text_of(own.get(kind))) for kind in ("invariant", "exponentialrate"))
    inside = f"{invariant}; {rate}" if rate else invariant
    return name_of(location) + f" {{ {inside} }}" * bool(inside)


def _edge(edge: Element, names: dict[str | None, str]) -> str:
    source, target = (names[edge.findall(tag)[0].get("ref")] for tag in ("source", "target"))
    head, own = (
        f"{source} {'->' if edge.get('controllable', 'true') == 'true' else '-u->'} {target} {{",
        labels_of(edge),
    )
    parts = [f"{keyword} {on_one_line(text_of(own[kind]))};" for keyword, kind in EDGE_LABELS.items() if kind in own]
    line = " ".join([head, *parts, "}"])
    return line if len(line) < _COLUMNS - 2 * len(_STEP) else "\n".join([head, *(_STEP + part for part in parts), "}"])
