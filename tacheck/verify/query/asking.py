"""The questions that a query comes to."""

from __future__ import annotations

from typing import assert_never

from tacheck.model import code as c
from tacheck.model.network import Kind, Query
from tacheck.verify.query.cases import cases
from tacheck.verify.query.options import Options
from tacheck.verify.query.premise import premise_of, without_clocks
from tacheck.verify.query.question import TRUE, Lasso, Objective, Optimise, Question, Reach, Values

_OBJECTIVES = {"shortest": Objective.STEPS, "fastest": Objective.TIME, "cheapest": Objective.COST}


def questions_of(query: Query, options: Options) -> list[list[Question]]:
    """For each item of the query, its cases. A query that is true or false has one item with one case."""
    target = query.target or TRUE
    premise = premise_of(query) if query.kind in (Kind.INVARIANTLY, Kind.LEADS_TO) else None
    noted = without_clocks(premise.holds) if premise else None
    match query.kind:
        case Kind.POSSIBLY | Kind.INVARIANTLY:
            objective = _OBJECTIVES.get(options.trace)
            return [[Optimise(target, objective) if objective else Reach(target, noted)]]
        case Kind.POTENTIALLY_ALWAYS | Kind.EVENTUALLY | Kind.LEADS_TO:
            assert query.stay
            return [[Lasso(query.stay, query.target, options.divergent, noted)]]
        case Kind.SUP | Kind.INF:
            return [_extremes(target, item, maximises=query.kind is Kind.SUP) for item in query.items]
        case Kind.BOUNDS:
            return [[Values(*case) for case in cases(target, item)] for item in query.items]
        case Kind.CONTROL:
            raise AssertionError("a game is no Query")
        case _:
            assert_never(query.kind)


def _extremes(target: c.Expr, item: c.Expr, *, maximises: bool) -> list[Question]:
    if isinstance(item, c.Read) and item.variable is c.COST:
        return [Optimise(target, Objective.COST)]
    return [Optimise(*case, maximises) for case in cases(target, item)]
