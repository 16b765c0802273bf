"""What comes of holding a text against the grammar, in terms that do not need lark."""

from pathlib import Path
from typing import Literal

from tacheck.errors import InvalidError, Span

Dialect = Literal["model", "old", "query", "statistical"]
# In postfix order: a token's type, start and end; a rule's name and number of parts; None for a part that is left out.
Derivation = list[tuple[str, int, int] | tuple[str, int] | None]

NO_JUMPS = "UPPAAL's language has no break, continue or switch"
_GRAMMARS = {"model": ["model"], "old": ["model", "old"], "query": ["query"], "statistical": ["statistical"]}


class SyntaxFault(InvalidError):
    """Text that the grammar rejects."""

    def __init__(self, message: str, span: Span, hint: str | None, reached: int):
        super().__init__(message, span, hint=hint)
        self.reached = reached


def grammar_files(dialect: Dialect) -> list[Path]:
    folder = Path(__file__).parent.parent / "grammars"
    return [folder / f"{part}.lark" for part in ("expressions", *_GRAMMARS[dialect])]
