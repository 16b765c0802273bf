"""The labels of an automaton, as the user wrote them and in the colours of UPPAAL's editor."""

from __future__ import annotations

from tacheck.base.errors import Span
from tacheck.language.syntax import nodes as n
from tacheck.render.dot import Row
from tacheck.render.lettering import BLUE, GREEN, INK, PURPLE, RED, at_most, cut, packed, wrapped

_COLUMNS = 40
SELECT, SYNC = "#7a5c00", "#006b73"

Labels = dict[str, list[Row]]  # by the XML's name for each kind of label


def heading(template: n.Template) -> list[Row]:
    parameters = ", ".join("&" * parameter.reference + parameter.name.text for parameter in template.parameters)
    text = template.name.text + f"({parameters})" * bool(parameters)
    return [Row(line, size=14, bold=True) for line in wrapped(text, 50, 3)]


def mark(location: n.Location) -> str:
    return "B" if location.branchpoint else "C" if location.committed else "U" if location.urgent else ""


def _lines(span: Span) -> list[str]:
    """A label's text, with the user's own line breaks."""
    own = (" ".join(line.split()) for line in span.source.text[span.start : span.end].splitlines())
    return at_most([line for text in own for line in wrapped(text, _COLUMNS)], 16)


def location_labels(location: n.Location) -> Labels:
    labels = {"name": [Row(cut(location.name.text, _COLUMNS), INK, bold=True)]} if location.named else {}
    if location.invariant:
        labels["invariant"] = [Row(line, PURPLE) for line in _lines(location.invariant.span)]
    if location.rate:
        labels["exponentialrate"] = _chance("rate", location.rate)
    return labels


def _chance(word: str, parts: tuple[n.Expr, ...]) -> list[Row]:
    text = f"{word} {':'.join(part.span.text for part in parts)}"
    return [Row(line, RED) for line in (wrapped(text, _COLUMNS) if parts else ())]


def edge_labels(edge: n.Edge) -> Labels:
    selects = [cut(f"{binder.name.text} : {binder.type.span.text}", 2 * _COLUMNS) for binder in edge.selects]
    sync = edge.synchronisation
    updates = [" ".join(_lines(update.span)) for update in edge.updates]
    updates = packed([*(f"{update}," for update in updates[:-1]), *updates[-1:]], _COLUMNS * 2 // 3, " ")
    labels = {
        "select": [Row(line, SELECT) for line in packed(selects, _COLUMNS)],
        "guard": [Row(line, GREEN) for line in (_lines(edge.guard.span) if edge.guard else ())],
        "synchronisation": [
            Row(line, SYNC, bold=True)
            for line in (wrapped(sync.channel.span.text + (sync.direction or ""), _COLUMNS) if sync else ())
        ],
        "assignment": [Row(line, BLUE) for text in at_most(updates, 16) for line in wrapped(text, _COLUMNS)],
        "probability": _chance("weight", edge.weight),
    }
    return {kind: rows for kind, rows in labels.items() if rows}


def edge_rows(edge: n.Edge, *, shared: bool = False) -> list[Row]:
    """On an arrow that is `shared`, an edge without labels needs something to show that it is there."""
    return [row for rows in edge_labels(edge).values() for row in rows] or [Row("true", GREEN)] * shared
