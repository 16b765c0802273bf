"""The statistical query that comes nearest to one that a search could not finish."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tacheck.model import code as c
from tacheck.model.network import Kind, Network, Query
from tacheck.verify.result import Explanation

_MODALITIES = {Kind.POSSIBLY: "<>", Kind.EVENTUALLY: "<>", Kind.INVARIANTLY: "[]", Kind.POTENTIALLY_ALWAYS: "[]"}


def sampling_instead(query: Query, formula: str, network: Network) -> Iterator[Explanation]:
    if network.has_priorities or any(isinstance(node, c.Deadlock) for node in c.walk(query.written)):
        return
    if query.kind in _MODALITIES:
        predicate = re.sub(r"^.*?[>\]]\s*", "", formula, count=1)
        instead = f"Pr[<=T]({_MODALITIES[query.kind]} {predicate})"
    elif len(query.items) == 1 and (plain := re.match(r"(sup|inf)\s*:\s*(.*)", formula)):
        instead = f"E[<=T]({'max' if plain[1] == 'sup' else 'min'}: {plain[2]})"
    else:
        return
    # No number stands for T. One that is too small gives a confident estimate of 0, and only a search could tell.
    message = f"Random runs can estimate it, if each location without an invariant has a rate: {instead}"
    yield Explanation("sampling", f"{message}, with T the time that a whole run may take")
