"""`tacheck.sweep`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from tacheck.api.arguments import SweepKeywords, expect, formulas_of, options_of, path_of, raising_first_error
from tacheck.api.results import Origin, Result
from tacheck.base.errors import InvalidError
from tacheck.base.outputs import format_of, write_output
from tacheck.language.loading import Constant
from tacheck.render.figures import PLOT_FORMATS
from tacheck.render.sweeps.files import file_bytes
from tacheck.render.sweeps.table import all_lines
from tacheck.render.sweeps.traces import examples
from tacheck.render.text import as_text
from tacheck.tools.sweeps.grid import Grid, listed, parse_values
from tacheck.tools.sweeps.job import ModelText
from tacheck.tools.sweeps.outcome import Outcome, Point
from tacheck.tools.sweeps.runner import Listener, Place, Runner


@dataclass(frozen=True, repr=False)
class Sweep(Outcome):
    """Its `str` is what the command prints."""

    _text: ModelText
    _is_fastest: bool

    def save(self, path: str | os.PathLike[str]) -> None:
        """By the ending: .csv, .json, .html, or the plot as .svg, .png or .pdf."""
        target = path_of(path)
        if (format_ := format_of(target, ("csv", "json", "html", *PLOT_FORMATS), ())) != "html":
            write_output(target, file_bytes(self, format_))
            return
        from tacheck.render.sweeps.page import sweep_page

        write_output(target, sweep_page(self, examples(self, self._text, fastest=self._is_fastest)).html.encode())

    def __str__(self) -> str:
        return as_text(all_lines(self))

    def __repr__(self) -> str:
        return f"<tacheck sweep of {self.model}, {len(self.points):,} points>"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """For a notebook."""
        printer.text(str(self))


class _Caller(Listener):
    def __init__(self, model: str, on_point: Callable[[Point], object] | None):
        self._model, self._on_point = model, on_point

    def finished(self, place: Place, point: Point) -> None:
        if self._on_point:
            self._on_point(_for_script(point, self._model))

    def notice(self, text: str) -> None:
        warnings.warn(text, stacklevel=1)


def sweep(
    model: str | os.PathLike[str],
    over: Mapping[str, Iterable[Constant] | str],
    queries: Iterable[str] | None = None,
    *,
    constants: Mapping[str, Constant] | None = None,
    boundary: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_point: Callable[[Point], object] | None = None,
    allow_libraries: bool = False,
    **options: Unpack[SweepKeywords],
) -> Sweep:
    """Answer queries, by default the model's own, for every combination of the values in `over`.

    Those are ranges, lists, or text as after -D. `constants` get one value each, and `options` are those of
    `Model.check`. `on_point` is given each point as it finishes. What goes wrong at a point is in that point.
    """
    chosen = options_of("sweep", options, SweepKeywords)
    name = os.fsdecode(expect(model, str | os.PathLike, "the model"))
    if not (isinstance(over, Mapping) and isinstance(constants, Mapping | None)):
        raise InvalidError("constants are given by name", hint="write them as in {'T': range(240, 261)}")
    grid = Grid.of({name: _values(name, over[name]) for name in over}, dict(constants or {}), boundary=boundary)
    text = ModelText.read(name, allow_libraries=allow_libraries)
    with raising_first_error():
        formulas = formulas_of(queries, text.sample(grid))
    if not formulas:
        raise InvalidError("there are no queries", file=text.name)
    runner = Runner(text, grid, formulas, _Caller(text.name, on_point), traces=True)
    runner.run(chosen, jobs, scheduler)
    outcome = runner.outcome
    outcome = replace(outcome, points=tuple(_for_script(point, text.name) for point in outcome.points))
    return Sweep(**vars(outcome), _text=text, _is_fastest=chosen.trace == "fastest")


def _for_script(point: Point, model: str) -> Point:
    origin = Origin(model, point.constants, point._label)
    return replace(point, results=tuple(Result._of(result, origin) for result in point.results))


def _values(name: str, given: Iterable[Constant] | str) -> Sequence[Constant]:
    if isinstance(given, str):
        return parse_values(name, given)
    if not isinstance(given, Iterable):
        raise InvalidError(f"the values of {name} must be a range or a list", hint="a single one goes in `constants`")
    return listed(name, given)
