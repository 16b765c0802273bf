"""tacheck solve"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from tacheck.apps.cli.arguments import F
from tacheck.apps.cli.options import limit_options, options_of
from tacheck.apps.cli.outputs import GRAPH, Writing, format_named, write_file
from tacheck.apps.cli.pictures import TracePictures, output_options, write_drawing
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import progress_line, show, show_json, tell
from tacheck.apps.puzzles.bridge import Bridge
from tacheck.apps.puzzles.greedy import greedy_plan
from tacheck.apps.puzzles.plan import LARGEST, Plan
from tacheck.apps.puzzles.river import MOST_OF_A_KIND, humans_and_zombies, wolf_goat_cabbage
from tacheck.apps.puzzles.search import Puzzle, find_plan, loaded_model, trace_of
from tacheck.apps.puzzles.story import plan_json, story_lines, summary, undecided_json
from tacheck.model.runs.named import renamed
from tacheck.native.budget import LimitReached
from tacheck.render.changes import Titled
from tacheck.render.text import plain
from tacheck.verify.query.options import Options, Order

_LARGE_PARTY = 21  # walkers: from here on a search soon has a plan, but may take very long to prove the best


class _TakesManyTimes(Writing):
    """In click an option has a fixed number of values, so `-t 1 2 5` becomes `-t 1,2,5` before it is parsed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        joined: list[str] = []
        in_times = False
        for argument in args:
            if joined[-1:] in (["-t"], ["--times"]):
                joined.append(argument)
            elif in_times and not re.match(r"-\D", argument):
                joined[-1] += f",{argument}"
            else:
                joined.append(argument)
                in_times = argument.startswith(("-t", "--times"))
        return super().parse_args(ctx, joined)


def _times(_context: click.Context, _parameter: click.Parameter, values: Sequence[str]) -> list[int]:
    words = " ".join(values).replace(",", " ").split()
    if not words:
        raise click.BadParameter("give a time for each walker, as in -t 1 2 5 10")
    for word in words:
        if not re.fullmatch(r"[0-9]{1,10}", word) or not 1 <= int(word) <= LARGEST:
            raise click.BadParameter(f"a time is a whole number from 1 to {LARGEST}, not '{word}'")
    return list(map(int, words))


def _number(name: str, default: int, help_: str, least: int = 0, most: int | None = MOST_OF_A_KIND) -> Callable[[F], F]:
    return click.option(
        name, type=click.IntRange(least, most), default=default, show_default=True, metavar="N", help=help_
    )


def _common_options(command: F) -> F:
    help_ = "bfs finds the best plan; dfs and random, the first one within the limit."
    order = click.option("--order", type=click.Choice(get_args(Order)), default="bfs", show_default=True, help=help_)
    help_ = "Draw every situation and crossing: .svg, .png, .pdf, .dot or .graphml."
    graph = click.option("--graph", type=GRAPH, help=help_)
    return order(limit_options("each search")(graph(output_options(command))))


@click.group()
def solve() -> None:
    """Solve a crossing puzzle, and tell the story.

    The plan goes to stdout and the summary to stderr. The exit code is 0 if there is a plan within the limit, else 1.
    """


@solve.command("bridge", cls=_TakesManyTimes)
@click.option(
    "-t",
    "--times",
    multiple=True,
    default=["1 2 5 10"],
    callback=_times,
    metavar="T...",
    help="How long each walker takes to cross.  [default: 1 2 5 10]",
)
@click.option("-l", "--limit", type=click.IntRange(0), metavar="T", help="How long the torch burns; 0 means for ever.")
@_number("--capacity", 2, "How many the bridge holds.", least=1, most=None)
@click.option(
    "-m",
    "--method",
    type=click.Choice(["auto", "search", "greedy"]),
    default="auto",
    show_default=True,
    help=f"The checker, or Rote's rule for a capacity of 2; auto takes the rule from {_LARGE_PARTY} walkers on.",
)
@_common_options
def _bridge(times: list[int], limit: int | None, capacity: int, method: str, **settings: Any) -> Status:
    """A party crosses a narrow bridge with one torch."""
    bridge, limit = Bridge(times, capacity), limit or None
    if method == "auto" and len(times) >= _LARGE_PARTY and capacity == 2 and settings["order"] == "bfs":
        tell("So large a party is planned by Rote's rule. --method search asks the checker.")
        method = "greedy"
    if method == "greedy":
        return _answer(bridge, limit, greedy_plan(bridge), **settings)
    return _answer(bridge, limit, **settings)


