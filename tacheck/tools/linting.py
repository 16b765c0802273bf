"""All that can be said against a model and its queries without running them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from tacheck.base.errors import Error, Errors, Remark, Span
from tacheck.language.syntax.queries import (
    is_about_games,
    is_statistical,
    is_strategic,
    parse_query,
    parse_strategic,
    without_under,
)
from tacheck.language.typecheck.lint import advice
from tacheck.language.typecheck.queries import check_formula, check_game
from tacheck.language.typecheck.system import System
from tacheck.verify.analysis.usage import Usage

M = TypeVar("M", Error, Remark)


def lint(system: System, formulas: Sequence[Span]) -> tuple[list[Error], list[Remark]]:
    errors, warnings, for_runs = list[Error](), list(system.warnings), None
    sampled = [formula for formula in formulas if is_statistical(formula)]
    symbolic = [formula for formula in formulas if system.refusals and _is_symbolic(formula)]
    if not system.refusals:
        try:
            Usage(system.network)
        except Error as error:
            errors.append(error)
    elif symbolic:
        errors += system.refusals
    elif not sampled and not any(map(is_about_games, formulas)):
        warnings.append(Remark.of(system.explained_refusal()))
    for formula in (formula for formula in formulas if formula not in symbolic):
        try:
            warnings += _warnings(formula, system)
        except Error as error:
            if error._is_bad_input:
                errors.append(error)
            else:
                warnings.append(Remark.of(error))
    if sampled and system.for_runs:
        with suppress(Errors):  # the queries have met them
            for_runs = system.for_runs()
    return _distinct(errors), _distinct([*warnings, *advice(system, for_runs)])


def _is_symbolic(formula: Span) -> bool:
    """Whether it asks for a search, unlike a statistical query, a game query or a line of prose."""
    try:
        parse_query(formula)
    except Error:
        return False
    return True


def _warnings(formula: Span, system: System) -> Sequence[Remark]:
    if is_about_games(formula):
        formula = without_under(formula)[0]
        system = system if is_statistical(formula) else system.as_game()
    if is_strategic(formula):
        return check_game(game, system)[1] if (game := parse_strategic(formula).game) else []
    if is_statistical(formula):
        from tacheck.statistical.runs.experiment import check_experiment

        return check_experiment(formula, system).warnings
    return check_formula(formula, system).warnings


def _distinct(messages: Sequence[M]) -> list[M]:
    """Each statistical query repeats what it has against the model."""
    return list({(each.file, each.line, each.column, each.message): each for each in messages}.values())
