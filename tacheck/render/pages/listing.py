"""The model's source for a page. An .xta file is shown as it is, and XML as its declarations and labels."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate

from tacheck.base.errors import Source, Span
from tacheck.language.loading import compact
from tacheck.language.syntax import nodes as n
from tacheck.model.types import Data
from tacheck.render.lettering import printable


class Listing:
    """Each of the `rows` is a line of the user's file, or 0 if it stands for none, and a text.

    The `constants` that were given stand in place of the file's values. That moves no row.
    """

    def __init__(self, document: n.Document, constants: Mapping[str, Data]):
        self.rows: list[tuple[int, str]] = []
        self._edges: dict[n.Edge, tuple[int, int]] = {}
        self._seen: set[Source] = set()
        self._replaced = [
            (part.initialiser.span, compact(constants[part.name.text]))
            for part in document.declarations
            if isinstance(part, n.Declared) and part.initialiser and part.name.text in constants
        ]
        system = document.system[0][0].span.source
        if system.locate is None:
            self._text(system)
            starts = list(accumulate(len(line) + 1 for line in system.text.split("\n")))
            for template in document.templates:
                for edge in template.edges:
                    end = max(part.span.end for part in (edge, edge.guard, edge.synchronisation, *edge.updates) if part)
                    self._edges[edge] = bisect_right(starts, edge.span.start), bisect_right(starts, end - 1)
            return
        for part in document.declarations:
            if isinstance(part, n.Template):
                self._template(part)
            elif not isinstance(part, n.ChannelPriorities | n.Import):
                self._text(part.name.span.source)
        self._text(system)

    def rows_of(self, edge: n.Edge) -> tuple[int, int]:
        """The first and the last row of an edge's text."""
        return self._edges[edge]

    def row_at(self, line: int) -> int | None:
        before = [(number, -row) for row, (number, _) in enumerate(self.rows) if 0 < number <= line]
        return -max(before)[1] if before else None

    def _add(self, line: int, text: str) -> None:
        self.rows.append((line, printable(text.expandtabs(4).rstrip())))

    def _text(self, source: Source, indent: str = "") -> None:
        if source not in self._seen:
            self._seen.add(source)
            for line, text in enumerate(self._as_used(source).rstrip().split("\n"), Span(source, 0, 0).line):
                self._add(line, indent + text)

    def _as_used(self, source: Source) -> str:
        text = source.text
        for span, value in reversed(self._replaced):
            if span.source is source and "".join(span.text.split()) != value:
                lines = "\n" * text.count("\n", span.start, span.end)
                text = f"{text[: span.start]}{value} /* set for this run */{lines}{text[span.end :]}"
        return text

    def _template(self, template: n.Template) -> None:
        parameters = " ".join(template.parameters[0].name.span.source.text.split()) if template.parameters else ""
        self._add(0, "")
        self._add(template.name.span.line, f"template {template.name.text}({parameters})")
        for part in template.declarations:
            if not isinstance(part, n.Import):
                self._text(part.name.span.source, "  ")
        for place in template.locations:
            kind = "committed " * place.committed + "urgent " * place.urgent
            kind += "branchpoint" if place.branchpoint else "location"
            invariant = f" {{ {place.invariant.span.text} }}" if place.invariant else ""
            rate = f" rate {':'.join(part.span.text for part in place.rate)}" if place.rate else ""
            self._add(place.name.span.line, f"  {kind} {place.name.text}{invariant}{rate}")
        for edge in template.edges:
            first = len(self.rows)
            self._add(edge.span.line, f"  {edge.source.text} -> {edge.target.text}")
            for word, source in _labels(edge):
                for line, text in enumerate(source.text.rstrip().split("\n"), start := Span(source, 0, 0).line):
                    self._add(line, f"    {word if line == start else '':<7}{text.strip()}")
            self._edges[edge] = first, len(self.rows) - 1
        self._add(0, "")


def _labels(edge: n.Edge) -> Iterator[tuple[str, Source]]:
    if edge.selects:
        yield "select", edge.selects[0].name.span.source
    if edge.guard:
        yield "guard", edge.guard.span.source
    if edge.synchronisation:
        yield "sync", edge.synchronisation.span.source
    if edge.updates:
        yield "assign", edge.updates[0].span.source
    if edge.weight:
        yield "weight", edge.weight[0].span.source
