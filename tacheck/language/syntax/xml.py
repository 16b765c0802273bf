"""Reads UPPAAL's XML. The labels go through the .xta grammar, and keep their place in the XML file."""

from __future__ import annotations

import html
import math
import re
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

from lxml import etree

from tacheck.base.errors import Error, Errors, InvalidError, Position, Remark, Source, Span, UnsupportedError
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.derivation import Dialect
from tacheck.language.syntax.files import text_source
from tacheck.language.syntax.parser import Mended, Parser
from tacheck.language.syntax.queries import is_blank
from tacheck.language.syntax.xta import faultless, in_either_syntax, without_queries

Element = etree._Element
_PIECE = re.compile(r"(<!\[CDATA\[|\]\]>|<!--.*?-->)|&#?\w+;|.", re.DOTALL)


def read_xml(data: bytes, name: str) -> n.Document:
    """No DTD is fetched and no entity expanded."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        line, column = error.position
        span = _File(data, name, "utf-8").point(line, column)
        cause = re.sub(r",? line \d+, column \d+$", "", error.msg).strip()
        hint = "inside a label, write < as &lt; and & as &amp;" if re.search("StartTag|EntityRef", cause) else None
        raise Errors([InvalidError(f"this is not well-formed XML: {cause}", span, hint=hint)]) from None
    file = _File(data, name, root.getroottree().docinfo.encoding or "utf-8")
    if root.tag not in ("nta", "project"):
        raise Errors([InvalidError(f"not an UPPAAL model: the root is <{root.tag}>, not <nta>", file.tag(root))])
    for entity in root.iter(etree.Entity):
        span = file.tag(next(entity.iterancestors()))
        raise Errors([UnsupportedError(f"XML entities such as {entity.text} are not expanded", span)])
    return faultless(in_either_syntax(lambda dialect: _Reader(file, dialect).document(root))).but(original=data)


class _File:
    """Maps parsed text back to the file. The work is only done for text that gets a message."""

    def __init__(self, data: bytes, name: str, encoding: str):
        self.data, self.name, self.encoding = data, name, encoding

    @cached_property
    def text(self) -> str:
        try:
            return text_source(self.data.decode(self.encoding, "replace"), self.name).text
        except LookupError:  # libxml2 knows a few encodings that Python does not
            return self.data.decode("ascii", "replace")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text)), len(self.text) + 1]

    def line(self, number: int) -> tuple[int, str]:
        number = min(max(number, 1), len(self.line_starts) - 1)
        start = self.line_starts[number - 1]
        return start, self.text[start : self.line_starts[number] - 1]

    def point(self, line: int, column: int | None = None) -> Span:
        def locate(_: int) -> Position:
            text = self.line(line)[1]
            return Position(line, column or len(text) - len(text.lstrip()) + 1, text)

        return Span(Source(self.name, "", locate), 0, 0)

    def tag(self, element: Element) -> Span:
        return self.point(_line(element))

    def content(self, element: Element) -> Source:
        text = text_source(element.text or "", self.name).text
        return Source(self.name, text, partial(self._locate, _line(element), text))

    def _locate(self, line: int, content: str, offset: int) -> Position:
        """Escapes make the file's text longer than the parsed text, so find the raw text that spells it."""
        start, text = self.line(line)
        for tag_end in re.finditer(">", text):
            if (found := self._follow(start + tag_end.end(), content, offset)) is not None:
                return Position.within(self.text, found)
        line += content.count("\n", 0, offset)
        return Position(line, 1, self.line(line)[1])

    def _follow(self, start: int, content: str, offset: int) -> int | None:
        done, found = 0, None
        for piece in _PIECE.finditer(self.text, start):
            if piece[1]:
                continue
            if done <= offset:
                found = piece.start()
            if done >= len(content):
                return found
            spelled = piece[0] if content.startswith(piece[0], done) else html.unescape(piece[0])
            if content.startswith(spelled, done):
                done += len(spelled)
            elif spelled != "\r":
                break
        return None


def _line(element: Element) -> int:
    return element.sourceline or 1  # type: ignore[return-value]


def _point(element: Element) -> Iterator[n.Point]:
    try:
        x, y = float(element.get("x", "")), float(element.get("y", ""))
    except ValueError:  # coordinates are optional, and only the drawing needs them
        return
    if math.isfinite(x + y):
        yield x, y


def places_of(template: Element) -> list[Element]:
    return [child for child in template if child.tag in ("location", "branchpoint")]


def labels_of(element: Element) -> dict[str, Element]:
    """The labels that are not blank, by kind. Of two of a kind, the last wins."""
    return {
        label.get("kind", "").replace("synchronization", "synchronisation"): label
        for label in element.iterfind("label")
        if not is_blank(label.text or "")
    }


def saved_with(query: Element) -> dict[str, str]:
    """The attributes of its <expect>, or else of its <result>; and under "element", which of them it is."""
    for element in (*query.findall("expect"), *query.findall("result")):
        if element.get("outcome") or element.get("value"):
            return {str(key): str(value) for key, value in element.items()} | {"element": str(element.tag)}
    return {}


