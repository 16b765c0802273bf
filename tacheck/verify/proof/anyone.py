"""If no two processes get to `P(i).cs && P(j).cs`, then `P(1)` and `P(2)` do not.

That needs no premise: the wider target has the query's own among its alternatives, and fails wherever that does unless
it holds. But it names nobody, so symmetry can sort all the processes, and not only those that the query leaves out.
"""

from __future__ import annotations

from itertools import combinations
from math import prod
from typing import Any

from tacheck.language.typecheck.conditions import logical
from tacheck.model import code as c
from tacheck.model.network import Network, Process
from tacheck.model.types import BOOL, Int
from tacheck.verify.analysis.termination import may_not_end
from tacheck.verify.proof.terms import Conclusion, Proof, together
from tacheck.verify.query.disjuncts import MOST_INSTANCES
from tacheck.verify.query.question import Question, Reach

_PROOF = Proof(("by anyone, as no other processes in the place of those named get there either",))


def for_anyone(network: Network, question: Question) -> Reach | None:
    """None if it names no process that shares its template, or too many; or if a function might hang in another."""
    families = {process: own for own in network.templates.values() if len(own) > 1 for process in own}
    names: dict[tuple[int, Int], c.Read] = {}

    def unnamed(part: Any) -> Any:
        match part:
            case c.Owner((Process() as process,), ()) if process in families:
                twins = families[process]
                type_ = Int(0, len(twins) - 1)
                anyone = c.Read(c.NOWHERE, type_, c.Variable(None, "anyone", type_, c.Space.LOCAL))
                return c.Owner(tuple(twins), ((names.setdefault((twins.index(process), type_), anyone), type_),))
            case c.Node():
                return type(part)(*(unnamed(getattr(part, field)) for field in part.__match_args__))
        return tuple(map(unnamed, part)) if type(part) is tuple else part

    if not isinstance(question, Reach) or question.notes_edges or may_not_end(question.target):
        return None
    target = unnamed(question.target)
    if not names or prod(len(type_.values) for _, type_ in names) > MOST_INSTANCES:
        return None
    differ = [c.Binary(c.NOWHERE, BOOL, "!=", a, b) for a, b in combinations(names.values(), 2) if a.type == b.type]
    target = logical(c.NOWHERE, "&&", [*differ, target])
    for (_, type_), name in names.items():
        target = c.Quantified(c.NOWHERE, target.type, "exists", name.variable, type_.values, target)
    return Reach(target)


def nor_those_named(wider: Conclusion) -> Conclusion | None:
    return wider._replace(proof=together([_PROOF, wider.proof])) if wider.proof and not wider.run else None
