"""Makes each edge a whole transition: joins the edges at branchpoints, and adds the model's update hooks."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from tacheck.base.limits import Limit
from tacheck.model import code as c
from tacheck.model.network import Edge
from tacheck.model.types import Channel


def bypass(branchpoint: int, edges: list[Edge], *, is_initial: bool) -> list[Edge]:
    """Join each edge into a branchpoint with each edge out of it, so that no query sees a process in between.

    Where two edges do not make one, the branchpoint stays, as a committed location.
    """
    into, out = ([edge for edge in edges if getattr(edge, end) == branchpoint] for end in ("target", "source"))
    if not out or not all(_can_join(edge, branch) for edge in into for branch in out):
        return edges
    joined = []
    for edge in edges:
        for branch in out if edge.target == branchpoint else ():
            both = edge.but(
                target=branch.target, selects=edge.selects + branch.selects, updates=edge.updates + branch.updates
            )
            Limit.SELECT.enforce(both.choices, branch.span)
            joined.append(both.but(channel=branch.channel, sends=branch.sends) if branch.channel else both)
        if edge.target != branchpoint and (is_initial or edge.source != branchpoint):
            joined.append(edge)
    return joined


def _can_join(edge: Edge, branch: Edge) -> bool:
    if branch.guard or branch.target == branch.source:
        return False
    if branch.channel is None:
        return True
    return not (edge.channel or branch.is_urgent or (edge.updates and not isinstance(branch.channel, c.Read)))


def with_hooks(edge: Edge, hooks: Mapping[str, tuple[c.Expr, ...]], branchpoints: Collection[int]) -> Edge:
    """Adds before_update to the first edge of an action, and after_update to the last, so that each runs once."""
    before = () if edge.receives or edge.source in branchpoints else hooks.get("before_update", ())
    after = () if edge.target in branchpoints and not edge.channel else hooks.get("after_update", ())
    if edge.channel and isinstance(edge.channel.type, Channel) and edge.channel.type.broadcast:
        return edge.but(updates=before + edge.updates, afterwards=after if edge.sends else ())
    return edge.but(updates=before + edge.updates + (() if edge.sends else after))
