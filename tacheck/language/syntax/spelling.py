"""Types and declared names as text, on one line and in current syntax."""

from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import formula_text

_QUALIFIERS = ("const", "meta", "hybrid", "urgent", "broadcast")


def type_text(t: n.Type) -> str:
    base = formula_text(t.span) if t.arguments else t.word
    fields = f" {{ {''.join(f'{declared_text(field)}; ' for field in t.fields)}}}" if t.fields else ""
    return " ".join([*(word for word in _QUALIFIERS if word in t.qualifiers), base + fields])


def declared_text(d: n.Declared) -> str:
    """Without its initial value."""
    dimensions = "".join(f"[{formula_text(size.span)}]" for size in d.dimensions)
    return f"{type_text(d.type)} {'&' * d.reference}{d.name.text}{dimensions}"
