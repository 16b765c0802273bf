"""Renames the templates and locations whose names the other format does not allow, and follows them in the queries."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from lxml import etree

from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.xml import places_of
from tacheck.language.typecheck.builtins import REAL_FUNCTIONS
from tacheck.render.export.elements import Element, name_of, set_text
from tacheck.render.export.rewrite import change, global_texts, templates_of
from tacheck.render.export.tokens import Edit, tokens

# The keywords of UPPAAL's parser. Its XML reader refuses those of 3.x and those of queries as names.
_EVERYWHERE = """
    const guard sync assign probability process state branchpoint init trans urgent commit broadcast system true false
    and or not imply forall exists sum priority bool int double chan clock void scalar abs
"""
_IN_XTA = """
    select xor for while do if else default return typedef struct import meta before_update after_update progress gantt
    assert IO string hybrid dynamic spawn exit query location int8_t uint8_t int16_t uint16_t int32_t
"""
_IN_XML = """
    deadlock control control_t simulation minE maxE minPr maxPr loadStrategy saveStrategy under imitate strategy
    simulate sat inf sup bounds Pmax Pr X numOf foreach
"""


class Renaming:
    """`locations` and `templates` go from the old names to the new."""

    def __init__(self, root: Element, document: n.Document, *, to_xml: bool):
        self._to_xml = to_xml
        self._reserved = {*_EVERYWHERE.split(), *REAL_FUNCTIONS, *(_IN_XML if to_xml else _IN_XTA).split()}
        self._taken = set(re.findall(r"[\w$#]+", etree.tostring(root, encoding="unicode")))
        self._taken |= {f"_{word}" for word in self._taken if word.startswith("id")} | self._reserved
        self._made_of = {
            part.name.text: part.template.text for part in document.declarations if isinstance(part, n.Instantiation)
        }
        self.templates: dict[str, str] = {}
        self.locations: dict[tuple[str, str], str] = {}  # by the template's old name too
        self.notes: list[str] = []
        types = _types(document.declarations)
        for template, own in templates_of(root, document):
            # The lexer of an .xta takes the name of a type for nothing else.
            self._template(template, set() if to_xml else types | _types(own.declarations))
        for element in global_texts(root) if self.templates else ():
            change(element, self._in_instances)

    def _template(self, template: Element, types: set[str]) -> None:
        name = name_of(template)
        for place in places_of(template):
            old = name_of(place)
            if self._to_xml and (place.tag == "branchpoint" or place.find("name") is None):
                for label in place.findall("name"):  # a branchpoint has none in XML
                    place.remove(label)
                new = name_of(place)
            elif (new := self._allowed(old, types)) != old:
                self._rename(place, new)
                self.notes.append(f"the location {name}.{old} is now called {new}")
            if new != old:
                self.locations[name, old] = new
        if (new := self._allowed(name, set())) != name:
            self._rename(template, new)
            self.templates[name] = new
            self.notes.append(f"the template {name} is now called {new}")

    def _allowed(self, name: str, types: set[str]) -> str:
        new = re.sub(r"[^A-Za-z0-9_$#]|^(?=[0-9$#])", "_", name)
        if new == name and name not in self._reserved and name not in types:
            return name
        while new in self._taken:
            new += "_"
        self._taken.add(new)
        return new

    def _rename(self, element: Element, new: str) -> None:
        if (label := element.find("name")) is None:
            element.insert(0, label := etree.Element("name"))
        set_text(label, new)

    def _in_instances(self, text: str) -> Iterator[Edit]:
        """A template is named after `=` in an instantiation, and in the system line."""
        words = tokens(text)
        for before, word in pairwise(words):
            if word.text in self.templates and not word.depth and before.text in ("=", ":=", "system", ",", "<"):
                yield word.start, word.end, self.templates[word.text]

    def in_query(self, text: str) -> Iterator[Edit]:
        words = tokens(text)
        for at in (at for at, word in enumerate(words[:-1]) if word.text == "." and at):
            start = at - 1
            if words[start].text == ")":
                start = max((own for own in range(start) if words[own].depth <= words[at].depth), default=1) - 1
            process, member = words[start], words[at + 1]
            if start and words[start - 1].text == ".":  # a field of a struct
                continue
            template = process.text
            while template in self._made_of:
                template = self._made_of[template]
            if process.text in self.templates:
                yield process.start, process.end, self.templates[process.text]
            if new := self.locations.get((template, member.text)):
                yield member.start, member.end, new


def _types(declarations: tuple[n.Global, ...]) -> set[str]:
    return {part.name.text for part in declarations if isinstance(part, n.Typedef)}
