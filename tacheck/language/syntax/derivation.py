"""What comes of holding a text against the grammar, in terms that do not need lark."""

from pathlib import Path
from typing import Literal

from tacheck.base.data import GRAMMARS
from tacheck.base.errors import InvalidError

Dialect = Literal["model", "old", "query", "statistical", "game"]
# In postfix order: a token's type, start and end; a rule's name and number of parts; None for a part that is left out.
Derivation = list[tuple[str, int, int] | tuple[str, int] | None]
Fault = tuple[str, int, int, bool]  # a message, its start and end, and whether the text is only unsupported
# The derivation of a text with faults is that of a mended text, or empty. The offsets say where it was mended.
Derived = tuple[Derivation, list[Fault], list[tuple[int, int]]]

NO_JUMPS = "UPPAAL's language has no break, continue or switch"


class SyntaxFault(InvalidError):
    """Text that the grammar rejects."""


def grammar_files(dialect: Dialect) -> list[Path]:
    return [GRAMMARS / f"{part}.lark" for part in ("expressions", *["model"] * (dialect == "old"), dialect)]
