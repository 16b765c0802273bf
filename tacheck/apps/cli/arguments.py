"""The arguments and options that several commands take."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from tacheck.apps.cli.terminal import complain
from tacheck.base.errors import Errors, InvalidError, Remark, Span
from tacheck.language.loading import Loaded, formula_of, load_file, read_formulas
from tacheck.language.syntax.queries import is_formula, is_statistical

F = TypeVar("F", bound=Callable[..., Any])


def _remember_model(context: click.Context, _: click.Parameter, model: str) -> str:
    """For the JSON document that reports an error."""
    context.ensure_object(dict)["model"] = model
    return model


def _remember_permission(context: click.Context, _: click.Parameter, is_given: bool) -> None:
    context.ensure_object(dict)["allow_libraries"] = is_given


def allows_libraries() -> bool:
    return bool(click.get_current_context().ensure_object(dict).get("allow_libraries"))


def model_argument(command: F) -> F:
    """For a command that runs the model."""
    help_ = "Let the model's `import` load native code, which can do whatever you can."
    flag = click.option(
        "--allow-libraries", is_flag=True, expose_value=False, callback=_remember_permission, help=help_
    )
    return model_to_read(flag(command))


def model_to_read(command: F) -> F:
    """For a command that does not run the model, and so loads it with `to_run=False`."""
    help_ = "Replace the value of a global constant, as in -D N=4 or -D 'PACE={1,2,5}'."
    defines = click.option("-D", "defines", multiple=True, metavar="NAME=VALUE", help=help_)
    return click.argument("model", callback=_remember_model, is_eager=True)(defines(command))


def _refuse_stray_define(_context: click.Context, _: click.Parameter, queries: str | None) -> str | None:
    """A shell makes two words of an unquoted PACE={1,2}, and the second would be taken for the query file."""
    if queries and re.match(r"\w+=[^=]*$", queries) and not os.path.exists(queries):
        hint = "each constant needs a -D of its own, and a list needs quotes, as in -D 'PACE={1,2,5}'"
        raise InvalidError(f"{queries} is not a query file", hint=hint)
    return queries


def query_arguments(command: F) -> F:
    formulas = click.option("-q", "--query", "formulas", multiple=True, metavar="FORMULA", help="A query; repeatable.")
    file = click.argument("queries", required=False, metavar="[QUERIES.q]", callback=_refuse_stray_define)
    return file(formulas(command))


def split_defines(defines: Sequence[str]) -> tuple[dict[str, str], list[Remark]]:
    constants, repeated = dict[str, str](), []
    for define in defines:
        name, equals, value = define.partition("=")
        if not equals:
            raise InvalidError(f"-D {define} has no value", hint="write -D NAME=VALUE")
        if name.strip() in constants:
            repeated.append(Remark(f"-D {name.strip()} is given twice, and only its last value counts"))
        constants[name.strip()] = value
    return constants, repeated


def load_model(model: str, defines: Sequence[str], *, to_run: bool = True) -> Loaded:
    constants, repeated = split_defines(defines)
    for name, value in constants.items():
        if re.match(r"[-\w\s.]*(\.\.|,)|\s*\[", value):
            hint = f"write an array as in -D '{name}={{1,2,5}}'; to try several values in turn, use `tacheck sweep`"
            raise InvalidError(f"-D {name}={value} is not one value", hint=hint)
    loaded = load_file(model, constants, allow_libraries=allows_libraries(), to_run=to_run)
    return loaded._replace(system=loaded.system.but(warnings=(*repeated, *loaded.system.warnings)))


def require_timed_automata(loaded: Loaded, what: str) -> None:
    """Refuses a model that only random runs can make sense of."""
    if loaded.system.refusals:
        error = loaded.system.refusals[0]
        error.message += f"; this model has no {what}, but `tacheck check` answers statistical queries about it"
        raise error


def chosen_formulas(loaded: Loaded, formulas: Sequence[str], queries: str | None) -> list[Span]:
    if formulas:
        if queries:
            complain(Remark("not read, since -q is given", file=queries))
        return list(filter(is_formula, (formula_of(formula, "-q") for formula in formulas)))
    if queries and re.search(r"<>|\[\]|<=|-->|^(sup|inf|bounds)\b.*:", queries) and not os.path.exists(queries):
        raise InvalidError("there is no such file", hint="a formula goes after -q", file=queries)
    return read_formulas(Path(queries), queries) if queries else loaded.own_formulas()


def required_formulas(loaded: Loaded, formulas: Sequence[str], queries: str | None) -> list[Span]:
    if asked := chosen_formulas(loaded, formulas, queries):
        if loaded.system.refusals and not any(map(is_statistical, asked)):
            raise Errors([loaded.system.explained_refusal(), *loaded.system.refusals[1:]])
        return asked
    hint = f"give one with -q 'A[] not deadlock', or put some in {Path(loaded.name).with_suffix('.q')}"
    raise InvalidError("there are no queries", hint=hint, file=queries or loaded.name)
