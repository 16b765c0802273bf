"""Cuts an .xta into the elements of the XML format. Every comment goes with the part that it stands by."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import count
from textwrap import dedent

from lxml import etree

from tacheck.render.export.elements import EDGE_LABELS, Element, add, set_text
from tacheck.render.export.tokens import Token, between, comments, prose, split, statements, tokens

_SEPARATOR = re.compile(r"[ \t]*[,;]")
_REST_OF_LINE = re.compile(r"(?:[ \t]*(?://[^\n]*|/\*[^\n]*?\*/))*")


def elements_of(text: str, *, to_xml: bool) -> Element:
    """XML has no place for declarations between templates, so they go before all templates.

    Instantiations, and all that follows the last template, go into <system>.
    """
    root = etree.Element("nta")
    declaration = add(root, "declaration")
    parts = list(statements(tokens(text)))
    last = max(at for at, words in enumerate(parts) if words[0].text == "process")
    taken = {word.text[1:] for words in parts for word in words if re.fullmatch(r"_id\d+", word.text)}
    ids = _Ids(taken)
    first, final, done = list[str](), list[str](), 0
    for at, words in enumerate(parts):
        end = _line_end(text, words[-1].end)
        if words[0].text == "process":
            above = done + _attached(text[done : words[0].start])
            first.append(text[done:above].rstrip())
            _Template(text[above:end], template := add(root, "template"), ids).read()
            if to_xml and template.find("init") is None:  # UPPAAL reads `process P() {}`, but no such <template>
                add(template, "location", id=(only := ids.new()))
                add(template, "init", ref=only)
        else:
            (final if at > last or is_instantiation(words) else first).append(text[done:end])
        done = end
    set_text(declaration, _block("".join(first)))
    add(root, "system", _block("".join([*final, text[done:]])))
    return root


def is_instantiation(words: Sequence[Token]) -> bool:
    return words[0].text[0].isidentifier() and words[1].text in ("(", "=", ":=")


def _line_end(text: str, offset: int) -> int:
    """The offset after the comments that follow on the same line."""
    rest = _REST_OF_LINE.match(text, offset)
    return rest.end() if rest else offset


def _attached(gap: str) -> int:
    """Where the comments begin that no blank line parts from what follows the gap."""
    start = len(gap)
    for comment in reversed(comments(gap)):
        if gap.count("\n", comment.end(), start) > 1:
            break
        start = comment.start()
    return start


def _block(text: str) -> str:
    """Dedents a text. Its first line is ignored for that, as it may have begun in the middle of a line."""
    first, _, rest = text.partition("\n")
    return f"{first}\n{dedent(rest)}".strip() + "\n" * bool(text.strip())


class _Ids:
    """A location called _id3 is what UPPAAL makes of an unnamed one with that id, and gets it back."""

    def __init__(self, reserved: set[str]):
        self._reserved = reserved
        self._numbers, self._never = count(), frozenset(reserved)

    def new(self, name: str = "") -> str:
        if name.startswith("_") and name[1:] in self._reserved:
            self._reserved.remove(name[1:])
            return name[1:]
        return next(own for number in self._numbers if (own := f"id{number}") not in self._never)


class _Template:
    def __init__(self, text: str, element: Element, ids: _Ids):
        self._text, self._element, self._ids = text, element, ids
        self._places: dict[str, Element] = {}
        self._kept: list[tuple[int, int]] = []  # texts that are copied, with the comments in them
        self._owners: list[tuple[int, Element]] = []  # each has the comments from the owner before up to this offset

    def read(self) -> None:
        text, words = self._text, tokens(self._text)
        brace = next(at for at, word in enumerate(words) if word.text == "{" and not word.depth)
        add(self._element, "name", words[1].text)
        if parameters := words[3 : brace - 1]:
            add(self._element, "parameter", self._copied(parameters))
        declaration = add(self._element, "declaration")
        parts = list(statements(words[brace + 1 : -1]))
        start = next((at for at, own in enumerate(parts) if own[0].text == "state"), len(parts))
        end = parts[start][0].start if parts else words[-1].start
        self._kept.append((words[brace].end, end))
        marks = [own for own in parts[start:] if own[0].text in ("commit", "urgent")]
        for own in parts[start:]:
            self._statement(own[0].text, split(own[1:-1], ","))
        for own in sorted(marks, key=lambda own: own[0].text != "urgent"):
            for tag, place in (("committed" if own[0].text == "commit" else "urgent", word) for word in own[1:-1:2]):
                if self._places[place.text].find(tag) is None:
                    add(self._places[place.text], tag)
        above, below = self._hand_out_comments(words[brace].start)
        local = _block(text[words[brace].end : end])
        set_text(declaration, "".join([*above, local, *below]))

    def _copied(self, words: Sequence[Token]) -> str:
        self._kept.append((words[0].start, words[-1].end))
        return re.sub(r"\n[ \t]+", "\n", between(self._text, words))

    def _statement(self, keyword: str, items: list[list[Token]]) -> None:
        source = ""
        for words in items:
            if keyword == "init":
                add(self._element, "init", ref=self._places[words[0].text].get("id", ""))
            elif keyword in ("state", "branchpoint"):
                self._own(words, self._place("location" if keyword == "state" else keyword, words))
            elif keyword == "trans":
                source = source if words[0].text.endswith(">") else words.pop(0).text
                self._own(words, self._edge(source, words))

    def _own(self, words: Sequence[Token], element: Element) -> None:
        separator = _SEPARATOR.match(self._text, words[-1].end)
        if element.tag != "branchpoint":  # which can have no label
            self._owners.append((_line_end(self._text, separator.end() if separator else words[-1].end), element))

    def _place(self, tag: str, words: list[Token]) -> Element:
        name = words[0].text
        place = self._places[name] = add(self._element, tag, id=self._ids.new(name))
        if name != f"_{place.get('id')}":
            add(place, "name", name)
        for kind, own in zip(("invariant", "exponentialrate"), split(words[2:-1], ";"), strict=False):
            if own:
                add(place, "label", self._copied(own), kind=kind)
        return place

    def _edge(self, source: str, words: list[Token]) -> Element:
        edge = add(self._element, "transition")
        if words[0].text == "-u->":
            edge.set("controllable", "false")
        add(edge, "source", ref=self._places[source].get("id", ""))
        add(edge, "target", ref=self._places[words[1].text].get("id", ""))
        for own in split(words[3:-1], ";")[:-1]:
            add(edge, "label", self._copied(own[1:]), kind=EDGE_LABELS[own[0].text])
        return edge

    def _hand_out_comments(self, brace: int) -> tuple[list[str], list[str]]:
        """Gives those that no location or edge has: from before the template's body, and from its end."""
        above, below = list[str](), list[str]()
        owned: dict[Element, list[re.Match[str]]] = {}
        self._kept.sort()
        for comment in comments(self._text):
            kept = bisect_right(self._kept, (comment.start(), len(self._text)))
            if kept and comment.end() <= self._kept[kept - 1][1]:
                continue
            owner = bisect_right(self._owners, comment.start(), key=lambda pair: pair[0])
            if comment.start() < brace or owner == len(self._owners):
                (above if comment.start() < brace else below).append(f"{comment[0]}\n")
            else:
                owned.setdefault(self._owners[owner][1], []).append(comment)
        for element, own in owned.items():
            position = len(element) - len(element.findall("urgent") + element.findall("committed"))
            element.insert(position, add(element, "label", prose(own), kind="comments"))
        return above, below
