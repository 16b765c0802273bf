"""What an edge of a folded state graph stands for."""

from typing import NamedTuple

from tacheck.model.network import Move


class Label(NamedTuple):
    """An action, by the move that starts it."""

    sender: Move
    channel: int | None


class Way(NamedTuple):
    """From entering one node to entering another: the least time, and what happens from the first action that shows."""

    time: int
    quickest: tuple[Label, ...]
    direct: tuple[Label, ...]  # all the actions that lead there by themselves
    last: tuple[Label, ...]  # ... and all that end a longer way
