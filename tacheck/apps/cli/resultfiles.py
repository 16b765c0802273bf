"""The files of --junit, --plot and --csv."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tacheck.apps.cli.pictures import write_picture
from tacheck.apps.cli.terminal import tell
from tacheck.base.errors import InvalidError
from tacheck.language.loading import Loaded
from tacheck.render.outputs import check_output, format_of, numbered
from tacheck.verify.result import Result

if TYPE_CHECKING:
    from tacheck.tools.expected import Expectation


class ResultFiles:
    """Making one checks the paths, so do that before any search. `others` are the command's other outputs."""

    def __init__(
        self, junit: Path | None, plot: Path | None, csv: Path | None, inputs: list[Path], others: Sequence[Path | None]
    ):
        self._junit, self._plot, self._csv, self._inputs = junit, plot, csv, inputs
        every = [path.resolve() for path in (junit, plot, csv, *others) if path]
        for path in filter(None, (junit, plot, csv)):
            check_output(path, inputs, b"<testsuite" if path is junit else None)
            if path.name.startswith("--"):
                raise InvalidError("this looks like an option", hint="give the name of a file", file=str(path))
            if every.count(path.resolve()) > 1:
                raise InvalidError("two options name the same file", file=str(path))
        self._format = format_of(plot, ("svg", "png", "pdf"), inputs) if plot else ""

    def write_junit(self, loaded: Loaded, results: Sequence[Result], expected: Sequence[Expectation] | None) -> None:
        if self._junit:
            from tacheck.render.junit import junit
            from tacheck.tools.expected import Expectation

            write_picture(self._junit, junit(loaded.label, results, expected or [Expectation()] * len(results)))

    def write_samples(self, loaded: Loaded, results: Sequence[Result]) -> None:
        """If several queries have data, their numbers go into the names."""
        if not (self._plot or self._csv):
            return
        from tacheck.render import plots
        from tacheck.render.spreadsheet import csv_bytes

        sampled = {number: result for number, result in enumerate(results, 1) if plots.has_data(result)}
        if not sampled:
            tell("There is nothing to plot: that takes a statistical query, and a run in which its event happens.")
        for number, result in sampled.items():
            for path in filter(None, (self._plot, self._csv)):
                own = numbered(path, number) if len(sampled) > 1 else path
                check_output(own, self._inputs)
                is_plot = path is self._plot
                write_picture(
                    own, plots.plot(result, loaded.label, self._format) if is_plot else csv_bytes(plots.rows(result))
                )
