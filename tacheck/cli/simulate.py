"""tacheck simulate"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random

import click

from tacheck.api import Model
from tacheck.cli.arguments import load_model, model_argument, output_options
from tacheck.cli.dialogue import Dialogue
from tacheck.cli.pictures import Titled, TracePictures
from tacheck.cli.status import Status
from tacheck.cli.terminal import complain, show, show_json
from tacheck.loading import Loaded
from tacheck.render.choices import run_lines
from tacheck.render.report import FORMAT, Json, explanation_json, message_json, trace_json
from tacheck.render.text import explanation_lines, plain, plural
from tacheck.simulate.simulation import Simulation
from tacheck.trace.named import Trace


@click.command()
@model_argument
@click.option("--steps", type=click.IntRange(0), metavar="N", help="Take up to N steps at random, without asking.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="S", help="The same seed gives the same run.")
@output_options
def simulate(
    model: str,
    defines: Sequence[str],
    steps: int | None,
    seed: int,
    svg: Path | None,
    timeline: Path | None,
    as_json: bool,
) -> Status:
    """Step through a model, by hand or at random.

    Without --steps, commands are read from stdin; `help` lists them. --json, --svg and --timeline then give the run
    as it stands when you quit.
    """
    loaded = load_model(model, defines)
    pictures = TracePictures(svg, timeline, loaded.inputs)
    if not as_json:
        complain(*loaded.system.warnings)
    simulation = Model(loaded)._simulation()
    if steps is None:
        Dialogue(simulation, Random(seed), sys.stderr if as_json else sys.stdout).hold()
    else:
        simulation.wander(steps, Random(seed))
    trace = simulation.trace()
    if steps is not None and not as_json:
        _show_run(simulation, trace)
    how = "by hand" if steps is None else f"at random, seed {seed}"
    pictures.write({1: Titled(trace, _title(simulation, trace), f"Simulated {how}    {Path(loaded.name).name}")})
    if as_json:
        show_json(_document(loaded, simulation, trace))
    return Status.MODEL_FAILED if simulation.error else Status.SATISFIED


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


def _document(loaded: Loaded, simulation: Simulation, trace: Trace) -> Json:
    deadlock = simulation.deadlock()
    return {
        "format": FORMAT,
        "model": loaded.name,
        "warnings": list(map(message_json, loaded.system.warnings)),
        "trace": trace_json(trace),
        "explanations": [explanation_json(deadlock)] if deadlock else [],
        "error": simulation.error and message_json(simulation.error),
    }
