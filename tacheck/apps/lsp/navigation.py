"""From a name to its declaration and its uses, in the model and its queries alike; and renaming all of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from tacheck.apps.lsp.diagnostics import messages
from tacheck.apps.lsp.files import WORDS, File, Json, Text
from tacheck.apps.lsp.names import Definition
from tacheck.apps.lsp.project import Project
from tacheck.base.errors import InvalidError, Span
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.grammar import keywords
from tacheck.language.typecheck.builtins import RESERVED, builtin_scope
from tacheck.language.typecheck.scope import Memory


def _definition_at(project: Project, uri: str, position: Json) -> Definition | None:
    found = project.name_at(uri, position)
    return found[1] if found else None


def _spans(project: Project, wanted: Definition | None) -> list[Span]:
    spans = [span for span, own in project.names.links.items() if own is wanted and own]
    return sorted(spans, key=lambda span: (list(project.texts).index(span.source.file), project.start(span)))


def definition(project: Project, uri: str, position: Json) -> Json | None:
    found = _definition_at(project, uri, position)
    return project.location(found.name.span) if found else None


def references(project: Project, uri: str, position: Json, with_declaration: bool) -> list[Json]:
    found = _definition_at(project, uri, position)
    spans = _spans(project, found)
    return [project.location(span) for span in spans if with_declaration or (found and span != found.name.span)]


def highlights(project: Project, uri: str, position: Json) -> list[Json]:
    spans = _spans(project, _definition_at(project, uri, position))
    return [{"range": project.range(span)} for span in spans if span.source.file == uri]


def prepare_rename(project: Project, uri: str, position: Json) -> Json:
    """Raises InvalidError, with the reason, for what cannot be renamed."""
    return project.range(_renamable(project, uri, position)[0])


def rename(project: Project, uri: str, position: Json, new: str) -> Json:
    """Raises InvalidError unless every name means afterwards what it meant before."""
    _, found = _renamable(project, uri, position)
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$#]*", new):
        raise InvalidError(f"'{new}' is not a name", hint="use the letters A to Z, digits and _, with no digit first")
    if new in keywords() | RESERVED | {"deadlock"} or builtin_scope(Memory()).find(new):
        raise InvalidError(f"'{new}' is a reserved word")
    spans = _spans(project, found)
    model, queries = (_edited(project, own, spans, new) if own else None for own in (project.model, project.queries))
    after = Project(project.files._replace(model=model, queries=queries))
    _refuse_changes(project, after, new)
    changes: dict[str, list[Json]] = {}
    for span in spans:
        changes.setdefault(span.source.file, []).append({"range": project.range(span), "newText": new})
    return {"changes": changes}


def _renamable(project: Project, uri: str, position: Json) -> tuple[Span, Definition]:
    span, found = project.name_at(uri, position) or (None, None)
    if not span or not found:
        raise InvalidError("there is no name here that the model or this query declares")
    home = project.texts[found.name.span.source.file]
    if home.is_xml and home is project.model:
        raise InvalidError("a name that an XML model declares cannot be renamed")
    if isinstance(found.syntax, n.External) and found.syntax.symbol.span == found.name.span:
        raise InvalidError("this is the library's name for the function", hint="give it another with NEW = before it")
    if found.name.text.startswith("__ON_"):
        raise InvalidError("this function is called because of its name")
    if home is project.model and project.draft.errors:
        raise InvalidError(f"fix the syntax error on line {project.draft.errors[0].line} of the model first")
    for text, start, end in _unread(project) if home is project.model else ():
        for word in WORDS.finditer(text.text, start, end):
            if word["name"] == found.name.text:
                where = f"line {text.line_of(word.start()) + 1} of the {'model' if text is home else 'queries'}"
                raise InvalidError(f"'{word[0]}' is also on {where}, in text that tacheck cannot read")
    return span, found


def _unread(project: Project) -> Iterator[tuple[Text, int, int]]:
    """The stretches whose names are not known: formulas that do not parse, progress measures and Gantt charts."""
    for formula, mended in project.parsed_formulas.items():
        if mended.errors:
            yield project.texts[formula.source.file], formula.start, formula.end
    if project.model and (system := project.draft.document.system):
        start = project.extent(system[-1][0].span)[1]
        for formula in project.draft.document.queries:
            yield project.model, start, formula.start
            start = formula.end
        yield project.model, start, len(project.model.text)


def _edited(project: Project, text: Text, spans: list[Span], new: str) -> File:
    kept, done = [], 0
    for start, end in (project.extent(span) for span in spans if span.source.file == text.uri):
        kept.append(text.text[done:start])
        done = end
    return File(text.uri, new.join([*kept, text.text[done:]]))


def _refuse_changes(before: Project, after: Project, new: str) -> None:
    said = Counter((message.file, message.line) for message in messages(before))
    for message in messages(after):
        said[message.file, message.line] -= 1
        if said[message.file, message.line] < 0:
            where = "the model" if after.model and message.file == after.model.uri else "the queries"
            raise InvalidError(f"'{new}' would clash on line {message.line} of {where}: {message.message}")
    for span, old, fresh in zip(before.names.links, _meanings(before), _meanings(after), strict=False):
        if old != fresh:
            where = "the model" if before.model and span.source.file == before.model.uri else "the queries"
            raise InvalidError(f"'{new}' would clash on line {span.line} of {where}: one name would hide the other")


def _meanings(project: Project) -> list[int | None]:
    """For each name in the text, the position of its declaration in the list of all names."""
    numbers = {span: number for number, span in enumerate(project.names.links)}
    return [numbers[own.name.span] if own else None for own in project.names.links.values()]
