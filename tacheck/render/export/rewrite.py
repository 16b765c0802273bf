"""Changes to the texts: current syntax for that of 3.x, the values of constants, and what an .xta cannot hold."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.spelling import declared_text
from tacheck.language.syntax.xml import labels_of
from tacheck.render.export.elements import GLOBAL_TEXTS, Element, set_text, text_of
from tacheck.render.export.from_text import is_instantiation
from tacheck.render.export.tokens import Edit, Token, between, commented, comments, edited, split, statements, tokens

_LOOSER_THAN_AND = {"||", "or", "xor", "imply", "?", "forall", "exists", "sum"}
_ASSIGNS = ("=", ":=")


def change(element: Element | None, edits: Callable[[str], Iterator[Edit]]) -> None:
    if element is not None and (found := list(edits(text_of(element)))):
        set_text(element, edited(text_of(element), found))


def global_texts(root: Element) -> list[Element]:
    return [child for child in root if child.tag in GLOBAL_TEXTS]


def templates_of(root: Element, document: n.Document) -> Iterator[tuple[Element, n.Template]]:
    """An XML file may also have templates as text among its declarations. Those stay text."""
    parsed = document.templates
    if isinstance(document.original, bytes):
        parsed = [part for part in parsed if part.name.span.source.text.strip() == part.name.text]
    return zip(root.iterfind("template"), parsed, strict=True)


def modernise(root: Element, document: n.Document) -> None:
    """UPPAAL reads 3.x only when it is told to. Current syntax is left as it is."""
    for element in (*global_texts(root), *root.iterfind("template/declaration")):
        change(element, _old_constants)
        change(element, _old_comparisons)
    for template, parsed in templates_of(root, document):
        for element in template.findall("parameter")[:1]:
            set_text(element, _parameters(text_of(element), parsed.parameters))
        for label in template.iterfind("*/label"):
            if label.get("kind") in ("guard", "invariant"):
                change(label, _old_conjunction)
            if label.get("kind") in ("guard", "invariant", "assignment", "synchronisation"):
                change(label, _old_comparisons)


def _old_comparisons(text: str) -> Iterator[Edit]:
    return ((word.start, word.end, word.text[::-1]) for word in tokens(text) if word.text in ("=<", "=>"))


def _old_conjunction(text: str) -> Iterator[Edit]:
    words = tokens(text)
    commas = [word for word in words if word.text == "," and not word.depth]
    yield from ((word.start, word.end, " &&" + " " * (not text[word.end].isspace())) for word in commas)
    for part in split(words, ",") if commas else ():
        if any(word.text in _LOOSER_THAN_AND and not word.depth for word in part):
            yield from ((part[0].start, part[0].start, "("), (part[-1].end, part[-1].end, ")"))


def _old_constants(text: str) -> Iterator[Edit]:
    """const N 3, A[2] {1, 2};"""
    for words in statements(tokens(text)):
        outer = [word.text for word in words if not word.depth]
        if outer[0] == "const" and outer[-1] == ";" and not any(word in _ASSIGNS for word in outer):
            yield words[0].end, words[0].end, " int"
            for part in split(words[1:-1], ","):
                value = next(word for word in part[1:] if not word.depth and word.text not in "[]")
                yield value.start, value.start, " " * (not text[value.start - 1].isspace()) + "= "


def _parameters(text: str, parameters: tuple[n.Declared, ...]) -> str:
    words = [word.text for word in tokens(text) if not word.depth]
    lacks_type = any(own.type.span == own.name.span for own in parameters)
    if not lacks_type and ";" not in words and words.count("&") == sum(own.reference for own in parameters):
        return text
    remarks = "".join(f"{comment[0]}\n" for comment in comments(text))
    return remarks + ", ".join(map(declared_text, parameters))


def set_constants(root: Element, values: Mapping[str, str]) -> bool:
    """Whether that changed any text."""

    def edits(text: str) -> Iterator[Edit]:
        for words in statements(tokens(text)):
            for part in split(words[:-1], ",") if words[0].text == "const" and words[-1].text == ";" else ():
                target, value = split(part, *_ASSIGNS)[:2]
                name = [word.text for word in target if not word.depth and word.text not in "[]"][-1]
                if name in values:
                    yield value[0].start, part[-1].end, values[name]

    before = list(map(text_of, global_texts(root)))
    for element in global_texts(root) if values else ():
        change(element, edits)
    return before != list(map(text_of, global_texts(root)))


def drop_unwritable(root: Element, document: n.Document) -> None:
    """For .xta, makes comments of what loading passed over: instances of sequence charts, and broken rates."""
    for template, parsed in templates_of(root, document):
        locations = (place for place in parsed.locations if not place.branchpoint)
        rated = [(own, place.rate) for own, place in zip(template.iterfind("location"), locations, strict=True)]
        rated += [(own, edge.weight) for own, edge in zip(template.iterfind("transition"), parsed.edges, strict=True)]
        for element, rate in rated:
            for kind, label in labels_of(element).items():
                if kind in ("exponentialrate", "probability") and not rate:
                    set_text(label, "\n".join(commented(f"{kind}: {text_of(label)}")))
    for element in global_texts(root) if root.find("lsc") is not None else ():
        change(element, lambda text: _without_charts(text, document))


def _without_charts(text: str, document: n.Document) -> Iterator[Edit]:
    kept = {part.name.text for part in document.declarations if isinstance(part, n.Instantiation)}

    def instead(words: list[Token], new: str) -> Edit:
        return words[0].start, words[-1].end, "\n".join([*commented(between(text, words)), new])

    for words in map(list, statements(tokens(text))):
        if is_instantiation(words) and words[0].text not in kept:
            yield instead(words, "")
        elif words[0].text == "system" and len(words) // 2 != len(document.system):
            levels: dict[int, list[str]] = {}
            for name, level in document.system:
                levels.setdefault(level, []).append(name.text)
            yield instead(words, f"system {' < '.join(map(', '.join, levels.values()))};")
