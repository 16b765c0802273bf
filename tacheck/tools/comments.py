"""The comments that go with a query: within its line, above it in a .q file, or beside it in XML."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from tacheck.base.errors import Source, Span
from tacheck.language.syntax.nodes import QueryNote
from tacheck.language.syntax.queries import COMMENT, is_blank, split_formulas

EXPECT = re.compile(
    r"(?im)(?:^|//|/\*)[ \t*]*expect(?:ed|s)?(?:[ \t]+(?:answer|outcome|result|verdict))?"
    r"[ \t]*:[ \t]*(.*?)[ \t]*(?:\*/|//|$)"
)
_PARAGRAPH = re.compile(r"/\*.*?\*/|//[^\n]*(?:\n[ \t]*//[^\n]*)*", re.DOTALL)


def comments_above(formulas: Sequence[Span]) -> list[Span | None]:
    """For each formula, all the comments since the last line that has more than comments."""
    before = {start: own for source in {f.source for f in formulas} for start, own in _stretches(source)}
    return [before.get((f.source, f.source.text.rfind("\n", 0, f.start) + 1)) for f in formulas]


def _stretches(source: Source) -> Iterator[tuple[tuple[Source, int], Span]]:
    start = 0
    for line in split_formulas(source):
        if not is_blank(source.text[line.start : line.end]):
            yield (source, line.start), Span(source, start, line.start)
            start = line.end


def remarks(formulas: Sequence[Span], notes: Mapping[Span, QueryNote]) -> list[str]:
    """What is said of each formula, in plain words. Of the comments above it only the last counts."""

    def text(span: Span | None) -> str:
        return span.source.text[span.start : span.end] if span else ""

    said = []
    for formula, above in zip(formulas, comments_above(formulas), strict=True):
        marked = [*_PARAGRAPH.findall(text(above))[-1:], *re.findall(COMMENT, text(formula), re.DOTALL)]
        own = [re.sub(r"(?m)^[ \t]*(//+|/?\*+(?!/))|\*+/$", "", comment) for comment in marked]
        whole = "\n".join([text(notes[formula].comment) if formula in notes else "", *own])
        said.append(" ".join(EXPECT.sub("", whole).split()))
    return said
