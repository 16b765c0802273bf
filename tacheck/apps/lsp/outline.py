"""A file's declarations as a tree."""

from __future__ import annotations

import re

from tacheck.apps.lsp.files import Json
from tacheck.apps.lsp.hover import declaration
from tacheck.apps.lsp.names import Definition, Kind
from tacheck.apps.lsp.project import Project
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import formula_text

_SYMBOL_KINDS: dict[Kind, int] = {
    "constant": 14, "variable": 13, "clock": 13, "channel": 24, "parameter": 13, "binder": 13, "field": 8, "type": 23,
    "function": 12, "template": 5, "instance": 19, "location": 22,
}  # fmt: skip
_BOOLEAN = 17
_CLOSING = re.compile(r"(?:(?>(?:[\s;(){\]]|//[^\n]*+)*)\})*")


def outline(project: Project, uri: str) -> list[Json]:
    is_declaring = project.texts[uri] is project.model and not project.texts[uri].is_xml
    symbols = [_symbol(project, own) for own in project.names.declared] if is_declaring else []
    for formula in (span for span in project.formulas if span.source.file == uri):
        place = project.range(formula)
        symbols.append({"name": formula_text(formula), "kind": _BOOLEAN, "range": place, "selectionRange": place})
    return symbols


def _symbol(project: Project, definition: Definition) -> Json:
    syntax, text = definition.syntax, project.texts[definition.name.span.source.file]
    spans = [span for node in n.walk(syntax) if (span := getattr(node, "span", None))]
    start = min(map(project.start, spans))
    end = max(project.start(span) + span.end - span.start for span in spans)
    if isinstance(syntax, n.Template | n.Function) and (closing := _CLOSING.match(text.text, end)):
        end = closing.end()
    has_fields = isinstance(syntax, n.Declared) and syntax.type.fields
    parts = definition.members if definition.kind == "template" else definition.shape.fields if has_fields else {}
    return {
        "name": definition.name.text,
        "detail": declaration(definition)[:200],
        "kind": _SYMBOL_KINDS[definition.kind],
        "range": text.range(start, end),
        "selectionRange": project.range(definition.name.span),
        "children": [_symbol(project, part) for part in parts.values()],
    }
