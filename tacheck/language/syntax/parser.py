"""Text to nodes. Lark takes longer to start than a small check does to run, so what it derives is cached."""

from __future__ import annotations

import marshal
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tacheck.base.cache import fingerprint, read_cached, write_cached
from tacheck.base.errors import Error, Source, Span, UnsupportedError
from tacheck.language.syntax.builder import build
from tacheck.language.syntax.derivation import Derived, Dialect, SyntaxFault, grammar_files


@cache
def _version(dialect: Dialect) -> str:
    code = [Path(__file__).with_name(name) for name in ("grammar.py", "recovery.py", "tables.py", "parser.py")]
    return fingerprint(sys.version, *code, *grammar_files(dialect))


class Mended(NamedTuple):
    """With `errors`, the node is a guess at what was meant, or None, and is only good for helping to write the text."""

    node: Any
    errors: list[Error]


def built(derived: Derived, source: Source) -> Mended:
    derivation, faults, _ = derived
    errors: list[Error] = [
        (UnsupportedError if is_unsupported else SyntaxFault)(message, Span(source, start, end))
        for message, start, end, is_unsupported in faults
    ]
    later: list[Error] = []  # in a mended text they may be due to the mending
    try:
        node = build(derivation, source, later) if derivation else None
    except Error as error:
        return Mended(None, errors or [*later, error])
    return Mended(node, errors or later)


class Parser:
    """For the pieces of one text, such as the labels of an XML file. They share an entry of the cache."""

    def __init__(self, whole: str | bytes, dialect: Dialect):
        self._dialect, self._name = dialect, f"text-{fingerprint(_version(dialect), whole)}.parsed"
        saved = read_cached(self._name)
        self._derived: dict[tuple[str, str], Derived] = marshal.loads(saved) if saved else {}
        self._saved = len(self._derived)

    def parse(self, piece: Source, rule: str) -> Mended:
        """The node, or tuple of nodes, that the builder makes for `rule`."""
        if (rule, piece.text) not in self._derived:
            from tacheck.language.syntax.grammar import derive

            self._derived[rule, piece.text] = derive(piece.text, rule, self._dialect)
        return built(self._derived[rule, piece.text], piece)

    def save(self) -> None:
        if len(self._derived) > self._saved:
            write_cached(self._name, marshal.dumps(self._derived))


def mend(source: Source, rule: str, dialect: Dialect) -> Mended:
    """For a text that stands alone."""
    parser = Parser(source.text, dialect)
    mended = parser.parse(source, rule)
    parser.save()
    return mended


def parse(source: Source, rule: str, dialect: Dialect = "model") -> Any:
    """Raises the first error."""
    node, errors = mend(source, rule, dialect)
    if errors:
        raise errors[0]
    return node
