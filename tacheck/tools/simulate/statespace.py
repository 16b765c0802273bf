"""A state graph as data, for people to look at. Every node, edge, delay and deadlock in it is real.

Where something real may be missing, `StateSpace.caveats` says why.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tacheck.model.interpreter.window import Time, Window
from tacheck.model.network import Action, Network
from tacheck.verify.engines.ways import Way


class Node(NamedTuple):
    """`clocks` is empty unless ticks are shown. It omits inactive clocks; those in `capped` may be greater."""

    cells: tuple[int, ...]
    clocks: Mapping[int, Time] = {}
    capped: frozenset[int] = frozenset()
    deadlock: bool = False
    goal: bool = False
    cut: bool = False  # it may have more edges


class Link(NamedTuple):
    """An edge between nodes, by their numbers. It has an action, or in a folded graph a way; or it is a tick."""

    source: int
    target: int
    action: Action
    channel: int | None
    way: Way | None = None


class Merging(NamedTuple):
    """What folding did to a graph."""

    slots: Sequence[int] | None  # on which the states of a node agree; None for all
    is_faithful: bool  # every path from node 0 is known to be a run
    false_path: list[int]  # one that is none, if such is known


class StateSpace(NamedTuple):
    """Node 0 is the initial one. `links` has the least and greatest delay of each; `run` leads to a goal."""

    network: Network
    ticks: bool
    nodes: list[Node]
    links: dict[Link, Window]
    run: list[Link]
    caveats: list[str]
    merging: Merging | None = None
