"""What `tacheck lint` would say, and more: type errors in the parts of a model that a syntax error leaves alone."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tacheck.apps.lsp.files import Json, Text
from tacheck.apps.lsp.project import Project
from tacheck.base.errors import Error, Located, Remark, Span
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.grammar import keywords
from tacheck.language.syntax.queries import (
    COMMENT,
    formula_text,
    is_statistical,
    is_strategic,
    parse_experiment,
    parse_query,
    parse_strategic,
    without_under,
)
from tacheck.tools.linting import lint

ERROR, WARNING, INFORMATION = 1, 2, 3
_UNNECESSARY = 1
_NAMES = re.compile(rf"{COMMENT}|([A-Za-z_][\w$#]*)", re.DOTALL)
_MOST = 200  # in one file


class Formula(NamedTuple):
    uri: str
    range: Json
    text: str


def formulas(project: Project) -> list[Formula]:
    return [Formula(span.source.file, project.range(span), formula_text(span)) for span in project.formulas]


def diagnose(project: Project) -> tuple[dict[str, list[Json]], list[Formula]]:
    """The diagnostics of each file, by its URI; and the formulas that can be run."""
    found: dict[str, list[Json]] = {uri: [] for uri in project.texts}
    for message in messages(project):
        text = project.texts.get(message.file or "") or next(iter(project.texts.values()))
        if len(found[text.uri]) < _MOST:
            found[text.uri].append(_diagnostic(message, text))
    if project.queries and not project.checked.system:
        why = "the model has errors" if project.model else "no .xta, .xml or .ta file of the same name is beside it"
        for formula in [span for span in project.formulas if span.source.file == project.queries.uri][:1]:
            note = diagnostic(project.range(formula), INFORMATION, f"only the syntax of this file is checked: {why}")
            found[project.queries.uri].append(note)
    return found, formulas(project)


def diagnostic(range_: Json, severity: int, message: str) -> Json:
    return {"range": range_, "severity": severity, "source": "tacheck", "message": message}


def messages(project: Project) -> list[Located]:
    """Errors first."""
    if system := project.checked.system:
        errors, warnings = lint(system, project.formulas)
        return [*errors, *warnings]
    found: Sequence[Located] = [*project.checked.errors, *project.checked.warnings]
    return [*project.draft.errors, *_trusted(project, found), *_in_syntax(project.formulas)]


def _in_syntax(spans: Sequence[Span]) -> Iterator[Located]:
    for formula in spans:
        try:
            bare = without_under(formula)[0]
            (parse_strategic if is_strategic(bare) else parse_experiment if is_statistical(bare) else parse_query)(bare)
        except Error as error:
            yield error if error._is_bad_input else Remark.of(error)


def _trusted(project: Project, found: Sequence[Located]) -> Sequence[Located]:
    """Drops the messages about a declaration that had a syntax error, or that names something from one."""
    draft, model = project.draft, project.model
    if not draft.errors or not found:
        return found
    if not model or not draft.document.declarations:
        return []
    parts: defaultdict[int, set[str]] = defaultdict(set, {0: set()})  # by its start, the names that each declares
    for head in (*draft.document.declarations, *(name for name, _ in draft.document.system[:1])):
        parts[project.start(_first_span(head))].update(_declared_by(head))
    starts = sorted(parts)
    extents = list(pairwise([*starts, len(model.text)]))
    patched = [*draft.patched, *((at := model.at(e.line or 1, e.column or 1), at) for e in draft.errors)]
    is_mended = [any(first <= end and start <= last for first, last in patched) for start, end in extents]
    homes = {own: bisect_right(starts, model.at(own.line, own.column or 1)) - 1 for own in found if own.line}
    homes = {message: home for message, home in homes.items() if not is_mended[home]}
    known, doubted, is_sound = set[str](), set[str](), list[bool]()
    for number, (start, end) in enumerate(extents[: max(homes.values(), default=-1) + 1]):
        words = set(_NAMES.findall(model.text, start, end)) - {""}
        is_sound.append(not is_mended[number] and doubted.isdisjoint(words))
        if not is_sound[-1]:  # any new word in mended text may be a name that it was meant to declare
            doubted |= parts[start] | (words - known - keywords() if is_mended[number] else set())
        known |= parts[start]
    return [message for message, home in homes.items() if is_sound[home]]


def _first_span(syntax: object) -> Span:
    return next(span for node in n.walk(syntax) if isinstance(span := vars(node).get("span"), Span))


def _declared_by(head: object) -> list[str]:
    if isinstance(head, n.Local | n.Template | n.Instantiation):
        return [head.name.text]
    return [function.name.text for function in head.functions] if isinstance(head, n.Import) else []


def _diagnostic(message: Located, text: Text) -> Json:
    """It underlines within one line. What is about the whole file goes on its last."""
    if message.line:
        start = text.at(message.line, message.column or 1)
    else:
        start = text.line(text.line_of(len(text.text.rstrip())))[0]
    last = text.line(text.line_of(start))[1]
    if text.is_xml or not message.line:
        # Escapes make the text longer. A message about an element has no width, and gets the line.
        width = message._width or last - start
        spelled = re.compile(rf"(?:&#?\w+;|.){{0,{width}}}").match(text.text, start)
        end = spelled.end() if spelled else start
    else:
        end = min(start + message._width, last)
    made = diagnostic(text.range(start, end), ERROR if isinstance(message, Error) else WARNING, message.message)
    return made | {"tags": [_UNNECESSARY]} if message.message.endswith("is never used") else made
