"""tacheck simulate"""

from __future__ import annotations

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

import click

from tacheck.apps.cli.arguments import load_model, model_argument, require_timed_automata
from tacheck.apps.cli.dialogue import Dialogue
from tacheck.apps.cli.outputs import Writing
from tacheck.apps.cli.pictures import TracePictures, output_options
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain, show, show_json
from tacheck.base.errors import InvalidError, Remark
from tacheck.language.loading import Loaded, compact, formula_of
from tacheck.model.runs.named import Trace
from tacheck.render.changes import Titled
from tacheck.render.choices import run_lines
from tacheck.render.report import FORMAT, Json, explanation_json, message_json, trace_json
from tacheck.render.text import explanation_lines, plain, plural
from tacheck.tools.simulate.saved import Misfit, read_saved, retrace
from tacheck.tools.simulate.simulation import Simulation


@click.command(cls=Writing)
@model_argument
@click.option("--steps", type=click.IntRange(0), metavar="N", help="Take up to N steps at random, without asking.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="S", help="The same seed gives the same run.")
@click.option("--load", type=click.Path(path_type=Path), metavar="FILE", help="Go on from a trace that --json wrote.")
@click.option("--result", type=click.IntRange(1), metavar="N", help="Which query's trace to load, if it has several.")
@click.option("--play", metavar="QUERY", help="Solve this game, and take the loser's side against the winner.")
@output_options
def simulate(
    model: str,
    defines: Sequence[str],
    steps: int | None,
    seed: int,
    load: Path | None,
    result: int | None,
    play: str | None,
    as_json: bool,
    **outputs: Any,
) -> Status:
    """Step through a model, by hand or at random.

    Without --steps, commands are read from stdin; `help` lists them. --json, the pictures and --html then give the
    run as it stands when you quit.
    """
    if result and not load:
        raise InvalidError("--result chooses a trace in the file of --load", hint="add --load FILE")
    if play and load:
        raise InvalidError("a game is played from its start", hint="leave out --load")
    loaded = load_model(model, defines)
    if not play:
        require_timed_automata(loaded, "exact steps")
    pictures = TracePictures(**outputs)
    pictures.choose_rows(loaded)
    if not as_json:
        complain(*loaded.system.warnings)
    simulation = _match(loaded, play) if play else Simulation(loaded.system.network)
    remarks = _resume(simulation, loaded, load, result) if load else []
    if not as_json:
        complain(*remarks)
    if steps is None:
        Dialogue(simulation, Random(seed), sys.stderr if as_json else sys.stdout).hold()
    else:
        simulation.wander(steps, Random(seed))
    trace = simulation.trace()
    overflows = simulation.network.overflows.news()
    if not as_json:
        complain(*overflows)
    if steps is not None and not as_json:
        _show_run(simulation, trace)
    how = "by hand" if steps is None else f"at random, seed {seed}"
    how = f"Continued from {load.name} {how}" if load else f"Simulated {how}"
    titled = Titled(trace, _title(simulation, trace), f"{how}    {loaded.label}")
    pictures.write({1: titled})
    if pictures.html:
        from tacheck.render.pages.answers import run_page
        from tacheck.render.pages.viewer import Shown

        shown = Shown(1, trace, titled.title, how, list(filter(None, [simulation.deadlock()])), simulation.error)
        pictures.write_page(run_page(loaded, loaded.label, shown, pictures.shown))
    if as_json:
        show_json(_document(loaded, simulation, trace, [*remarks, *overflows]))
    return Status.MODEL_FAILED if simulation.error else Status.SATISFIED


def _match(loaded: Loaded, query: str) -> Simulation:
    from tacheck.tools.simulate.match import match_for  # numpy is slow to import

    return match_for(loaded, formula_of(query))


def _resume(simulation: Simulation, loaded: Loaded, path: Path, number: int | None) -> list[Remark]:
    trace, constants = read_saved(path, number)
    difference = None
    if constants is not None and constants != loaded.constants:
        difference = f"it was made {_with(constants)}, and this run is {_with(loaded.constants)}"
    try:
        simulation.resume(retrace(simulation.network, trace))
    except Misfit as misfit:
        raise InvalidError(f"the trace does not fit {loaded.name}: {misfit}", hint=difference, file=str(path)) from None
    return [Remark(f"the trace fits, but {difference}", file=str(path))] if difference else []


def _with(constants: Mapping[str, Any]) -> str:
    defines = (f"-D {shlex.quote(f'{name}={compact(value)}')}" for name, value in constants.items())
    return f"with {' '.join(defines)}" if constants else "without -D"


def _title(simulation: Simulation, trace: Trace) -> str:
    if simulation.error:
        return f"The model fails at time {simulation.now}"
    if simulation.deadlock():
        return f"Deadlock at time {simulation.now}"
    return f"A run of {plural(len(trace.steps), 'step')}, to time {simulation.now}"


def _show_run(simulation: Simulation, trace: Trace) -> None:
    show(run_lines(trace))
    if simulation.error:
        complain(simulation.error)
    elif deadlock := simulation.deadlock():
        show([[], plain(f"Deadlock after {plural(len(trace.steps), 'step')}.", "bold red")])
        show(explanation_lines(deadlock))
    elif simulation.is_over:
        show([[], plain(simulation.news, "bold")])


def _document(loaded: Loaded, simulation: Simulation, trace: Trace, remarks: Sequence[Remark]) -> Json:
    deadlock = simulation.deadlock()
    return {
        "format": FORMAT,
        "model": loaded.name,
        "constants": loaded.constants,
        "warnings": list(map(message_json, [*loaded.system.warnings, *remarks])),
        "trace": trace_json(trace),
        "explanations": [explanation_json(deadlock)] if deadlock else [],
        "error": simulation.error and message_json(simulation.error),
    }
