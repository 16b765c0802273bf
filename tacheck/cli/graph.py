"""tacheck graph"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from tacheck.api import Model
from tacheck.cli import terminal
from tacheck.cli.arguments import OUTPUT, load_model, model_argument
from tacheck.cli.pictures import format_of, write_drawing, write_picture
from tacheck.cli.status import Status
from tacheck.cli.terminal import complain, tell
from tacheck.errors import InvalidError, RunError
from tacheck.loading import formula_of
from tacheck.network.model import Kind
from tacheck.render.stategraph import choose_names, graphml, size_of, state_graph, state_graph_dot
from tacheck.render.text import trace_lines
from tacheck.simulate import DEFAULT_STATES
from tacheck.syntax.queries import formula_text
from tacheck.typecheck.queries import Checked

_FORMATS = ("svg", "png", "pdf", "dot", "graphml")
_MARKS = {Kind.POSSIBLY: "goal", Kind.INVARIANTLY: "violation"}


@click.command()
@model_argument
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="FILE", help=".svg, .png, .pdf, .dot or .graphml")
@click.option("--ticks", is_flag=True, help="A node for each whole value of the clocks, too.")
@click.option("--show", multiple=True, metavar="NAMES", help="Only these processes and variables in the labels.")
@click.option("--hide", multiple=True, metavar="NAMES", help="Not these processes and variables in the labels.")
@click.option("-q", "--query", metavar="FORMULA", help="Mark what an E<> seeks or an A[] forbids, and a run to it.")
@click.option(
    "--max-states", type=click.IntRange(1), default=DEFAULT_STATES, show_default=True, metavar="N", help="Cut it here."
)
def graph(
    model: str,
    defines: Sequence[str],
    output: Path,
    ticks: bool,
    show: Sequence[str],
    hide: Sequence[str],
    query: str | None,
    max_states: int,
) -> Status:
    """Draw or export the state graph.

    A node is the locations and variables of a reachable state; the delays are on the edges. NAMES are separated by
    commas: --show Train,len shows every Train with its own variables, and len.
    """
    loaded = load_model(model, defines)
    inputs = loaded.inputs
    format_ = format_of(output, _FORMATS, inputs)
    complain(*loaded.system.warnings)
    subject = Model(loaded)
    asked = None if query is None else _checked(query, subject)
    choice = choose_names(loaded.system.network, show, hide)
    try:
        space = subject._state_space(max_states, ticks, asked)
    except RunError as error:
        if error.trace:
            terminal.show(trace_lines(error.trace))
        raise
    mark, notes = _MARKS[asked.query.kind] if asked else "", list(space.caveats)
    if asked and not any(node.goal for node in space.nodes):
        notes.append(f"No state in this graph is a {mark}.")
    for line in (f"{size_of(space)}.", *notes):
        tell(line)
    if any(node.cut for node in space.nodes):
        tell("A higher --max-states explores further.")
    if format_ == "graphml":
        write_picture(output, graphml(state_graph(space, choice)))
        return Status.SATISFIED
    title = f"The states of {Path(loaded.name).name}" + f" with {', '.join(defines)}" * bool(defines)
    heading = [formula_text(formula_of(query))] if query else []
    source = state_graph_dot(space, title, [*heading, *notes], choice, mark)
    return Status.SATISFIED if write_drawing(output, source, format_, inputs) else Status.BAD_INPUT


def _checked(text: str, model: Model) -> Checked:
    formula = formula_of(text, "-q")
    checked = model._checked(formula)
    if checked.query.kind not in _MARKS:
        raise InvalidError("a graph can only show an E<> or an A[] query", formula, hint="try `tacheck check --svg`")
    complain(*checked.warnings)
    return checked