class _Reader:
    def __init__(self, file: _File, dialect: Dialect):
        self.file, self.parser = file, Parser(file.data, dialect)
        self.errors: list[Error] = []
        self.warnings: list[Remark] = []
        self.unread: list[Error] = []
        self.queries: list[Span] = []

    def parse(self, element: Element | None, rule: str) -> Any:
        """None for a label that is absent, blank or wrong."""
        if element is None or is_blank(element.text or ""):
            return None
        try:
            source = self.file.content(element)
            if element.tag == "system":
                source, queries = without_queries(source)
                self.queries += queries
            node, errors = self.parser.parse(source, rule)
        except Error as error:
            node, errors = None, [error]
        if rule == "rate":  # a symbolic check never evaluates it
            self.unread += errors
            self.warnings += map(Remark.of, errors)
        else:
            self.errors += errors
        return None if errors else node

    def name(self, element: Element) -> n.Name | None:
        label = element.find("name")
        if label is None or not (text := (label.text or "").strip()):
            return None
        source = self.file.content(label)
        return n.Name(Span(source, len(source.text) - len(source.text.lstrip()), len(source.text)), text)

    def document(self, root: Element) -> Mended:
        declarations: list[n.Global] = []
        system: tuple[tuple[n.Name, int], ...] = ()
        for tag in ("declaration", "template", "instantiation", "system"):
            for element in root.iterfind(tag):
                if tag == "template":
                    declarations.append(self.template(element))
                elif part := self.parse(element, "document"):
                    declarations += part.declarations
                    system = part.system or system
        self.parser.save()
        if self.errors:
            return Mended(None, self.errors)
        # Live sequence charts only observe, so they and their instances are left out.
        charts = {name.text for name in map(self.name, root.iterfind("lsc")) if name}
        for declaration in declarations.copy():
            if isinstance(declaration, n.Instantiation) and declaration.template.text in charts:
                charts.add(declaration.name.text)
                declarations.remove(declaration)
        system = tuple(listed for listed in system if listed[0].text not in charts)
        notes = {
            self.whole(formula): self.note(query)
            for query in root.iterfind("queries/query")
            for formula in query.iterfind("formula")
        }
        queries, options = (*self.queries, *notes), self.options(root, "queries/option")
        warnings, unread = tuple(self.warnings), tuple(self.unread)
        return Mended(n.Document(tuple(declarations), system, queries, warnings, notes, options, unread), [])

    def options(self, parent: Element, path: str) -> dict[str, n.Option]:
        return {e.get("key", ""): n.Option(self.file.tag(e), e.get("value", "")) for e in parent.iterfind(path)}

    def whole(self, element: Element) -> Span:
        source = self.file.content(element)
        return Span(source, 0, len(source.text))

    def note(self, query: Element) -> n.QueryNote:
        comment, saved = query.find("comment"), saved_with(query)
        return n.QueryNote(None if comment is None else self.whole(comment), saved, self.options(query, "option"))

    def template(self, element: Element) -> n.Template:
        name = self.name(element)
        if name is None:
            self.errors.append(InvalidError("this template has no name", self.file.tag(element)))
        parameters = self.parse(element.find("parameter"), "parameters") or ()
        declarations = self.parse(element.find("declaration"), "locals") or ()
        places = places_of(element)
        locations = tuple(map(self.location, places))
        names: dict[str | None, str] = {}
        for place, location in zip(places, locations, strict=True):
            if place.get("id") in names:
                self.errors.append(InvalidError(f"two locations have the id '{place.get('id')}'", self.file.tag(place)))
            names[place.get("id")] = location.name.text
        initial = None if element.find("init") is None else self.reference(element, "init", names)
        edges = tuple(self.edge(child, names) for child in element.iterfind("transition"))
        return n.Template(
            name or n.Name(self.file.tag(element), ""), parameters, declarations, locations, initial, edges
        )

    def reference(self, parent: Element, tag: str, names: dict[str | None, str]) -> n.Name:
        element = parent.find(tag)
        span = self.file.tag(parent if element is None else element)
        if element is None:
            self.errors.append(InvalidError(f"this transition has no <{tag}>", span))
        elif element.get("ref") not in names:
            self.errors.append(InvalidError(f"no location of this template has the id '{element.get('ref')}'", span))
        else:
            return n.Name(span, names[element.get("ref")])
        return n.Name(span, "")

    def sketch(self, points: list[Element], labels: dict[str, Element]) -> n.Sketch:
        placed = {kind: point for kind, label in labels.items() for point in _point(label)}
        return n.Sketch(tuple(point for element in points for point in _point(element)), placed)

    def location(self, element: Element) -> n.Location:
        name, labels = self.name(element), labels_of(element)
        return n.Location(
            name or n.Name(self.file.tag(element), f"_{element.get('id')}"),
            self.parse(labels.get("invariant"), "condition"),
            urgent=element.find("urgent") is not None,
            committed=element.find("committed") is not None,
            branchpoint=element.tag == "branchpoint",
            named=name is not None,
            sketch=self.sketch([element], labels | dict(zip(["name"], element.iterfind("name"), strict=False))),
            rate=self.parse(labels.get("exponentialrate"), "rate") or (),
        )

    def edge(self, element: Element, names: dict[str | None, str]) -> n.Edge:
        labels = labels_of(element)
        return n.Edge(
            self.file.tag(element),
            self.reference(element, "source", names),
            self.reference(element, "target", names),
            self.parse(labels.get("select"), "binders") or (),
            self.parse(labels.get("guard"), "condition"),
            self.parse(labels.get("synchronisation"), "synchronisation"),
            self.parse(labels.get("assignment"), "expressions") or (),
            self.sketch(element.findall("nail"), labels),
            self.parse(labels.get("probability"), "rate") or (),
            element.get("controllable", "true") == "true",
        )
