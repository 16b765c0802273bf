"""The page of `sweep`: the boundaries, the plot, the table and a few traces."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from tacheck.language.loading import spelled
from tacheck.render.pages.frame import Page, page, plots
from tacheck.render.pages.viewer import Shown, Viewer
from tacheck.render.sweeps import table
from tacheck.render.sweeps.changes import changes_of
from tacheck.render.sweeps.files import can_plot
from tacheck.render.sweeps.plot import plot
from tacheck.render.sweeps.traces import Example
from tacheck.tools.sweeps.grid import label
from tacheck.tools.sweeps.outcome import Outcome

_MOST_ROWS = 5_000
_MOST_WARNINGS = 100


def sweep_page(
    outcome: Outcome, examples: Sequence[Example], remarks: Sequence[str] = (), rows: Collection[str] = ()
) -> Page:
    shown = [
        Shown(number, titled.trace, title, result.query, result.explanations, result.error, loaded)
        for number, (point, _, result, loaded, titled) in enumerate(examples, 1)
        for title in [f"{titled.title}, with {label(point._setting)}"]
    ]
    links = {(id(example.point), example.query): own for example, own in zip(examples, shown, strict=True)}
    viewer = Viewer(examples[0].loaded, shown, rows) if shown else None
    warnings = {str(warning): warning for point in outcome.points for warning in point._all_warnings}
    left_out = max(len(outcome.points) - _MOST_ROWS, 0)
    made = page(
        "sweep.html",
        f"Sweep of {table.title(outcome)}",
        viewer,
        outcome=outcome,
        names=list(outcome._grid.swept),
        points=outcome.points[:_MOST_ROWS],
        left_out=left_out,
        plot=can_plot(outcome._grid) and plots(partial(plot, outcome, "svg"), "image/svg+xml"),
        remarks=remarks,
        changes=partial(changes_of, outcome),
        link=lambda point, query: links.get((id(point), query)),
        warnings=list(warnings.values())[:_MOST_WARNINGS],
        table=table,
        label=label,
        spelled=spelled,
    )
    shortened = [f"The page has only the first {_MOST_ROWS:,} rows; --csv has them all."] * bool(left_out)
    return Page(made.html, [*made.shortcomings, *shortened])
