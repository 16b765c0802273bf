"""What an edge of a state graph stands for."""

from typing import NamedTuple

from tacheck.model.network import Action


class Label(NamedTuple):
    """An action; in a folded graph, only the move that starts it."""

    action: Action
    channel: int | None


class Way(NamedTuple):
    """From entering one node to entering another: the least time, and what happens from the first action that shows."""

    time: int
    quickest: tuple[Label, ...]
    direct: tuple[Label, ...]  # all the actions that lead there by themselves
    last: tuple[Label, ...]  # ... and all that end a longer way
