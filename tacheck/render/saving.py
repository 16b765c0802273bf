"""Traces and models as files, by the ending of the name: what `Trace.save` and `Model.save` do."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from tacheck.base.outputs import format_of, write_output
from tacheck.language.loading import Loaded
from tacheck.model.runs.named import Trace
from tacheck.render.automata import automata_dot
from tacheck.render.canvas import converted
from tacheck.render.dot import rendered
from tacheck.render.lanes import Period
from tacheck.render.report import FORMAT, Json, trace_json
from tacheck.render.timeline import timeline_svg
from tacheck.tools.simulate.names import matching


def save_trace(trace: Trace, path: Path, label: str, origin: Json, show: Sequence[str], period: Period) -> None:
    """A timeline, or the JSON that `simulate --load` reads. `origin` has its "model" and "constants"."""
    format_ = format_of(path, ("svg", "png", "pdf", "json"), ())
    if format_ == "json":
        write_output(path, f"{json.dumps({'format': FORMAT, **origin, 'trace': trace_json(trace)})}\n".encode())
    else:
        shown = set(matching([*trace.initial.locations, *trace.initial.variables, *trace.initial.clocks], show))
        write_output(path, converted(timeline_svg(trace, "Trace", label, shown, period), format_))


def automata_source(loaded: Loaded, templates: Sequence[str] = ()) -> str:
    title = f"The automata of {loaded.label}" if loaded.path or loaded.constants else "Automata"
    return automata_dot(loaded.document, title, templates)


def save_model(loaded: Loaded, path: Path) -> None:
    """A picture of the automata. `Model.save` writes .xml and .xta itself; they are listed for the error message."""
    format_ = format_of(path, ("xml", "xta", "svg", "png", "pdf", "dot"), loaded.inputs)
    source = automata_source(loaded)
    write_output(path, source.encode() if format_ == "dot" else rendered(source, format_))