@solve.command("wolf-goat-cabbage", cls=Writing)
@_number("--farmers", 1, "Only they can row.")
@_number("--wolves", 1, "They eat goats, unless a farmer is there.")
@_number("--goats", 1, "They eat cabbages, unless a farmer is there.")
@_number("--cabbages", 1, "They eat nothing.")
@_number("--boat", 2, "Its places, the farmer's included.", least=1, most=None)
@_common_options
def _wolf_goat_cabbage(farmers: int, wolves: int, goats: int, cabbages: int, boat: int, **settings: Any) -> Status:
    """A farmer ferries them, and nothing may be eaten."""
    return _answer(wolf_goat_cabbage(farmers, wolves, goats, cabbages, boat), **settings)


@solve.command("zombies", cls=Writing, short_help="Humans and zombies cross a river.")
@_number("--humans", 3, "They may not be outnumbered on a bank.")
@_number("--zombies", 3, "They can row too.")
@_number("--boat", 2, "Its places.", least=1, most=None)
@_common_options
def _zombies(humans: int, zombies: int, boat: int, **settings: Any) -> Status:
    """They share a boat with humans, who may never be outnumbered."""
    return _answer(humans_and_zombies(humans, zombies, boat), **settings)


def _answer(
    puzzle: Puzzle,
    limit: int | None = None,
    known: Plan | None = None,
    *,
    graph: Path | None,
    as_json: bool,
    **outputs: Any,
) -> Status:
    options = options_of({name: outputs.pop(name) for name in ("order", "timeout", "max_memory", "threads")})
    pictures = TracePictures(**outputs)
    if outputs["show"]:
        pictures.choose_rows(loaded_model(puzzle))
    try:
        with progress_line() as listener:
            plan = known or find_plan(puzzle, options, limit, listener)
    except LimitReached as reason:
        if as_json:
            show_json(undecided_json(puzzle))
        tell(f"It is unknown whether there is a plan: {reason}.")
        return Status.UNKNOWN
    if plan and not as_json:
        show(story_lines(puzzle, plan))
    tell(summary(plan, limit))
    if pictures.wanted or pictures.html:
        _draw_plan(puzzle, plan, summary(plan, limit), pictures)
    is_drawn = not graph or _draw_graph(puzzle, plan, graph, options)
    if as_json:  # last, so that a picture that fails leaves its error as the only document
        show_json(plan_json(puzzle, plan, limit))
    if not is_drawn:
        return Status.UNKNOWN
    return Status.SATISFIED if plan and plan.fits(limit) else Status.NOT_SATISFIED


def _draw_plan(puzzle: Puzzle, plan: Plan | None, outcome: str, pictures: TracePictures) -> None:
    titled, loaded = None, loaded_model(puzzle)
    if plan:
        title = f"Everyone is across at time {plan.total}" + " (the earliest possible)" * plan.is_best
        titled = Titled(renamed(trace_of(puzzle, plan, loaded), puzzle.as_in_plan), title, puzzle.introduce())
        pictures.shown = frozenset(map(puzzle.as_in_plan, pictures.shown))
        pictures.write({1: titled})
    elif pictures.wanted:
        tell("Without a plan there is nothing to draw.")
    if pictures.html:
        from tacheck.render.pages.answers import run_page
        from tacheck.render.pages.viewer import Shown

        story = list(story_lines(puzzle, plan)) if plan else [plain(f"{puzzle.introduce()}.")]
        shown = Shown(1, titled.trace, titled.title, "") if titled else None
        pictures.write_page(run_page(loaded, puzzle.model, shown, pictures.shown, outcome, story))


def _draw_graph(puzzle: Puzzle, plan: Plan | None, path: Path, options: Options) -> bool:
    """False if a limit was reached."""
    from tacheck.apps.puzzles.graph import PuzzleGraph
    from tacheck.render.stategraph import graphml

    try:
        graph = PuzzleGraph(puzzle, plan, options)
    except LimitReached as limit:
        tell(f"There is no graph: {limit}.")
        return False
    tell(" ".join(graph.notes))
    if (format_ := format_named(path)) == "graphml":
        write_file(path, graphml(graph.networkx()))
    else:
        write_drawing(path, graph.dot(), format_)
    return True
