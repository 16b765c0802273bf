"""The statistical query that comes nearest to one that a search could not finish."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tacheck.model import code as c
from tacheck.model.network import Kind, Query
from tacheck.verify.analysis.usage import Usage
from tacheck.verify.result import Explanation

_MODALITIES = {Kind.POSSIBLY: "<>", Kind.EVENTUALLY: "<>", Kind.INVARIANTLY: "[]", Kind.POTENTIALLY_ALWAYS: "[]"}


def sampling_instead(query: Query, formula: str, usage: Usage) -> Iterator[Explanation]:
    if usage.network.has_priorities or any(isinstance(node, c.Deadlock) for node in c.walk(query.written)):
        return
    # Time enough for the slowest part of the model to act ten times
    horizon = min(max(100, 10 * max((abs(atom.bound or 0) for atom in usage.atoms), default=0)), 10**9)
    if query.kind in _MODALITIES:
        predicate = re.sub(r"^.*?[>\]]\s*", "", formula, count=1)
        instead = f"Pr[<={horizon}]({_MODALITIES[query.kind]} {predicate})"
    elif len(query.items) == 1 and (plain := re.match(r"(sup|inf)\s*:\s*(.*)", formula)):
        instead = f"E[<={horizon}]({'max' if plain[1] == 'sup' else 'min'}: {plain[2]})"
    else:
        return
    message = f"Random runs can estimate it, if each location without an invariant has a rate: {instead}"
    yield Explanation("sampling", message)
