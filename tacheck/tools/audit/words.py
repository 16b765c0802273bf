"""Lists, as a sentence has them."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)
