"""`tacheck.sweep`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from tacheck.api.results import path_of
from tacheck.base.errors import Errors, InvalidError, Span
from tacheck.language.loading import Constant, Loaded, formula_of
from tacheck.render.figures import PLOT_FORMATS
from tacheck.render.outputs import format_of, write_output
from tacheck.render.sweeps.files import file_bytes
from tacheck.render.sweeps.table import all_lines
from tacheck.render.sweeps.traces import examples
from tacheck.render.text import as_text
from tacheck.tools.sweeps.grid import Grid, listed, parse_values
from tacheck.tools.sweeps.job import ModelText
from tacheck.tools.sweeps.outcome import Outcome, Point
from tacheck.tools.sweeps.runner import Listener, Place, Runner
from tacheck.verify.query.options import Options, parse_size

_OPTIONS = {field.name for field in fields(Options)} - {"reduced", "without", "lower_delta", "upper_delta", "u0", "u1"}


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
    def __init__(self, on_point: Callable[[Point], object] | None):
        self._on_point = on_point

    def finished(self, place: Place, point: Point) -> None:
        if self._on_point:
            self._on_point(point)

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
    **options: Any,
) -> Sweep:
    """Answer queries, by default the model's own, for every combination of the values in `over`.

    Those are ranges, lists, or text as after -D. `constants` get one value each, and `options` are those of
    `Model.check`. `on_point` is given each point as it finishes. What goes wrong at a point is in that point.
    """
    if unknown := sorted(options.keys() - _OPTIONS):
        raise TypeError(f"sweep() got an unexpected keyword argument '{unknown[0]}'")
    memory = options.get("max_memory")
    chosen = Options(**{**options, "max_memory": None if memory is None else parse_size(memory)})
    if not isinstance(model, str | os.PathLike):
        raise InvalidError(f"the model must be a path or a name, and not of type {type(model).__name__}")
    if not (isinstance(over, Mapping) and isinstance(constants, Mapping | None)):
        raise InvalidError("constants are given by name", hint="write them as in {'T': range(240, 261)}")
    grid = Grid.of({name: _values(name, over[name]) for name in over}, dict(constants or {}), boundary=boundary)
    text = ModelText.read(os.fsdecode(model), allow_libraries=allow_libraries)
    try:
        formulas = _formulas(text.sample(grid), queries)
    except Errors as found:
        raise found.errors[0] from None
    runner = Runner(text, grid, formulas, _Caller(on_point), traces=True)
    runner.run(chosen, jobs, scheduler)
    return Sweep(**vars(runner.outcome), _text=text, _is_fastest=chosen.trace == "fastest")


def _values(name: str, given: Iterable[Constant] | str) -> Sequence[Constant]:
    if isinstance(given, str):
        return parse_values(name, given)
    if not isinstance(given, Iterable):
        raise InvalidError(f"the values of {name} must be a range or a list", hint="a single one goes in `constants`")
    return listed(name, given)


def _formulas(loaded: Loaded, queries: Iterable[str] | None) -> list[Span]:
    if queries is None:
        formulas = loaded.own_formulas()
    else:
        texts = list(queries) if isinstance(queries, Iterable) and not isinstance(queries, str) else None
        if texts is None or not all(isinstance(text, str) for text in texts):
            raise InvalidError("the queries must be a list of strings")
        formulas = list(map(formula_of, texts))
    if not formulas:
        raise InvalidError("there are no queries", file=loaded.name)
    return formulas
