"""What an edge does, as far as that tells it from the other edges of its location."""

from __future__ import annotations

from tacheck.model import code as c
from tacheck.model.network import Edge, Template


def own_updates(edge: Edge) -> list[c.Expr]:
    """Without the model's hooks, which are declared before the templates. In XML each label is a source of its own."""
    own = edge.span
    return [
        update
        for update in edge.updates
        if (update.span.start > own.start if update.span.source is own.source else update.span.line >= own.line)
    ]


def calls(edge: Edge) -> list[c.Expr]:
    return [update for update in own_updates(edge) if isinstance(update, c.Call)]


def is_nondescript(template: Template, edge: Edge) -> bool:
    """Whether its locations and its channel leave a reader guessing: it is a loop, or has a twin."""
    twins = (other for other in template.leaving[edge.source] if other is not edge and other.target == edge.target)
    return not edge.channel and (edge.source == edge.target or any(not twin.channel for twin in twins))
