"""The options that say how queries are answered."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, get_args

import click

from tacheck.apps.cli.arguments import F
from tacheck.verify.query.options import EngineName, Options, Order, TimeMode, TraceKind, parse_size
from tacheck.verify.query.sampling import PARAMETERS


def _choice(name: str, choices: object, help_: str) -> Callable[[F], F]:
    return click.option(
        name, type=click.Choice(get_args(choices)), default=get_args(choices)[0], show_default=True, help=help_
    )


def _share(name: str, help_: str) -> Callable[[F], F]:
    return click.option(f"--{name}", type=float, metavar="P", help=f"{help_}  [default: {PARAMETERS[name][2]}]")


def time_option(command: F) -> F:
    help_ = "auto and dense answer only what is proven for real delays; integer asks about whole delays."
    return _choice("--time", TimeMode, help_)(command)


def limit_options(scope: str) -> Callable[[F], F]:
    """The three that every command that searches takes. `scope` says what they limit."""
    timeout = click.option(
        "--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help=f"For {scope}."
    )
    memory = click.option("--max-memory", metavar="SIZE", help="As in 500M or 2G.  [default: 3/4 of what is free]")
    threads = click.option("--threads", type=click.IntRange(1), metavar="N", help="[default: the cores available]")
    return lambda command: timeout(memory(threads(command)))


def search_options(command: F) -> F:
    """Their values are the settings for `options_of`."""
    options = (
        _choice("--trace", TraceKind, "Any run, the fewest steps, the least time, or no run."),
        _choice("--order", Order, "Breadth first, depth first, or random walks."),
        click.option("--seed", type=int, default=0, help="For random walks and statistical queries."),
        time_option,
        click.option(
            "--divergent", is_flag=True, help="For E[], A<> and -->: only runs in which time grows without bound."
        ),
        click.option("--max-states", type=click.IntRange(1), metavar="N", help="For each query."),
        limit_options("each query"),
        _choice("--engine", EngineName, "For tests and measurements."),
        _share("alpha", "Statistical queries: the chance that an interval misses, or that a true hypothesis fails."),
        _share("beta", "The chance that a false hypothesis passes."),
        _share("epsilon", "How far the ends of a probability's interval may lie from the estimate."),
        _share("delta", "How near to its threshold a probability may be left unknown."),
        click.option("--runs", type=click.IntRange(1), metavar="N", help="Where a query does not say how many."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def options_of(settings: Mapping[str, Any]) -> Options:
    size = settings["max_memory"]
    return Options(**{**settings, "max_memory": None if size is None else parse_size(size)})
