"""tacheck graph"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

import click

from tacheck.apps.cli import terminal
from tacheck.apps.cli.arguments import F, load_model, model_argument, require_timed_automata
from tacheck.apps.cli.options import limit_options, options_of
from tacheck.apps.cli.outputs import GRAPH, Writing, format_named, write_file
from tacheck.apps.cli.pictures import write_drawing
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain, progress_line, tell
from tacheck.base.errors import InvalidError, RunError
from tacheck.language.loading import formula_of
from tacheck.language.syntax.queries import formula_text
from tacheck.language.typecheck.queries import Checked, check_formula
from tacheck.language.typecheck.system import System
from tacheck.model.network import Kind
from tacheck.native.budget import LimitReached
from tacheck.render.stategraph import false_path, graphml, merging_note, size_of, state_graph
from tacheck.render.statepicture import state_graph_dot
from tacheck.render.text import trace_lines
from tacheck.tools.batch import Verifier
from tacheck.tools.simulate import DEFAULT_EXPLORED, DEFAULT_STATES
from tacheck.tools.simulate.advice import READABLE, Advice, advise
from tacheck.tools.simulate.graphs import folding_of, state_space
from tacheck.tools.simulate.names import choose_names
from tacheck.verify.query.options import TraceKind

_MARKS = {Kind.POSSIBLY: "goal", Kind.INVARIANTLY: "violation"}


def _count(name: str, default: int, help_: str) -> Callable[[F], F]:
    return click.option(name, type=click.IntRange(1), default=default, show_default=True, metavar="N", help=help_)


@click.command(cls=Writing)
@model_argument
@click.option("-o", "--output", type=GRAPH, required=True, help=".svg, .png, .pdf, .dot or .graphml")
@click.option("--at", metavar="PREDICATE", help="Only the states where this holds are nodes.")
@click.option("--by", multiple=True, metavar="NAMES", help="States that agree on these are one node.")
@click.option("--ticks", is_flag=True, help="A node for each whole value of the clocks, too.")
@click.option("--show", multiple=True, metavar="NAMES", help="Only these processes and variables in the labels.")
@click.option("--hide", multiple=True, metavar="NAMES", help="Not these processes and variables in the labels.")
@click.option("-q", "--query", metavar="FORMULA", help="Mark what an E<> seeks or an A[] forbids, and a run to it.")
@click.option(
    "--trace",
    type=click.Choice(get_args(TraceKind)),
    default="shortest",
    show_default=True,
    help="The run that -q marks: the fewest steps, the least time, or none.",
)
@_count("--max-states", DEFAULT_STATES, "Cut the graph at this many nodes.")
@_count("--max-explored", DEFAULT_EXPLORED, "Explore this many states, clock values and all.")
@limit_options("finding the graph")
def graph(
    model: str,
    defines: Sequence[str],
    output: Path,
    at: str | None,
    by: Sequence[str],
    ticks: bool,
    show: Sequence[str],
    hide: Sequence[str],
    query: str | None,
    trace: TraceKind,
    max_states: int,
    max_explored: int,
    **limits: Any,
) -> Status:
    """Draw or export the state graph.

    A node is the locations and variables of a reachable state; the delays are on the edges. --at and --by fold a
    large graph into a small one. NAMES are processes and variables, separated by commas: Train is every train, and
    Train(0) is one.
    """
    options = options_of({**limits, "trace": trace})
    loaded = load_model(model, defines)
    require_timed_automata(loaded, "state graph")
    format_ = format_named(output)
    complain(*loaded.system.warnings)
    verifier = Verifier(loaded)
    asked = None if query is None else _checked(query, loaded.system)
    choice = choose_names(loaded.system.network, show, hide)
    folding = folding_of(loaded.system, None if at is None else formula_of(at, "--at"), by)
    try:
        with progress_line() as progress:
            space = state_space(
                verifier,
                max_states,
                options,
                max_explored=max_explored,
                ticks=ticks,
                folding=folding,
                marked=asked,
                progress=progress,
            )
    except LimitReached as reason:
        tell(f"There is no graph: {reason}. A lower --max-{'explored' if folding else 'states'} cuts it sooner.")
        return Status.UNKNOWN
    except RunError as error:
        if error.trace:
            terminal.show(trace_lines(error.trace))
        raise
    space = space._replace(run=[]) if trace == "none" else space
    mark, notes = (
        _MARKS[asked.query.kind] if asked else "",
        [*space.caveats, *filter(None, [merging_note(space)])],
    )
    if asked and not any(node.goal for node in space.nodes):
        notes.insert(0, f"No state in this graph is a {mark}.")
    for line in (f"{size_of(space)}.", *notes):
        tell(line)
    if path := false_path(space, choice):
        tell("One of them:")
        for line in path if len(path) < 10 else [*path[:2], "...", *path[-6:]]:
            tell(f"  {line}")
    if any(node.cut for node in space.nodes):
        limit = "--max-explored" if len(space.nodes) < max_states else "--max-states"
        tell(f"A higher {limit} explores further.")
    if format_ == "graphml":
        write_file(output, graphml(state_graph(space, choice)))
        return Status.SATISFIED
    if len(space.nodes) > READABLE:
        _advise(advise(verifier.prepared, folding.at if folding else None), model, defines, at, output)
    folded = [*([f"where {' '.join(at.split())}"] if at else []), *([f"merged by {', '.join(by)}"] if by else [])]
    heading = [
        *([f"States {', '.join(folded)}"] if folded else []),
        *([formula_text(formula_of(query))] if query else []),
    ]
    run = "fastest" if trace == "fastest" else "shortest"
    source = state_graph_dot(space, f"The states of {loaded.label}", [*heading, *notes], choice, mark, run)
    return Status.SATISFIED if write_drawing(output, source, format_) else Status.BAD_INPUT


def _advise(advice: Sequence[Advice], model: str, defines: Sequence[str], at: str | None, output: Path) -> None:
    if not advice:
        tell("That is a lot to read. --by NAMES merges states, and --at PREDICATE leaves out those in between.")
        return
    tell("That is a lot to read. For a smaller picture, try:")
    given = [*(word for define in defines for word in ("-D", define)), *(["--at", at] if at else [])]
    for option, value, nodes, is_exact in advice:
        command = shlex.join(["tacheck", "graph", model, *given, option, value, "-o", str(output)])
        tell(f"  {command}    # {'about ' * (not is_exact)}{nodes} nodes")


def _checked(text: str, system: System) -> Checked:
    formula = formula_of(text, "-q")
    checked = check_formula(formula, system)
    if checked.query.kind not in _MARKS:
        raise InvalidError("a graph can only show an E<> or an A[] query", formula, hint="try `tacheck check --svg`")
    complain(*checked.warnings)
    return checked
