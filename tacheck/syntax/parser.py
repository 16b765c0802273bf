"""Text to nodes. Lark takes longer to start than a small check does to run, so what it derives is cached."""

from __future__ import annotations

import marshal
import sys
from functools import cache
from pathlib import Path
from typing import Any

from tacheck.cache import fingerprint, read_cached, write_cached
from tacheck.errors import Source
from tacheck.syntax.builder import build
from tacheck.syntax.derivation import Derivation, Dialect, grammar_files


@cache
def _version(dialect: Dialect) -> str:
    code = [Path(__file__).with_name(name) for name in ("grammar.py", "parser.py")]
    return fingerprint(sys.version, *code, *grammar_files(dialect))


class Parser:
    """For the pieces of one text, such as the labels of an XML file. They share an entry of the cache."""

    def __init__(self, whole: str | bytes, dialect: Dialect):
        self._dialect, self._name = dialect, f"text-{fingerprint(_version(dialect), whole)}.parsed"
        saved = read_cached(self._name)
        self._derived: dict[tuple[str, str], Derivation] = marshal.loads(saved) if saved else {}
        self._saved = len(self._derived)

    def parse(self, piece: Source, rule: str) -> Any:
        """The node, or tuple of nodes, that the builder makes for `rule`."""
        if (rule, piece.text) not in self._derived:
            from tacheck.syntax.grammar import derive

            self._derived[rule, piece.text] = derive(piece, rule, self._dialect)
        return build(self._derived[rule, piece.text], piece)

    def save(self) -> None:
        if len(self._derived) > self._saved:
            write_cached(self._name, marshal.dumps(self._derived))


def parse(source: Source, rule: str, dialect: Dialect = "model") -> Any:
    """For a text that stands alone."""
    parser = Parser(source.text, dialect)
    node = parser.parse(source, rule)
    parser.save()
    return node
