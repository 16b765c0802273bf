"""The elements of UPPAAL's XML format."""

from __future__ import annotations

import re

from lxml import etree

Element = etree._Element

# The keywords of an .xta edge, in their order, with the XML's kinds of label.
EDGE_LABELS = {
    "select": "select",
    "guard": "guard",
    "sync": "synchronisation",
    "assign": "assignment",
    "probability": "probability",
}
GLOBAL_TEXTS = ("declaration", "instantiation", "system")

_DOCTYPE = (
    "<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.5//EN'"
    " 'http://www.it.uu.se/research/group/darts/uppaal/flat-1_5.dtd'>"
)
_FORBIDDEN = "[\x00-\x08\x0e-\x1b\ud800-\udfff\ufffe\uffff]"
_HOLDERS = ("nta", "project", "template", "lsc", "location", "branchpoint", "transition", "queries", "query")


def set_text(element: Element, text: str) -> None:
    """XML cannot hold every character that a comment can."""
    element.text = re.sub(_FORBIDDEN, "\ufffd", re.sub("[\x0b\x0c\x1c-\x1f]", " ", text))


def add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = etree.SubElement(parent, tag, attributes)
    if text:
        set_text(element, text)
    return element


def text_of(element: Element | None) -> str:
    return "" if element is None else element.text or ""


def name_of(element: Element) -> str:
    """The name by which queries know a template, a location or a branchpoint."""
    return text_of(element.find("name")).strip() or f"_{element.get('id')}"


def parsed(data: bytes) -> Element:
    """The tree of a file that is known to load. XML's own comments stay, except in the middle of a text."""
    root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False))
    for element in list(root.iter("*")):
        if element.tag not in _HOLDERS:
            etree.strip_tags(element, etree.Comment)
        if element.get("kind") == "synchronization":
            element.set("kind", "synchronisation")
    return root


def serialised(root: Element) -> bytes:
    root.tag = "nta"
    etree.indent(root, "\t")
    body = etree.tostring(root.getroottree(), encoding="unicode", doctype=_DOCTYPE)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}\n'.encode()
