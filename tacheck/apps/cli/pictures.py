"""The options for pictures of traces and for the report, and the writing of all pictures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tacheck.apps.cli.arguments import F
from tacheck.apps.cli.outputs import PAGE, PICTURE, write_beside, write_file
from tacheck.apps.cli.terminal import tell
from tacheck.base.errors import Errors, InvalidError
from tacheck.base.outputs import check_output, numbered
from tacheck.language.loading import Loaded
from tacheck.render.changes import Titled

if TYPE_CHECKING:
    from tacheck.render.lanes import Period
    from tacheck.render.pages.frame import Page


def output_options(command: F) -> F:
    """`as_json`, and the keywords of TracePictures: `svg`, `timeline`, `show`, `span` and `html`."""
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document, errors included."),
        click.option("--html", type=PAGE, help="Write a page on which to step through each trace."),
        click.option("--span", metavar="FROM..TO", help="Only this span of time in the timeline."),
        click.option("--show", multiple=True, metavar="NAMES", help="These processes and values in the timeline."),
        click.option("--timeline", type=PICTURE, help="Draw the trace as a timeline: .svg, .png or .pdf"),
        click.option("--svg", type=PICTURE, help="Draw the trace step by step: .svg, .png or .pdf"),
    ):
        command = option(command)
    return command


class TracePictures:
    """The files of --svg, --timeline and --html."""

    def __init__(
        self,
        svg: Path | None,
        timeline: Path | None,
        html: Path | None,
        show: Sequence[str] = (),
        span: str | None = None,
    ):
        self.svg, self.timeline, self.html = svg, timeline, html
        self._show, self.shown = show, frozenset[str]()
        if show and not (timeline or html):
            raise InvalidError("--show chooses the rows of a timeline", hint="add --timeline FILE or --html FILE")
        self._period: Period = None, None
        if span is not None:
            from tacheck.render.lanes import period_of

            if not timeline:
                raise InvalidError("--span chooses a part of a timeline", hint="add --timeline FILE")
            start, dots, end = span.partition("..")
            self._period = period_of(start or None, end or None if dots else "")

    def choose_rows(self, loaded: Loaded) -> None:
        """Finds the names of --show in the model."""
        if not self._show:
            return
        from tacheck.tools.simulate.names import choose_names

        system = loaded.system
        if system.for_runs:  # which also has the doubles and hybrid clocks
            with suppress(Errors):
                system = system.for_runs()
        self.shown = choose_names(system.checked, self._show, ()).shown

    @property
    def wanted(self) -> bool:
        """Whether there is a picture to draw. A page can do without a trace."""
        return bool(self.svg or self.timeline)

    def write(self, traces: Mapping[int, Titled]) -> None:
        """By query number; with several traces, the number goes into each file's name."""
        if not self.wanted:
            return
        from tacheck.render.canvas import converted
        from tacheck.render.dot import rendered
        from tacheck.render.steps import steps_dot
        from tacheck.render.timeline import timeline_svg

        def draw(source: str, format_: str) -> bytes:
            return converted(rendered(source, "svg").decode(), format_)

        is_numbered = len(traces) > 1
        for path, number in product(filter(None, (self.svg, self.timeline)), traces):
            check_output(numbered(path, number * is_numbered), ())
        for number, titled in traces.items():
            if self.svg:
                write_drawing(self.svg, steps_dot(*titled), _format(self.svg), draw, number * is_numbered)
            if self.timeline:
                picture = converted(timeline_svg(*titled, self.shown, self._period), _format(self.timeline))
                write_file(self.timeline, picture, number * is_numbered)

    def write_page(self, page: Page) -> None:
        assert self.html
        for shortcoming in page.shortcomings:
            tell(shortcoming)
        write_file(self.html, page.html.encode())


def _format(path: Path) -> str:
    """Any other name, such as /dev/stdout, gets SVG."""
    return {".png": "png", ".pdf": "pdf"}.get(path.suffix.lower(), "svg")


def write_drawing(
    path: Path, source: str, format_: str, draw: Callable[[str, str], bytes] | None = None, number: int = 0
) -> bool:
    """Has Graphviz draw the DOT `source`. If it cannot, writes the source beside `path` and returns False."""
    import shlex

    from tacheck.render.dot import NoGraphviz, rendered

    try:
        write_file(path, source.encode() if format_ == "dot" else (draw or rendered)(source, format_), number)
    except NoGraphviz as error:
        path = numbered(path, number)
        write_beside(instead := path.with_suffix(".dot"), source.encode())
        command = shlex.join(["dot", f"-T{format_}", str(instead), "-o", str(path)])
        tell(f"{error.message}.")
        tell(f"Wrote {instead} instead. To draw it: {command}")
        return False
    return True
